"""Finds labelled pictures in the forms that people keep them in. Listing them needs no NumPy."""
