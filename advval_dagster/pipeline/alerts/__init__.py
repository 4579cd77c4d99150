"""Alerts: runs -> incidents -> notices -> messages -> delivery, driven by `sensor`."""
