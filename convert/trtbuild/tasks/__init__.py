"""What a model's outputs mean. Each task has a folder here, and one of the same name in `board/tasks/`.

`base.HostTask` is the interface, and `registry.host_task` finds a model's task. No other code imports a task's folder.
A folder has:

- `options.py`: its families and its keys of the recipe, which `catalog` gathers. It imports nothing heavy.
- `task.py`: its `HostTask`. A cached build reads it too, so it imports NumPy and ONNX only where it uses them.
- A module for each family, with the functions that `family.FamilyModule` lists.
"""
