"""How far two sets of answers may differ, and what a part of a comparison finds."""

from typing import Any, Dict, Mapping, NamedTuple, Optional


class Tolerance(NamedTuple):
    task: float  # the share of the task's metric that may be lost
    channel: float  # the RMS error of the median channel, as a share of its own scale
    score: float  # how far rounding moves one score
    error: Optional[float] = None  # the largest difference of one value, as a share of its tensor's range
    is_coarse: bool = False  # rounding alone may spoil a single sample
    is_own: bool = False  # the recipe set `error`, which then decides alone about tensors

    def times(self, factor: float) -> "Tolerance":
        """A loss grows with the square of an error."""
        return self._replace(task=self.task * factor, channel=self.channel * factor**0.5)


TOLERANCES = {
    "fp32": Tolerance(0.002, 0.005, 0.005, error=1e-3),
    "tf32": Tolerance(0.01, 0.06, 0.05),  # what TensorRT runs FP32 convolutions in, from Ampere on
    "fp16": Tolerance(0.01, 0.06, 0.05),
    "bf16": Tolerance(0.01, 0.15, 0.2, is_coarse=True),  # it has eight bits of precision
    "int8": Tolerance(0.025, 0.15, 0.2, is_coarse=True),
    "fp8": Tolerance(0.025, 0.15, 0.2, is_coarse=True),
}
_GROSS = 0.1
NEXT_TO_NOTHING = 0.01  # a labelled score, from which no loss can show


def tolerance_for(precision: str, error: Optional[float] = None, max_drop: Optional[float] = None) -> Tolerance:
    """`error` is `checks.tolerance`. With `accuracy.max_drop`, labels judge rounding, and only gross damage fails."""
    tolerance = TOLERANCES[precision]
    if max_drop is not None and precision not in ("fp32", "tf32"):
        tolerance = tolerance.times((_GROSS + 2 * max_drop) / tolerance.task)
    return tolerance._replace(error=error, is_own=True) if error else tolerance


def settings_of(recipe: Mapping[str, Any], figures: Optional[Mapping[str, Any]] = None) -> Dict[str, float]:
    """The arguments of `tolerance_for`, as an order carries them. `figures` are the manifest's `accuracy`.

    Labels judge rounding only if a loss can show in them, wherever in the results it is.
    """
    error = (recipe.get("checks") or {}).get("tolerance")
    max_drop = (recipe.get("accuracy") or {}).get("max_drop")
    # A limit in metres or on an error is no share of the results, so it cannot stand in for one.
    is_share = figures and figures.get("higher_is_better", True) and not figures.get("unit")
    if not (figures and is_share) or figures["source"] < NEXT_TO_NOTHING or figures.get("unscored"):
        max_drop = None
    return {key: value for key, value in (("error", error), ("max_drop", max_drop)) if value is not None}


class Discrepancy(NamedTuple):
    excess: float  # the loss as a multiple of what is allowed, so that above 1 is a failure
    text: str
    is_evidence: bool = True  # false if nothing was found that could have differed
    names_part: bool = False  # it says which part of the results is damaged, so a verdict leads with it
