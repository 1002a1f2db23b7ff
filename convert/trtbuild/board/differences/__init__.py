"""Measures how two sets of numbers differ, whatever the task. The same code runs on the CPU and on a board."""
