"""Recipes: their schema, and reading one with every mistake reported at its line."""
