"""The Python entry points, which every adapter calls too."""
