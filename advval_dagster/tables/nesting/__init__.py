"""Structs, dicts and JSON objects, as a column for each field."""
