"""An engine and its timing, in the cache and in the bundle."""

import contextlib
import dataclasses
from pathlib import Path

import pytest

from support.small_models import write_recipe
from trtbuild import Error
from trtbuild.board.formats import manifest
from trtbuild.board.job.request import Built
from trtbuild.board.verify import verify
from trtbuild.executors.hosts import read_hosts
from trtbuild.pipeline.destinations import chosen_targets, reach
from trtbuild.pipeline.job import build_engine
from trtbuild.pipeline.prepare import prepare, with_references
from trtbuild.pipeline.publish import publish_bundle
from trtbuild.recipe.load import load_recipe
from trtbuild.stages.context import Context, Options
from trtbuild.store.journal import Journal


def time_engine(job, request, what, progress):
    """Stands in for the GPU, on which the engine takes 3 ms."""
    assert verify(request["bundle"])
    status = "pass" if request["budgets"]["two"] >= 3 else "fail"
    check = {"id": "budget", "status": status, "expected": "little", "actual": "some", "fix": None}
    return {"checks": [check], "latency": 3, "untrained": True}


def test_a_candidate_is_built_cached_and_published_with_its_timing(monkeypatch):
    monkeypatch.setattr("trtbuild.board.job.run.run_job", time_engine)
    journal = Journal()
    profiles = [{"name": "two", "index": 0, "shapes": {"x": {p: [2, 3, 16, 16] for p in ("min", "opt", "max")}}}]

    def job(budget):
        target = {"target": "rtx", "options": {"optimization_level": 2}}
        recipe = write_recipe(checks=False, profiles={"two": {"batch": 2, "budget_ms": budget}}, targets=[target])
        context = Context(load_recipe(Path(recipe)), Options(), journal)
        destination = reach(context, read_hosts(None), *chosen_targets(context)[0], contextlib.ExitStack())
        return context, prepare(context), destination

    def candidate(budget):
        return build_engine(*job(budget))

    assert list(candidate(5).files) == ["model.engine"]
    entry = candidate(5)
    assert journal.steps[-1].outcome == "reused"
    content = manifest.read(str(publish_bundle(*job(5), entry)))
    assert (content["engine"]["profiles"], content["engine"]["options"]) == (profiles, {"optimization_level": 2})
    assert (content["latency"], content["checks"][-1]["id"], content["untrained"]) == (3, "budget", False)
    with pytest.raises(Error, match="the budget check failed"):
        candidate(1)


def test_an_engine_that_runs_is_judged_anew_under_another_head(monkeypatch):
    def key(**keys):
        context = Context(load_recipe(Path(write_recipe(**keys))), Options(), Journal())
        prepared = with_references(context, prepare(context))
        found = reach(context, read_hosts(None), *chosen_targets(context)[0], contextlib.ExitStack())
        can_run = dataclasses.replace(found, machine=found.machine._replace(cannot_run=None))
        return build_engine(context, prepared, can_run).folder

    monkeypatch.setattr("trtbuild.stages.engine.work.run", lambda *_: Built("", {}, {}, [], [], {}, [], {}))
    assert key() == key() != key(head="semantic")
