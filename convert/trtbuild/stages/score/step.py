"""Scores a build on labelled data: the FP32 model, the converted one on the CPU, and the engine where it can run."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...accuracy.figures import as_source, figures_of, judge
from ...accuracy.records import MEASURE, EvalSpec, Score, make_spec
from ...board.base.check import Check, require_no_failure
from ...board.base.json_types import Json
from ...board.differences.tolerance import settings_of
from ...executors.executor import Executor
from ...store.data_places import remember_data
from ...store.digests import Hashed
from .. import Done
from ..context import Context
from ..engine_score import EngineScoreInputs
from ..graph import GraphInputs
from ..interval import IntervalInputs
from ..network import Model
from ..setup import Setup
from . import ScoreInputs


@dataclass(frozen=True)
class Baseline:
    """The FP32 model on one data set."""

    spec: EvalSpec
    path: str  # as the user wrote it
    source: Done[Score]
    others: Sequence[str]  # the engine's outputs that are not its head's

    @property
    def figures(self) -> Json:
        return {**as_source(self.source.result), "unscored": [*self.source.result.unscored, *self.others]}


def spec_of(context: Context, setup: Setup, data: Path | None = None) -> EvalSpec:
    """On `data`, or else on the recipe's."""
    if data is None:
        assert context.recipe.accuracy
        data = context.loaded.locate(context.recipe.accuracy.data)
    inputs = setup.samples.inputs
    memory = context.cache.root / "digests"
    model = {"labels": setup.export.source_metadata.labels, **setup.network.description}
    spec = make_spec(data, model, inputs, setup.samples.outputs, setup.profiles[0], memory)
    remember_data(context.cache.root, spec.digest, data)
    for warning in spec.data.warnings:
        context.journal.warn(warning)
    return spec


def baseline_of(context: Context, setup: Setup, data: Path | None = None) -> Baseline:
    spec = spec_of(context, setup, data)
    source = context.run(ScoreInputs(spec, replace(setup.network, precision="fp32")), "score fp32")
    network = setup.network
    path = str(data or (context.recipe.accuracy and context.recipe.accuracy.data))
    return Baseline(spec, path, source, network.other_outputs)


def limits_of(context: Context, baseline: Baseline | None) -> dict[str, float]:
    """The arguments of `tolerance_for`."""
    recipe = context.recipe.model_dump(include={"checks", "accuracy"})
    return settings_of(recipe, baseline.figures if baseline else None)


def on_cpu(context: Context, baseline: Baseline, graph: GraphInputs, final: Model, which: str = "") -> Json:
    """The figures of `final`, which the graph stage made of `graph`."""
    precision = graph.network.precision
    if precision == "fp32":
        return _compare(context, baseline, baseline.source, precision)
    name = which or precision
    inputs = ScoreInputs(baseline.spec, for_cpu(context, graph, final))
    return _compare(context, baseline, context.run(inputs, f"score {name}"), name)


def for_cpu(context: Context, graph: GraphInputs, final: Model) -> Model:
    """The CPU cannot run a user's plugin, so there the subgraph that it replaces stays."""
    if not graph.passes:
        return final
    plain = context.run(replace(graph, passes={}), "graph (no plugin)")
    return Model.of(plain, plain.result.outline)


def on_engine(
    context: Context, baseline: Baseline, executor: Executor, content: Json, files: dict[str, Hashed]
) -> Json:
    """`content` and `files` are those of the bundle that is about to be published."""
    name = content["target"]["name"]
    machine = [content["environment"].get(key) for key in ("gpu", "driver")]
    board = contextlib.nullcontext(None if executor.is_local else executor)
    done = context.run(EngineScoreInputs(baseline.spec, files, machine, content, lambda: board), f"score {name}")
    return _compare(context, baseline, done, name)


def require_limits(context: Context, figures: Json) -> list[Check]:
    assert context.recipe.accuracy
    checks = judge(figures, context.recipe.accuracy.model_dump(), context.journal.warn)
    require_no_failure(checks)
    return checks


def _compare(context: Context, baseline: Baseline, final: Done[Score], name: str) -> Json:
    measures = (baseline.source.files[MEASURE], final.files[MEASURE])
    interval = (0.0, 0.0)
    if measures[0].sha256 != measures[1].sha256:
        interval = context.run(IntervalInputs(*measures, final.result.samples), f"interval {name}").result
    data = {"path": baseline.path, "sha256": baseline.spec.digest}
    return figures_of(final.result, baseline.figures, interval, data)
