"""Takes the plan that a search has timed in place of building it again, which takes a board minutes."""

import os
from typing import Optional

from ... import builders
from ...base import cuda
from ...base.hashing import write_hashed
from ...base.places import cache_folder
from ...builders.request import Made
from ...formats import manifest
from ...runtime.kernel_cache import leave_kernels
from .store import BUILD, KERNELS, PLAN, TuningStore


def timed_plan(key: str, request: builders.Request) -> Optional[Made]:
    """Writes it as the builder would, if this machine still has it. A program's own plan is not what was timed."""
    store = TuningStore(request.cache, request.machine)
    record = store.read_json(BUILD, key)
    plan = store.read(PLAN, key)
    if builders.named(request.machine.builder).program or not (plan and record and not record["error"]):
        return None
    digest = write_hashed(os.path.join(request.out, manifest.ENGINE), plan)
    kernels = store.read(KERNELS, key)
    for index in range(len(request.profiles)) if kernels else ():
        leave_kernels(cache_folder(), ((digest, cuda.current_gpu()), index), kernels or b"")
    return Made(*record["made"])._replace(digests={manifest.ENGINE: digest})
