"""The statistics, a file a step. `validation` runs them in order."""
