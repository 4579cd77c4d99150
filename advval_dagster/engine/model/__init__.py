"""The classifier that tells train from test, and the columns that let it."""
