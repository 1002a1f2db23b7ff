"""A score for each class."""
