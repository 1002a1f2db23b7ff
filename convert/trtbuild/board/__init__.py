"""All that also runs on a board: Python 3.6, the standard library, and no import from the packages above."""

__version__ = "0.1.0"
