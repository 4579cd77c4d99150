"""Which rows and columns are compared, and which rows are not independent."""
