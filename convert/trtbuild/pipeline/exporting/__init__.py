"""Finds what a source is made of: its files, and the framework that reads them."""
