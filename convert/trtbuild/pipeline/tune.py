"""`--tune`: builds variants on the target, one change at a time, and keeps the fastest that passes every check."""

import dataclasses
import math
import time
from collections.abc import Callable, Iterator, Sequence

from ..board.base.check import require_no_failure, to_records
from ..board.base.errors import Error, UnavailableError
from ..board.base.json_types import Json
from ..board.job import latency
from ..board.job.request import Built, Timing
from ..executors.destination import Destination
from ..graph import files
from ..passes.convolutions import suitable_rewrites
from ..recipe.profiles import POINTS, Profiles
from ..recipe.targets import BuilderOptions
from ..stages import Done
from ..stages.context import Context
from ..stages.network import QUANTIZED
from .job import budgets_of, build_engine
from .prepare import Prepared, prepare, with_references
from .publish import with_engine_score

_WORTHWHILE = 0.98  # a smaller gain is within the noise of two timings
_LEVELS = (4, 5)

Shapes = dict[str, list[int]]


@dataclasses.dataclass(frozen=True)
class Variant:
    name: str
    precision: str
    options: BuilderOptions
    fixed_profiles: bool = False
    rewrites: tuple[str, ...] = ()


@dataclasses.dataclass(frozen=True)
class Tuned:
    context: Context
    prepared: Prepared
    engine: Done[Built]


def tune(context: Context, prepared: Prepared, destination: Destination) -> Tuned:
    if obstacle := "there is no board" if destination.executor is None else destination.cannot_run:
        raise UnavailableError(
            f"--tune has to time engines on {destination.declared.name}",
            [("cause", obstacle)],
            "build where that GPU is, or leave out --tune",
        )
    points = shapes_in_use(prepared.setup.profiles, context.recipe.tune.batches)
    budgets = budgets_of(context)

    def attempt(variant: Variant) -> Tuned:
        own = context
        model = prepared
        if variant.precision != context.recipe.precision or variant.rewrites:
            recipe = context.recipe.model_copy(update={"precision": variant.precision})
            loaded = dataclasses.replace(context.loaded, recipe=recipe)
            own = dataclasses.replace(context, loaded=loaded, rewrites=variant.rewrites)
            model = with_references(own, prepare(own))
        engine = build_engine(
            own,
            model,
            destination,
            profiles=with_fixed_profiles(model.setup.profiles, points) if variant.fixed_profiles else None,
            options=variant.options,
            timing=Timing({}, points),
            label=f"engine {destination.declared.name} ({variant.name})",
        )
        return Tuned(own, with_engine_score(own, model, destination, engine), engine)

    first = Variant("as written", context.recipe.precision, destination.entry.options)
    can_fix = with_fixed_profiles(prepared.setup.profiles, points) != prepared.setup.profiles
    rewrites = suitable_rewrites(files.load(prepared.model.path))
    precisions = [] if prepared.setup.network.model.quantized else context.recipe.tune.precisions
    if not prepared.setup.network.model.quantized and {first.precision, *precisions} & set(QUANTIZED):
        precisions = ["fp16", *precisions]  # which they have to beat
    changes = _changes(first, can_fix, precisions, rewrites)
    best, table = search(first, changes, attempt, budgets, context.recipe.tune.seconds)
    built = best.engine.result
    checks = latency.budget_checks(built.extras["latency"], budgets)
    require_no_failure(checks)
    extras = {key: value for key, value in built.extras.items() if key != "points"}
    built = built._replace(checks=built.checks + to_records(checks), extras={**extras, "tuning": table})
    with context.journal.step(f"tune {destination.declared.name}") as step:
        step.reason = f"kept '{table['chosen']}' of {len(table['candidates'])}"
        if latency.clocks_of(built.extras["latency"][0]).are_floating:
            step.reason += ", timed on floating clocks"
    return dataclasses.replace(best, engine=dataclasses.replace(best.engine, result=built))


def _changes(
    first: Variant, can_fix: bool, precisions: Sequence[str], rewrites: Sequence[str] = ()
) -> Iterator[tuple[str, Json]]:
    """Those that promise most come first, as time may run out."""
    yield from ((name, {"precision": name}) for name in dict.fromkeys(precisions) if name != first.precision)
    if can_fix:
        yield "fixed shapes", {"fixed_profiles": True}
    yield from ((name, {"rewrites": (name,)}) for name in rewrites)
    for level in _LEVELS if first.options.optimization_level is None else ():
        yield f"level {level}", {"options": first.options.model_copy(update={"optimization_level": level})}


