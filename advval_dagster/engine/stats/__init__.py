"""Statistics on plain arrays: the AUC and its error, distances, significance."""
