"""What to do about a shift that is real."""
