"""A `Column` from a Series: its kind, its text, and whether it is an ID."""
