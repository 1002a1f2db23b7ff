"""Runs the stages of a recipe: their order, the matrix and tuning."""
