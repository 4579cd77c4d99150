"""The definitions that a user adds to their own."""
