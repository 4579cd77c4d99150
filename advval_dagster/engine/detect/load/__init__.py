"""Faults of a whole load, which are no one column's: doubled, cut short, swollen or stale."""
