"""Compares a model's answers, with the same code on the CPU and on a board."""
