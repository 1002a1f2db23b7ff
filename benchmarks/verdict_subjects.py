"""A trained model for verdicts.py, and its answers under each change. They are computed once, and kept."""

import functools
import itertools
import pickle
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx_graphsurgeon as gs
from verdict_graphs import OF_GRAPH
from workbench import write_recipe

from trtbuild.accuracy.records import Score
from trtbuild.accuracy.scoring import Scored, score_results
from trtbuild.board.tasks.registry import open_task
from trtbuild.graph.ranges import measure_ranges
from trtbuild.graph.session import Session
from trtbuild.passes.lift_constants import lift_constants
from trtbuild.passes.opset import convert_opset
from trtbuild.pipeline.setup import make_setup
from trtbuild.recipe.load import load_recipe
from trtbuild.stages.assembly import load_model
from trtbuild.stages.context import Context, Options
from trtbuild.stages.export.step import export
from trtbuild.stages.score.step import spec_of
from trtbuild.store.journal import Journal

Results = dict[str, np.ndarray]  # of one sample
Model = Mapping[str, Any]  # the manifest's

REFERENCE = "FP32"


class Places(NamedTuple):
    work: Path
    data: Path
    imagenet: Path
    ultralytics: Path


class Trained(NamedTuple):
    recipe: dict[str, Any]
    labels: Path | None = None  # its labelled data; without, the recipe's `checks.samples` are used
    limit: int | None = None  # how many samples of the labelled data count
    graphs: tuple[str, ...] = tuple(OF_GRAPH)  # the changes to its graph; fewer for a slow model


class Damage(NamedTuple):
    """It takes half of the confident results of a slice that has ten or more."""

    kind: str
    results: list[Results]
    reference: list[Results] | None = None  # where it is not the model's own


@dataclass(frozen=True)
class Task:
    """What a file in verdict_tasks/ gives as its `TASK`. The check's constants are fitted on `fitted` alone."""

    fitted: dict[str, Callable[[Places], Trained]]
    held_out: dict[str, Callable[[Places], Trained]]
    local_damage: Callable[[list[Results], Model, np.random.Generator], Iterator[Damage]]
    changes: dict[str, Callable[[Results, Model], Results]] = field(default_factory=dict)  # of the final results
    never_right: tuple[str, ...] = ()  # changes that have to fail, however little the metric shows of them
    likeness: Callable[[list[Results], list[Results]], float] | None = None  # the metric, where there are no labels
    decoding: dict[str, Any] = field(default_factory=dict)  # the keys of `model` that say that results are final
    share: Callable[[Score], float] = lambda score: score.value  # that points are of; higher is better


class Subject:
    def __init__(self, name: str, task: Task, places: Places) -> None:
        self.name = name
        self.task = task
        self._folder = places.work / name
        self._folder.mkdir(exist_ok=True)
        trained = (task.fitted | task.held_out)[name](places)
        recipe = load_recipe(write_recipe(places.work, name, **trained.recipe))
        context = Context(recipe, Options(cache=places.work / "cache"), Journal())
        self._setup = make_setup(context, export(context))
        self._spec = spec_of(context, self._setup, {"": trained.labels}) if trained.labels else None
        self._limit = trained.limit
        self.variants = [*trained.graphs, *task.changes]
        self._raw_model = {**self._setup.network.description, "labels": self._setup.export.source_metadata.labels}
        self.model = {**self._raw_model, **task.decoding}

    @functools.cached_property
    def reference(self) -> list[Results]:
        return self.answers(REFERENCE)

    def answers(self, variant: str) -> list[Results]:
        """The final results of every sample."""
        if variant in self.task.changes:
            return [self.task.changes[variant](results, self.model) for results in self.reference]
        return self._kept(variant, lambda: self._run(variant))

    def scored(self, variant: str) -> Scored | None:
        """None if there are no labels."""

        def replay(feeds: Iterator[Results]) -> Iterator[Results]:
            return (answer for _, answer in zip(feeds, self.answers(variant), strict=True))

        return self._spec and self._kept(f"{variant}, scored", lambda: score_results(self._spec, replay, self._limit))

    def points_lost(self, variant: str) -> float | None:
        if self._spec:
            before, after = (self.task.share(self.scored(name).score) for name in (REFERENCE, variant))
            return 100 * (before - after)
        return self.task.likeness and 100 * (1 - self.task.likeness(self.reference, self.answers(variant)))

    def _kept(self, name: str, make: Callable[[], Any]) -> Any:
        path = self._folder / f"{name}.pickle"
        if not path.exists():
            path.write_bytes(pickle.dumps(make()))
        return pickle.loads(path.read_bytes())

    def _graph(self) -> gs.Graph:
        graph = load_model(self._setup.network)
        assert graph.opset >= 11 or not convert_opset(graph, 11)
        lift_constants(graph)
        return graph

    @functools.cached_property
    def _ranges(self) -> dict[str, float]:
        return measure_ranges(self._graph(), itertools.islice(self._setup.samples.feeds(0), 4))

    def _run(self, variant: str) -> list[Results]:
        graph = self._graph()
        if variant != REFERENCE:
            OF_GRAPH[variant][1](graph, self._ranges)
        session = Session(graph.cleanup().toposort(), fast=variant != "FP16", keeps=False)
        task = open_task(self._raw_model)
        results = []

        def predict(feeds: Iterator[Results]) -> Iterator[Results]:
            for feed in feeds:
                results.append(task.results(session.run(feed)))
                yield results[-1]

        if self._spec:
            scored = score_results(self._spec, predict, self._limit)
            self._kept(f"{variant}, scored", lambda: scored)
            return results
        return list(predict(self._setup.samples.feeds(0)))


def random_region(random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Its low and high corner as (x, y), from 0 to 1: a strip at an edge, a band, or a rectangle."""
    sides = random.uniform(0.15, 0.4, 2)
    low = random.uniform(0, 1 - sides)
    axis = random.integers(3)
    if axis < 2:
        sides[axis] = random.uniform(0.06, 0.2)
        low[axis] = random.choice([0, 1 - sides[axis], low[axis]])
        sides[1 - axis] = 1
        low[1 - axis] = 0
    return low, low + sides


def region_mask(random: np.random.Generator, height: int, width: int) -> np.ndarray:
    low, high = random_region(random)
    x = (np.arange(width) + 0.5) / width
    y = (np.arange(height)[:, None] + 0.5) / height
    return (low[0] <= x) & (x < high[0]) & (low[1] <= y) & (y < high[1])


def half_of(members: list[Any], random: np.random.Generator) -> list[Any]:
    return [members[index] for index in random.permutation(len(members))[: (len(members) + 1) // 2]]