def search(
    first: Variant,
    changes: Iterator[tuple[str, Json]],
    attempt: Callable[[Variant], Tuned],
    budgets: dict[str, float],
    seconds: float,
) -> tuple[Tuned, Json]:
    """Each change is tried on the best so far. None starts that the longest build so far would not fit in."""

    def cost(tuned: Tuned) -> tuple[bool, float]:
        extras = tuned.engine.result.extras
        over = any(check.status == "fail" for check in latency.budget_checks(extras["latency"], budgets))
        return over, math.prod(extras["points"].values()) ** (1 / len(extras["points"]))

    def row(variant: Variant, outcome: str, reason: str = "", tuned: Tuned | None = None) -> Json:
        times = tuned.engine.result.extras["points"] if tuned else {}
        settings = {"name": variant.name, "precision": variant.precision, "options": variant.options.given}
        figures = tuned.prepared.accuracy.figures if tuned and tuned.prepared.accuracy else None
        scored = {"accuracy": figures.model_dump(include={"metric", "value", "drop"})} if figures else {}
        clocks = tuned.engine.result.extras["latency"][0]["clocks"] if tuned else None
        return {**settings, "outcome": outcome, "reason": reason, "ms": times, "clocks": clocks, **scored}

    start = time.monotonic()
    chosen = first
    best = attempt(first)
    longest = time.monotonic() - start
    rows = [row(first, "timed", tuned=best)]
    for name, change in changes:
        change = {**change, "rewrites": chosen.rewrites + change.get("rewrites", ())}
        variant = dataclasses.replace(chosen, name=name if chosen is first else f"{chosen.name}, {name}", **change)
        began = time.monotonic()
        is_yardstick = chosen.precision in QUANTIZED and variant.precision == "fp16"
        if began - start + longest > seconds and not is_yardstick:
            rows.append(row(variant, "not tried", "out of time; raise `tune.seconds`"))
            continue
        try:
            tuned = attempt(variant)
        except Error as error:
            rows.append(row(variant, "failed", "; ".join([error.message, *(text for _, text in error.details[:1])])))
        else:
            rows.append(row(variant, "timed", "over its latency budget" * cost(tuned)[0], tuned))
            if cost(tuned) < (cost(best)[0], cost(best)[1] * (1 / _WORTHWHILE if is_yardstick else _WORTHWHILE)):
                chosen = variant
                best = tuned
        longest = max(longest, time.monotonic() - began)
    return best, {"chosen": chosen.name, "candidates": rows}


def shapes_in_use(profiles: Profiles, batches: list[int]) -> dict[str, Shapes]:
    """By a name fit for a profile: each profile's `opt` shapes, at each batch size in use that the profile takes."""
    found: dict[str, Shapes] = {}
    for profile in profiles:
        ranges = profile["shapes"]
        ranged = {name: r for name, r in ranges.items() if r["min"][:1] != r["max"][:1]}
        low, usual, high = (next((r[point][0] for r in ranged.values()), 0) for point in POINTS)
        for size in sorted({n for n in batches if low <= n <= high} or {low, usual, high}):
            shapes = {name: [size, *r["opt"][1:]] if name in ranged else r["opt"] for name, r in ranges.items()}
            if shapes not in found.values():
                found[f"{profile['name']}@{size}" if ranged else profile["name"]] = shapes
    return found


def with_fixed_profiles(profiles: Profiles, points: dict[str, Shapes]) -> Profiles:
    """The recipe's own keep their names and indices, so programs that name them go on working."""
    fixed = {name: {x: dict.fromkeys(POINTS, shape) for x, shape in shapes.items()} for name, shapes in points.items()}
    new = [(name, shapes) for name, shapes in fixed.items() if all(shapes != own["shapes"] for own in profiles)]
    new = [(name if "@" in name else f"{name}@opt", shapes) for name, shapes in new]
    return profiles + [
        {"name": name, "index": n, "shapes": shapes} for n, (name, shapes) in enumerate(new, len(profiles))
    ]
