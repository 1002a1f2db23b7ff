"""The models and the damage of each task, for verdicts.py. A new task adds a file here with a `TASK`."""
