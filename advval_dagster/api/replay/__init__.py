"""Judge each past period of a table as a gate would have. Start at `entry.py`."""
