"""The example pipeline: flights, split in two, gated, and a model of which arrive late."""
