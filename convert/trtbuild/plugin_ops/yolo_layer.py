"""One of Darknet's [yolo] or [region] layers, as the cfg describes it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class YoloLayer:
    """An output of shape (N, anchors * (5 + classes), rows, columns)."""

    name: str
    anchors: list[tuple[float, float]]  # width and height in input pixels
    classes: int
    scale_x_y: float = 1.0
    new_coords: bool = False  # the layer before has applied the sigmoid, and sizes are squared, not exponentiated
    softmax: bool = False
