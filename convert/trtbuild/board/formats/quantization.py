"""Words for the manifest's `model.quantization`."""

from typing import Any, Iterator, Mapping

_NAMED = 4


def describe(record: Mapping[str, Any], precision: str) -> Iterator[str]:
    share = record.get("share")
    amount = "an unknown share" if share is None else f"{share:.1%}"
    yield f"{amount} of the multiply-adds in {precision}" + (
        ", with the model's own scales" * bool(record.get("scales"))
    )
    rows = [row for row in record.get("sensitivity", ()) if row["distortion"] is not None]
    total = sum(row["distortion"] for row in rows) or 1
    for row in sorted(rows, key=lambda row: -row["distortion"])[:_NAMED]:
        name = ", ".join(row["layers"][:2]) or "the input " + ", ".join(row["inputs"])
        fate = "left in fp16" if row["left_in_fp16"] else "in " + precision
        yield f"sensitive: {name}, {row['distortion'] / total:.0%} of the distortion for {row['share']:.1%}, {fate}"
    for point in record.get("curve", ()):
        if describe_point(point):
            yield f"at {point['share']:.1%}: {describe_point(point)}" + " (chosen)" * point["chosen"]


def describe_point(point: Mapping[str, Any]) -> str:
    parts = [f"{point['metric']} {point['value']:.4f}"] if point.get("metric") and "value" in point else []
    for key, text in (
        ("check_loss", "the task check loses {:.4f}"),
        ("calibration_loss", "{:.4f} lost in calibration"),
    ):
        parts += [] if point.get(key) is None else [text.format(point[key])]
    return ", ".join(parts)
