"""Each column against its own history."""
