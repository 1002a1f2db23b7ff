"""Runs one job at the target's site: it builds the engine, and checks it where it can run."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..board.job.order import Built
from ..sites.site import Site
from ..store.journal import warn
from .records import EngineInputs


def run(inputs: EngineInputs, folder: Path) -> Built:
    site: Site = inputs.site
    rest = (inputs.surveyed, inputs.parcel, folder)
    if inputs.meanwhile:
        with ThreadPoolExecutor(1) as pool:
            building = pool.submit(site.build, inputs.order, *rest)
            instead = inputs.meanwhile()
        if instead:
            shutil.rmtree(folder)
            folder.mkdir()
        built = site.build(instead, *rest) if instead else building.result()
    else:
        built = site.build(inputs.order, *rest)
    for warning in built.warnings:
        warn(warning)
    return built if site.is_local else built._replace(digests={})  # what has travelled is hashed here
