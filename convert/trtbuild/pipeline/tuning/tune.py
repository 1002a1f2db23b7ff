"""Finds the fastest precision, and with `--tune` the fastest graph, by timing engines on the target."""

from collections.abc import Iterator
from functools import partial

from ...board import builders
from ...board.base.clocks import Clocks
from ...board.base.errors import UnavailableError
from ...board.base.json_types import Json
from ...board.base.workspace import run_folder
from ...board.builders import features
from ...board.job.tuning.run import workers_on
from ...executors.destination import Destination
from ...stages.context import Context
from ...store.journal import SEARCHING, Pending
from ...tuning.choices import Choices
from ...tuning.profiles import with_fixed_profiles
from ...tuning.search import Plan, Search
from ...tuning.settings import builder_settings
from ...tuning.speedup import milliseconds, speedup
from ..prepare import Prepared
from . import record
from .precisions import Mix, Mixes, precisions_to_try
from .shipping import Finalist, Shipped, Shipping
from .timer import TargetLink, TargetTimer

_BUILDING_SECONDS = 1800  # of one builder; several side by side share them
_ROUNDS = 3
_WITHIN_REACH = 1.5  # how much faster rewrites may make FP16, which has more places for them


def tune(asked: Context, context: Context, prepared: Prepared, destination: Destination) -> Shipped:
    """`asked` has the recipe as it is written, and `context` the precision that `prepared` is in."""
    name = destination.declared.name
    if destination.cannot_run:
        fix = "build where that GPU is, or leave out --tune"
        raise UnavailableError(f"--tune has to time engines on {name}", [("cause", destination.cannot_run)], fix)
    if context.options.dry_run:
        with context.journal.step(f"tune {name}"):
            raise Pending("it times engines on the target, unless it has those times already")
    with run_folder(context.cache.root / "work") as folder:
        link = TargetLink(context, destination, folder / "variants")
        return _Tuning(asked, Mix(context, prepared, TargetTimer(context, prepared, link)), link).run()


class _Tuning:
    def __init__(self, asked: Context, first: Mix, link: TargetLink) -> None:
        self._asked = asked
        self._first = first
        self._link = link
        self._destination = link.destination
        self._name = link.destination.declared.name
        self._journal = asked.journal
        self._rows: list[Json] = []
        is_local = link.destination.executor and link.destination.executor.is_local
        workers = workers_on(link.destination.machine) if is_local and link.destination.machine else 1
        self._seconds = asked.recipe.tune.seconds or _BUILDING_SECONDS / workers

    def run(self) -> Shipped:
        mixes = self._precisions()
        end = self._link.now() + self._seconds
        searched = [mix for mix in mixes if self._is_worth_searching(mix, mixes[0])]
        finalists: list[Finalist] = []
        for mix in mixes:
            ms = milliseconds(mix.measurement) if mix.measurement.times else 1.0
            search = None
            if any(mix is each for each in searched):
                share = 1 if mix is searched[-1] else len(searched)
                search = self._search(mix, (end - self._link.now()) / share)
            finalists += _finalists(mix, search, ms)
        finalists = sorted(finalists, key=lambda each: each.ms) if searched[1:] else finalists
        return Shipping(self._asked, self._destination, self._rows, self._seconds).first_that_passes(finalists)

    def _is_worth_searching(self, mix: Mix, fastest: Mix) -> bool:
        if not self._asked.options.tune:
            return False
        return mix is fastest or (
            mix.precision == "fp16" and speedup(mix.measurement, fastest.measurement).factor < _WITHIN_REACH
        )

    def _precisions(self) -> list[Mix]:
        """Each is timed however long that takes, as the recipe asks for the fastest."""
        mixes = Mixes(self._first, self._link)
        for precision in precisions_to_try(self._asked, self._first.prepared, self._destination):
            mixes.add(precision)
        if mixes.all[1:]:
            start = self._link.now()
            self._time_precisions(mixes, len(mixes.all))
            if self._link.now() - start < self._seconds and mixes.add_faster_mixes():
                self._time_precisions(mixes, len(mixes.all))
            self._rows += [record.row(mix.name, mix, Choices(), mix.measurement) for mix in mixes.all]
        self._rows += [record.failed_row(name, name.split()[0], why) for name, why in mixes.failures.items()]
        for name, why in mixes.failures.items():
            self._journal.warn(f"{name} was not timed: {why}")
        return mixes.fastest_first()

    def _time_precisions(self, mixes: Mixes, required: int) -> None:
        with self._journal.step(f"precision {self._name}") as step:
            self._tell(f"timing {', '.join(mix.name for mix in mixes.all)}")
            mixes.time(self._seconds, required)
            timed = [mix for mix in mixes.fastest_first() if mix.measurement.times]
            step.reason = ", ".join(f"{mix.name} {milliseconds(mix.measurement):.3f} ms" for mix in timed)

    def _search(self, mix: Mix, seconds: float) -> Search:
        timer = mix.timer
        graph = timer.load()
        options = timer.job.request.options
        profiles = timer.job.request.profiles
        builder = self._destination.builder
        has = partial(features.may_have, builder, self._destination.target)
        is_live = self._destination.executor is not None  # through a kit, each step is a trip to the board
        is_for_gpu = "dla_core" not in options
        fixes_shapes = with_fixed_profiles(profiles, timer.named_points) != profiles and has("several profiles")
        plan = Plan(
            seconds=seconds,
            rounds=(_ROUNDS if is_live else 1) if is_for_gpu else 0,
            fixes_shapes=fixes_shapes and is_for_gpu,
            settings=builder_settings(graph, options, has, builders.named(builder).needs_gpu) if is_for_gpu else [],
            tries_routes=is_live and is_for_gpu and has("build_route") and "build_route" not in options,
            prunes=is_live,
        )
        with self._journal.step(f"tune {self._name}" + f" ({mix.name})" * (mix is not self._first)) as step:
            search = Search(graph, timer, plan, self._tell)
            search.run()
            board = search.board
            if error := None if board.plain.measurement.times else board.plain.measurement.error:
                self._journal.warn(f"the model as it came cannot be timed in {mix.name}: {error}")
            elif search.is_out_of_time and not any(each.measurement.times for each in board.tried):
                spent = f"{seconds:.0f} s left no time to try anything but the model as it came"
                self._journal.warn(f"{spent}; raise `tune.seconds`, or run --tune again, which goes on from here")
            step.reason = f"{board.lead:.2f} times as fast, the best of {len(board.tried) + 1} engines"
            if board.plain.measurement.clocks and Clocks(**board.plain.measurement.clocks).are_floating:
                step.reason += ", timed on floating clocks"
        if all(row["name"] != mix.name for row in self._rows):
            self._rows.append(record.row(mix.name, mix, Choices(), board.plain.measurement))
        for each in board.tried:
            self._rows.append(record.row(each.name, mix, each.choices, each.measurement, each.speedup.factor))
        return search

    def _tell(self, text: str) -> None:
        self._journal.listener.progress(SEARCHING + text)


def _finalists(mix: Mix, search: Search | None, ms: float) -> Iterator[Finalist]:
    """The fastest first. Each earlier leader stands in for the one after it."""
    for candidate in reversed(search.board.leaders[1:]) if search else ():
        yield Finalist(mix, search, candidate, ms / candidate.lead)
    yield Finalist(mix, search, None, ms)
