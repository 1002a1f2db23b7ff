"""What the zipapp and the host's command share. Command `NAME` is the function `command` of the module `NAME`.

`main` and `predict` are the zipapp's alone.
Its `build` takes kits where the host's takes recipes, and its `run` only arrays.
"""
