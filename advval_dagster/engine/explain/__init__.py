"""Put evidence into words and pictures. Nothing here changes a verdict."""
