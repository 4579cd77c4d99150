"""Frames and files in, uniform samples out."""
