"""A replay as words, code and a page."""
