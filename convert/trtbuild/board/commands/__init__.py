"""What the zipapp and the host's command share. Command `NAME` is the function `command` of the module `NAME`.

`build` and `main` are the zipapp's alone: there, `build` takes kits where the host's takes recipes.
"""
