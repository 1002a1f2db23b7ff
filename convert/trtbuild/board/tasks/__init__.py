"""The half of each task that a board runs: decoding and comparing results in NumPy.

`base.BoardTask` is the interface, and `registry.open_task` finds a model's task. No other code imports a task's folder.
"""
