"""Runs one job at the target's site: it builds the engine, and checks it where it can run."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..board.job.order import Built
from ..sites.site import Site
from ..store.journal import warn
from .records import EngineInputs


def run(inputs: EngineInputs, folder: Path) -> Built:
    site: Site = inputs.site
    job = (inputs.order, inputs.surveyed, inputs.parcel, folder)
    if inputs.meanwhile:
        with ThreadPoolExecutor(1) as pool:
            building = pool.submit(site.build, *job)
            inputs.meanwhile()
        built = building.result()
    else:
        built = site.build(*job)
    for warning in built.warnings:
        warn(warning)
    return built if site.is_local else built._replace(digests={})  # what has travelled is hashed here
