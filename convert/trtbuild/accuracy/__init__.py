"""Scores a model on labelled data by its task's metric, and judges the figures."""
