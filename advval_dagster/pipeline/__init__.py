"""The Dagster adapter. It translates; the engine decides."""
