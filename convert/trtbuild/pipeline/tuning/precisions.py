"""Prepares the model in each precision that may be tried, and times those that meet the accuracy budget."""

from dataclasses import dataclass, field

from ...board.base.errors import Error
from ...board.builders import features
from ...board.job.tuning.request import Measurement
from ...board.job.tuning.run import describe
from ...executors.destination import Destination
from ...fitting.interface import precision_obstacles
from ...graph import files
from ...stages.context import Context
from ...stages.layers.step import builds_int8_convolutions
from ...stages.network import QUANTIZED
from ...tuning.choices import Choices
from ...tuning.layer_times import product_times
from ...tuning.speedup import milliseconds, speedup
from ...tuning.timer import group_of
from ..prepare import Prepared, checked, with_references
from .replay import AUTO, with_precision
from .timer import TargetLink, TargetTimer

_MOST_EXACT_FIRST = ("fp32", "fp16", "bf16", "fp8", "int8")


@dataclass
class Mix:
    """The model in one precision, perhaps with some layers left in FP16."""

    context: Context
    prepared: Prepared
    timer: TargetTimer
    measurement: Measurement = field(default_factory=lambda: Measurement([]))

    @property
    def precision(self) -> str:
        return self.prepared.setup.network.precision

    @property
    def name(self) -> str:
        count = len(self.context.tuned.left_in_fp16)
        return self.precision + (f" with {count} slower places in fp16" if count else "")


def precisions_to_try(asked: Context, first: Prepared, destination: Destination) -> list[str]:
    """`first` is in the recipe's own, which for `auto` is FP16. INT8 and FP8 always have FP16 to beat."""
    recipe = asked.recipe
    found = {first.setup.network.precision}
    if first.setup.network.model.quantized:
        return list(found)
    found.update(recipe.tune.precisions if asked.options.tune else ())
    if recipe.precision == AUTO:
        more = [*(QUANTIZED if recipe.calibration else ()), *(["bf16"] if first.decisions.get("kept_fp32") else [])]
        found.update(name for name in more if _has(destination, name))
    found.update(["fp16"] if found & set(QUANTIZED) else [])
    return sorted(found, key=_MOST_EXACT_FIRST.index)


def _has(destination: Destination, precision: str) -> bool:
    target = destination.target
    if destination.entry.options.dla_core is not None and precision != "int8":
        return False
    if any(precision_obstacles(target, precision)) or not features.may_have(destination.builder, target, precision):
        return False
    return precision != "int8" or builds_int8_convolutions(target)


class Mixes:
    def __init__(self, first: Mix, link: TargetLink) -> None:
        self.all = [first]
        self.failures: dict[str, str] = {}  # by precision, why it is not among them
        self._first = first
        self._link = link

    def add(self, precision: str, left_in_fp16: tuple[str, ...] = ()) -> None:
        if precision == self._first.precision and not left_in_fp16:
            return
        context = with_precision(self._first.context, precision, left_in_fp16)
        try:
            prepared = with_references(context, checked(context))
            mix = Mix(context, prepared, TargetTimer(context, prepared, self._link))
        except Error as error:
            self.failures[precision + " with its slower places in fp16" * bool(left_in_fp16)] = describe(error)
        else:
            self.all = sorted([*self.all, mix], key=lambda each: _MOST_EXACT_FIRST.index(each.precision))

    def time(self, seconds: float, required: int) -> None:
        timer = self._first.timer
        group = group_of([mix.timer.plain(Choices()) for mix in self.all], timer.points, required=required)
        for mix, measurement in zip(self.all, timer.time([group], seconds)[group.key], strict=True):
            mix.measurement = measurement

    def add_faster_mixes(self) -> bool:
        """Each quantized model again, without the sites whose layers the profiles show to be faster in FP16."""
        count = len(self.all)
        half = next((mix for mix in self.all if mix.precision == "fp16" and mix.measurement.layers), None)
        for mix in [each for each in self.all if each.precision in QUANTIZED and each.measurement.layers]:
            if half and (slower := _slower_sites(half, mix)):
                self.add(mix.precision, slower)
        return len(self.all) > count

    def fastest_first(self) -> list[Mix]:
        """A less exact one goes before a more exact one only if it is faster beyond the noise."""
        waiting = [mix for mix in self.all if mix.measurement.times] if self.all[1:] else list(self.all)
        ordered = []
        while waiting:
            best = waiting[0]
            for mix in waiting[1:]:
                best = mix if speedup(best.measurement, mix.measurement).is_real else best
            ordered.append(best)
            waiting = [mix for mix in waiting if mix is not best]
        return ordered or [self._first]


def _slower_sites(half: Mix, quantized: Mix) -> tuple[str, ...]:
    """None if that is all of them, or if even without their loss it would not catch up with FP16."""
    before, after = (_layer_ms(mix) for mix in (half, quantized))
    timed = before.keys() & after.keys()
    losses = {
        row["site"]: sum(after[name] - before[name] for name in row["layers"])
        for row in quantized.prepared.decisions["quantization"].get("sensitivity", ())
        if row["layers"] and not row["left_in_fp16"] and timed.issuperset(row["layers"])
    }
    slower = {site: ms for site, ms in losses.items() if ms > 0}
    hoped = milliseconds(quantized.measurement) - sum(slower.values()) / 2  # new borders take the other half
    best = min(milliseconds(mix.measurement) for mix in (half, quantized))
    return tuple(sorted(slower)) if len(slower) < len(losses) and hoped < best * 0.99 else ()


def _layer_ms(mix: Mix) -> dict[str, float]:
    """Scaled to the engine's own time, which a profiler's overhead is no part of."""
    times = product_times(files.load(mix.timer.job.model.path), mix.measurement.layers)
    scale = milliseconds(mix.measurement) / (sum(times.values()) or 1)
    return {name: ms * scale for name, ms in times.items()}
