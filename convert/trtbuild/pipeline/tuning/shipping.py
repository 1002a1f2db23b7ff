"""Builds a search's finalists for real, the fastest first, until one passes every check and is still the faster."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from ...board.base.errors import Error
from ...board.base.json_types import Json
from ...board.base.text import some
from ...board.formats import manifest
from ...board.job.request import Built
from ...board.job.tuning.run import describe
from ...executors.destination import Destination
from ...stages import Done
from ...stages.context import Context
from ...stages.network import QUANTIZED
from ...stages.score.choosing import chooser_of
from ...stages.score.step import on_cpu
from ...tuning import file
from ...tuning.choices import Choices
from ...tuning.formats import halve_interface
from ...tuning.leaderboard import Candidate
from ...tuning.search import Search
from ...tuning.speedup import Speedup, speedup
from ...tuning.timer import group_of
from ..job import build_engine, prepare_job
from ..prepare import Prepared, scored
from ..publish import engine_score, with_engine_score
from . import record
from .precisions import Mix
from .replay import name_of, tuning_path

_WORTH_ADVISING = 1.02


class Shipped(NamedTuple):
    context: Context
    prepared: Prepared
    engine: Done[Built] | None  # None: a kit builds it


@dataclass(frozen=True)
class Finalist:
    mix: Mix
    search: Search | None
    candidate: Candidate | None  # None: the model as it came
    ms: float

    @property
    def choices(self) -> Choices:
        return self.candidate.choices if self.candidate else Choices()

    @property
    def name(self) -> str:
        return name_of(self.mix.name, self.choices.parts)


@dataclass(frozen=True)
class _Confirmed:
    context: Context
    engine: Done[Built] | None
    gain: Speedup  # over the model as it came
    advice: str | None = None


class Shipping:
    def __init__(self, asked: Context, destination: Destination, rows: list[Json], seconds: float) -> None:
        self._asked = asked
        self._destination = destination
        self._name = destination.declared.name
        self._rows = rows
        self._seconds = seconds

    def first_that_passes(self, finalists: list[Finalist]) -> Shipped:
        """If none does, the fastest one's error is the build's.

        Held-out labels never choose among like engines. Once they have failed one, only a precision that is not
        quantized may still take a quantized one's place.
        """
        errors = []
        waiting = list(finalists)
        while waiting:
            finalist = waiting.pop(0)
            try:
                if (confirmed := self._confirmed(finalist)) is None:
                    continue
                if waiting:
                    self._require_budget(finalist, confirmed)
                is_quantized = finalist.mix.precision in QUANTIZED
                waiting = [each for each in waiting if is_quantized and each.mix.precision not in QUANTIZED]
                return self._shipped(finalist, confirmed)
            except Error as error:
                errors.append(error)
                self._rows.append(record.failed_row(finalist.name, finalist.mix.precision, describe(error)))
                if waiting:
                    self._asked.journal.warn(f"'{finalist.name}' is not shipped: {describe(error)}")
        raise errors[0]

    def _confirmed(self, finalist: Finalist) -> _Confirmed | None:
        """None if its gain does not show again in the engine that has passed the checks."""
        mix = finalist.mix
        choices = finalist.choices
        tuned = replace(mix.context.tuned, choices=choices, timed_as=mix.timer.key_of(choices))
        context = replace(mix.context, tuned=tuned)
        if not self._destination.executor:
            prepare_job(context, mix.prepared, self._destination)  # which checks the rewrites on the CPU
            return _Confirmed(context, None, Speedup(finalist.candidate.lead if finalist.candidate else 1, 0))
        engine = build_engine(context, mix.prepared, self._destination)
        if not finalist.search:
            return _Confirmed(context, engine, Speedup(1, 0))
        gain, advice = self._time_against_plain(finalist, finalist.search, engine)
        return _Confirmed(context, engine, gain, advice) if gain.is_real or not choices.parts else None

    def _require_budget(self, finalist: Finalist, confirmed: _Confirmed) -> None:
        """On the labelled samples that are set aside to choose by."""
        context = confirmed.context
        prepared = finalist.mix.prepared
        chooser = chooser_of(context, prepared.setup, prepared.fp32_score) if prepared.fp32_score else None
        if not chooser:
            return
        engine = confirmed.engine
        found = engine_score(context, prepared, self._destination, engine, chooser.fp32_score) if engine else None
        found = found or on_cpu(context, chooser.fp32_score, prepared.graph, prepared.model, "(to choose)")
        if chooser.excess(found.figures) > 1:
            figures = found.figures
            raise Error("it misses the accuracy budget", [("drop", f"{figures.metric} falls by {figures.drop:.4f}")])

    def _time_against_plain(
        self, finalist: Finalist, search: Search, engine: Done[Built]
    ) -> tuple[Speedup, str | None]:
        """Also says what another interface would gain, where that costs little to find out."""
        mix = finalist.mix
        timer = mix.timer
        choices = finalist.choices
        plan = engine.files[manifest.ENGINE]
        with self._asked.journal.step(f"confirm {self._name}") as step:
            variants = [timer.plain(Choices()), timer.built(plan.path, plan.sha256, choices)]
            graph = (finalist.candidate or search.board.plain).graph.copy()
            is_cheap = timer.builds_quickly and search.board.best.measurement.seconds < self._seconds / 5
            halved = halve_interface(graph) if is_cheap and not mix.prepared.model.quantized else []
            variants += [timer.altered(graph, choices, [choices], "halved interface")] if halved else []
            group = group_of(variants, timer.points, required=len(variants))
            plain, final, *other = timer.time([group], 0)[group.key]
            gain = speedup(plain, final)
            step.reason = f"{gain.factor:.2f} times as fast as the plain engine" if gain.factor else final.error or ""
        if choices.parts:
            row = record.row(finalist.name, mix, choices, final, gain.factor)
            self._rows.append(row if gain.is_real else row | {"reason": row["reason"] or "its gain did not show again"})
        more = speedup(final, other[0]) if other else Speedup(0, 0)
        advice = f"`dtype: float16` for {some(halved, 4)} would make it another {more.factor:.2f} times as fast"
        return gain, advice if more.is_real and more.factor >= _WORTH_ADVISING else None

    def _shipped(self, finalist: Finalist, confirmed: _Confirmed) -> Shipped:
        context = confirmed.context
        engine = confirmed.engine
        choices = finalist.choices
        prepared = scored(context, finalist.mix.prepared)
        if engine:
            prepared = with_engine_score(context, prepared, self._destination, engine)
        factor = confirmed.gain.factor if choices.parts else None
        gains = record.gains_of(finalist.search, choices, factor) if finalist.search else []
        entry = record.file_entry(finalist.mix, choices, self._destination, factor, gains)
        summary = entry.model_dump(include={"speedup", "gains", "gpu"}) | {
            "chosen": finalist.name,
            "candidates": self._rows,
            "noise": round(confirmed.gain.noise, 4),
            "advice": confirmed.advice,
        }
        if self._asked.options.tune:
            self._write(entry)
        if engine:
            extras = engine.result.extras
            extras = extras | {"tuning": extras.get("tuning", {}) | summary}
            engine = replace(engine, result=engine.result._replace(extras=extras))
        return Shipped(replace(context, tuned=replace(context.tuned, record=summary)), prepared, engine)

    def _write(self, entry: file.TargetTuning) -> None:
        path = tuning_path(self._asked)
        with self._asked.journal.step(f"tuning {self._name}") as step:
            file.write(path, self._name, entry)
            step.reason = str(path)
            if not self._asked.recipe.tuning:
                step.reason += "; commit a copy, and name it with `tuning` in the recipe, to replay it with no GPU"
