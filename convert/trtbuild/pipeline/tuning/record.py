"""What the manifest and the tuning file say of a search."""

from ...board.base.json_types import Json
from ...board.job.tuning.request import OUT_OF_TIME, Measurement
from ...executors.destination import Destination
from ...tuning.choices import Choices
from ...tuning.file import Gain, Rewritten, TargetTuning
from ...tuning.search import Search
from ...tuning.speedup import by_point
from .precisions import Mix
from .replay import model_digest, shapes_digest


def row(name: str, mix: Mix, choices: Choices, measurement: Measurement, factor: float = 0) -> Json:
    """One whole engine that was tried. `factor` is its speed over that of the best before it."""
    is_late = measurement.error == OUT_OF_TIME
    return {
        "name": name,
        "precision": mix.precision,
        "options": mix.timer.job.request.options | choices.options,
        "outcome": "timed" if measurement.times else "not tried" if is_late else "failed",
        "reason": f"{OUT_OF_TIME}; raise `tune.seconds`" if is_late else measurement.error or "",
        "ms": {point: round(ms, 4) for point, ms in zip(mix.timer.named_points, by_point(measurement), strict=False)},
        "clocks": measurement.clocks,
        **({"speedup": round(factor, 3)} if factor else {}),
    }


def failed_row(name: str, precision: str, reason: str) -> Json:
    return {"name": name, "precision": precision, "options": {}, "outcome": "failed", "reason": reason, "ms": {}}


def gains_of(search: Search, choices: Choices, factor: float | None) -> list[Gain]:
    """`factor` is that of all its parts together."""
    found = []
    for part in choices.parts:
        own = search.gains[part].factor if part in search.gains else None
        own = own if choices.parts[1:] else factor
        saved = search.savings.get(part)
        sites = choices.count_sites(part)
        found.append(Gain(name=part, sites=sites, speedup=own and round(own, 3), region_ms=saved and round(saved, 4)))
    return found


def file_entry(
    mix: Mix, choices: Choices, destination: Destination, factor: float | None, gains: list[Gain]
) -> TargetTuning:
    target = destination.target
    return TargetTuning.model_validate(
        {
            "flavor": target.flavor,
            "tensorrt": target.tensorrt,
            "compute_capabilities": list(target.compute_capabilities),
            "gpu": destination.machine.gpu if destination.machine else None,
            "model": model_digest(mix.prepared.setup),
            "shapes": shapes_digest(mix.prepared.setup),
            "precision": mix.context.recipe.precision,
            "left_in_fp16": list(mix.context.tuned.left_in_fp16),
            "fixed_shapes": choices.fixed_shapes,
            "options": choices.options,
            "changes": [Rewritten(rewrite=each.rewrite, sites=list(each.sites)) for each in choices.changes],
            "speedup": factor and round(factor, 3),
            "gains": gains,
        }
    )
