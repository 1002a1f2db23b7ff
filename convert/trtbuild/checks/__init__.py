"""Checks that run on the CPU before any engine is built."""
