"""What the families say alike of their points."""

from ...board.base.json_types import Json
from ..boxes.matching import usual_sigmas
from ..raw import IMAGENET_PIXELS, Misfit, Output, RawModel, described

# MMPose widens a box to the input's proportions, and what lies outside the picture is black.
PICTURES = {"resize": "letterbox", "fill": 0, **IMAGENET_PIXELS}


def head_of(raw: RawModel, outputs: list[Output], points: int, cells: tuple[int, int]) -> Json:
    """`cells` are how many lie across the input and down it."""
    sigmas = raw.options.get("sigmas") or usual_sigmas(points).tolist()
    if len(sigmas) != points:
        raise Misfit(f"the model has {points} keypoints, and `sigmas` has {len(sigmas)}; give one for each")
    return described(
        outputs,
        points,
        cells=list(cells),
        sigmas=sigmas,
        min_score=raw.options.get("min_score", 0.3),
        padding=raw.options.get("padding", 1.25),
    )
