"""A file for each kind of thing that a user may hand over as a split."""
