"""Runs in the frameworks' interpreter: imports them once, then forks for each job, which saves seconds a job."""

import importlib
import io
import json
import os
import sys

package = type(sys)("trtbuild")
package.__path__ = [sys.argv[1]]
sys.modules["trtbuild"] = package
for name in sys.argv[2:]:
    importlib.import_module(name)
serve = importlib.import_module("trtbuild.board.base.child").serve

for line in sys.stdin:
    order = json.loads(line)
    if os.fork() == 0:
        os.dup2(2, 1)
        os.environ.clear()
        os.environ.update(order["environment"])
        sys.stdin = io.StringIO(line)
        serve(os.open(order["events"], os.O_WRONLY))
    print(os.wait()[1], flush=True)
