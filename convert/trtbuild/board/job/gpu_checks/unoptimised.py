"""The two halves of the differential check. A process can hold only one build of a plugin, so each has its own."""

import os
from typing import Any, Iterable, Iterator, Tuple

import numpy as np

from ...base.check import Check, result, skipped, to_records
from ...base.child import Progress
from ...base.errors import Error
from ...base.json_types import Json
from ...base.trt import Library
from ...differences.tolerance import TOLERANCES
from ...formats import manifest
from ...parity.comparison import Comparison
from ...runtime.jobs import open_engine
from ...toolchain.loading import load_in_place_of
from .references import Arrays, References

_CHECK = "plugin-differential"


def record_job(request: Json, progress: Progress) -> Json:
    for number, (_, outputs) in enumerate(_answers(open_engine(request, progress), request)):
        if request["answers"]:
            np.savez(os.path.join(request["answers"], f"{number}.npz"), *outputs.values())
    return {}


def compare_job(request: Json, progress: Progress) -> Json:
    content = manifest.read(request["bundle"])
    library = Library(content["engine"]["flavor"])
    replaced = {
        os.path.realpath(os.path.join(request["bundle"], n)): unoptimised
        for n, unoptimised in request["unoptimised_builds"].items()
    }
    for original, unoptimised in replaced.items():
        load_in_place_of(library, original, unoptimised)
    engine = open_engine(request, progress)
    with open("/proc/self/maps", "rb") as maps:
        mapped = maps.read()
    if any(os.fsencode(original) in mapped for original in replaced):
        raise Error("the optimised library was loaded as well, so the two cannot be told apart")

    def pairs() -> Iterator[Tuple[str, Arrays, Arrays]]:
        for number, (where, outputs) in enumerate(_answers(engine, request)):
            with np.load(os.path.join(request["answers"], f"{number}.npz")) as saved:
                yield where, {name: saved[f"arr_{n}"] for n, name in enumerate(outputs)}, outputs

    return to_records([compare(pairs(), content["model"])])[0]


def compare(pairs: Iterable[Tuple[str, Arrays, Arrays]], model: Json) -> Check:
    """One plan gave both answers of a pair, so even a detection on a threshold has no reason to come or go."""
    comparison = Comparison(TOLERANCES["fp32"], model)
    expected = "the same answers at -O0"
    problem = None
    for where, optimised, plain in pairs:
        as_built = comparison.task.counts(optimised)
        at_o0 = comparison.task.counts(plain)
        if as_built != at_o0:
            problem = problem or f"it finds {as_built} objects as built, and {at_o0} at -O0 ({where})"
        comparison.add(optimised, plain, where)
    problem = problem or comparison.problem
    if problem:
        fix = "look for undefined behaviour in the plugin, such as a member that is never initialised"
        return result(_CHECK, "fail", expected, problem, fix)
    if comparison.is_vacuous:
        return skipped(
            _CHECK, f"nothing to compare: {comparison.summary()}", "give `checks.samples` with objects in them"
        )
    return result(_CHECK, "pass", expected, comparison.summary())


def _answers(engine: Any, request: Json) -> Iterator[Tuple[str, Arrays]]:
    for run in References.read(request["references"]).runs(engine.manifest["engine"]):
        yield run.where, engine.context(run.profile).infer(run.feed)
