"""Brings every kind of state to one: an output that feeds an input of the same fixed shape, starting from zeros."""
