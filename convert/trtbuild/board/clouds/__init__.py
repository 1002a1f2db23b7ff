"""Point clouds as an engine takes them. Needs NumPy, but for `tensors`."""
