"""What went wrong with a column: a file for each family of causes."""
