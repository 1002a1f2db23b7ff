"""Puts the stages in order: a build, the matrix and tuning."""
