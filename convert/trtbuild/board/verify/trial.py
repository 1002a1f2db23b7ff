"""The last check, on request: does TensorRT itself load the engine here?"""

import os
from typing import Sequence

from ..base.check import PASS, Check, from_error
from ..base.child import run_job
from ..base.errors import Error
from ..formats.plan import Inspection
from ..targets import Target


def check_load(plan: Inspection, plugins: Sequence[str], version_compatible: bool, target: Target) -> Check:
    request = {
        "path": os.path.abspath(plan.path),
        "plugins": [os.path.abspath(plugin) for plugin in plugins],
        "flavor": plan.flavor,
        "version": plan.version,
        "version_compatible": version_compatible,
        "compute_capabilities": [*(plan.compute_capabilities or ()), *target.compute_capabilities],
    }
    try:
        loaded_by = run_job("trtbuild.board.verify.load:job", request, "the trial load")["loaded_by"]
    except Error as error:
        return from_error("load", error)
    return Check("load", PASS, f"loaded by {loaded_by}", "loads", "loads")
