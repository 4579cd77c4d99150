"""Detectors. Each sets test beside the baseline and gives evidence, and none gives a verdict."""
