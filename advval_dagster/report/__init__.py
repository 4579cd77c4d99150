"""A Result as words, charts and a page."""
