"""Imports the libraries that every command uses, then forks a `python -m trtbuild` for each line of its input.

ONNX and the package itself are left out, as what a build does depends on which of them it has imported.
"""

import gc
import importlib
import json
import os
import runpy
import sys

for name in ("numpy", "pydantic.fields", "pydantic.main", "rich.console", "typer", "yaml"):
    importlib.import_module(name)
sys.modules["pydantic"].create_model("Warm", field=(int, 0))()  # the first model loads the rest of pydantic
gc.freeze()  # a collection would make the fork copy every page

for line in sys.stdin:
    if os.fork() == 0:
        order = json.loads(line)
        for descriptor, path in enumerate(order["streams"]):
            opened = os.open(path, os.O_RDWR | os.O_APPEND)
            os.dup2(opened, descriptor)
            os.close(opened)
        os.environ.clear()
        os.environ.update(order["environment"])
        os.chdir(order["folder"])
        sys.path[0] = order["folder"]
        sys.argv[1:] = order["arguments"]
        runpy.run_module("trtbuild", run_name="__main__", alter_sys=True)
        sys.exit()
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
