"""Finds labelled samples in the layouts that people keep them in. Each task reads its own labels. Needs no NumPy."""
