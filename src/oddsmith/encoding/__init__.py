"""Levels, gaps, bins and splines: learned from weighted rows, replayed on any rows."""
