"""The figures that `eval` prints and a manifest keeps, and the verdict that the recipe's limits give on them."""

from collections.abc import Callable, Sequence

from ..board.base.check import FAIL, PASS, Check, result, skipped
from ..board.base.json_types import Json
from ..board.differences.tolerance import NEXT_TO_NOTHING
from ..board.formats.accuracy import describe
from .records import Score

ON_GPU = "gpu-accuracy"

_PLACES = 6
_CLASSES_NAMED = 3
_LEAST = "of at least {:g}"
_MOST = "within {:g} of FP32's"


def figures_of(final: Score, source: Json | None, interval: Sequence[float] | None, data: Json) -> Json:
    """`source` is `as_source` of the FP32 model's score, if that is known."""
    known = source or {}
    value = round(final.value, _PLACES)
    by_class = {each["index"]: each["source"] for each in known.get("classes", ())}
    return {
        "metric": final.metric,
        "value": value,
        "source": known.get("source"),
        "drop": round(known["source"] - value, _PLACES) if source else None,
        "interval": interval and [round(end, _PLACES) for end in interval],
        "metrics": _rounded(final.metrics),
        "source_metrics": known.get("source_metrics"),
        "classes": [
            {**vars(each), "value": round(each.value, _PLACES), "source": by_class.get(each.index)}
            for each in final.classes
        ],
        "samples": final.samples,
        "unscored": known.get("unscored", final.unscored),
        "data": data,
        "scored_on": "engine" if final.gpu else "cpu",
        "gpu": final.gpu,
    }


def as_source(score: Score) -> Json:
    """Under the keys that figures have for them."""
    classes = [{"index": each.index, "source": round(each.value, _PLACES)} for each in score.classes]
    return {"source": round(score.value, _PLACES), "source_metrics": _rounded(score.metrics), "classes": classes}


def _rounded(metrics: dict[str, float]) -> dict[str, float]:
    return {name: round(value, _PLACES) for name, value in metrics.items()}


def judge(figures: Json, limits: Json, warn: Callable[[str], None]) -> list[Check]:
    """`limits` is the recipe's `accuracy`. With no limit there is nothing to pass, and so no check."""
    check = ON_GPU if figures["scored_on"] == "engine" else "accuracy"
    most = limits.get("max_drop")
    least = limits.get("at_least")
    metric = figures["metric"]
    is_blind = figures["source"] is not None and figures["source"] < NEXT_TO_NOTHING
    if is_blind:
        warn(f"the FP32 model itself scores only {figures['source']:.4f}; check `image`, `head` and the data's classes")
    wanted = [text.format(limit) for text, limit in ((_LEAST, least), (_MOST, most)) if limit is not None]
    expected = f"{metric} {' and '.join(wanted)}"
    actual = describe(figures)
    is_low = least is not None and figures["value"] < least
    is_lossy = most is not None and figures["drop"] > most
    if is_low and figures["source"] < least:
        fix = "the FP32 model is below `accuracy.at_least` too: check `image` and `detect.score`, or lower the limit"
        return [result(check, FAIL, expected, actual, fix)]
    if is_low or is_lossy:
        fix = "choose a higher precision, or if the loss is acceptable change the limit in `accuracy`"
        return [result(check, FAIL, expected, actual + _worst(figures["classes"]), fix)]
    if most is not None and is_blind:
        return [skipped(check, "the FP32 model finds next to nothing in the labelled data, so no loss can show")]
    if most is not None and figures["interval"] and figures["interval"][1] > most:
        warn(f"on other pictures {metric} may drop by {figures['interval'][1]:.4f}, which is more than `max_drop`")
    return [result(check, PASS, expected, actual)] if wanted else []


def not_on_gpu(why: str) -> Check:
    """The limits are met on the CPU. The engine rounds in its own way, and has yet to meet them."""
    return skipped(ON_GPU, why, "`build-engine check BUNDLE --record --data DATA` scores it on the target")


def _worst(classes: list[Json]) -> str:
    """A class of one object swings most and says least, so the loss counts by the root of its size."""
    losers = [each for each in classes if (each["source"] or 0) > each["value"]]
    losers.sort(key=lambda each: (each["value"] - each["source"]) * each["count"] ** 0.5)
    named = [f"{each['name']} {each['source']:.3f} to {each['value']:.3f}" for each in losers[:_CLASSES_NAMED]]
    return f"; {', '.join(named)}" if named else ""
