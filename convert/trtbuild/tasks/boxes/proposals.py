"""What every family that finds boxes decodes its outputs into."""

from dataclasses import dataclass

from ...passes.table import Table


@dataclass(frozen=True)
class Proposals:
    boxes: Table  # four numbers, in input pixels unless the head is `normalized`
    are_corners: bool  # else centre and size
    scores: Table  # one for each class, or one beside `labels`
    labels: Table | None = None
    extras: Table | None = None  # mask weights, keypoints or the angle
