"""Pairs of splits whose right answer is known, and those who try to give it."""
