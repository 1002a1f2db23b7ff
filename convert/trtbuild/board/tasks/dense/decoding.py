"""From a model's own map to one in known units, at the size of the frame or of a picture. Needs NumPy."""

from typing import Any, List, Mapping, Optional, Sequence, Tuple

import numpy as np

from ...base.placement import Placement, seen_span
from ..base import View
from .resampling import enlarged

# The engine's output is named for what it holds, so that no client takes a relative depth for metres.
DEPTH = "depth"
RELATIVE_DEPTH = "relative_depth"
INVERSE_DEPTH = "inverse_depth"
DISPARITY = "disparity"
FLOW = "flow"
UNITS = {DEPTH: "m", RELATIVE_DEPTH: "", INVERSE_DEPTH: "", DISPARITY: "px", FLOW: "px"}

# Of a pixel that the network did not see. It is no depth or disparity, and `.flo` files take it for unknown.
UNSEEN = -1e10


class Decoder:
    """`head` is the manifest's. Maps are (rows, columns, channels) here, with two channels for a flow."""

    def __init__(self, head: Mapping[str, Any]) -> None:
        self.head = head
        self.kind: str = head["kind"]
        self.channels = 2 if self.kind == FLOW else 1
        self.is_in_pixels = UNITS[self.kind] == "px"
        self.aligns_corners = not self.is_in_pixels  # as Depth Anything and Ultralytics do

    @property
    def placement(self) -> Placement:
        return dict(self.head["placement"])

    @property
    def seen(self) -> Tuple[slice, slice]:
        """The rows and columns of a result that the network sees."""
        across, down = (seen_span(self.placement, self.head["input"], axis) for axis in (0, 1))
        return slice(*down), slice(*across)

    @property
    def factors(self) -> List[float]:
        """From each channel of the model's output to the results' units."""
        return self._in_pixels_of(self.head["factors"], self.placement["scale"])

    def own_map(self, output: Any) -> Any:
        """One sample of the model's output, at its own size and in its own units."""
        width, height = self.head["cells"]
        if self.head["channels_last"]:
            values = output.reshape(height, width, -1)
        else:
            values = output.reshape(-1, height, width).transpose(1, 2, 0)
        return values[..., : self.channels].astype(np.float32)

    def decode(self, output: Any) -> Any:
        """One sample of the model's output, as the engine gives it."""
        values = self.own_map(output) * np.array(self.factors, np.float32)
        return self._as_result(enlarged(values, self.placement, self.head["input"], self.aligns_corners, UNSEEN))

    def in_view(self, result: Any, view: Optional[View]) -> Any:
        """One sample's result, at the size and in the pixels of the picture that was fed, with NaN for `UNSEEN`."""
        size = self.placement["size"]
        view = view or View(size, (1, 1), (0, 0))
        down, across = self.seen
        edges = [across.start, down.start, across.stop, down.stop]
        bounds = [
            min(max((edge - view.offset[n % 2]) / view.scale[n % 2], 0), view.size[n % 2])
            for n, edge in enumerate(edges)
        ]
        placement = {"scale": view.scale, "offset": view.offset, "size": view.size, "bounds": bounds}
        values = enlarged(np.atleast_3d(result), placement, size, self.aligns_corners, np.nan)
        return self._as_result(values * np.array(self._in_pixels_of([1.0] * self.channels, view.scale), np.float32))

    def _in_pixels_of(self, factors: Sequence[float], scale: Sequence[float]) -> List[float]:
        return [factor / scale[axis] if self.is_in_pixels else factor for axis, factor in enumerate(factors)]

    def _as_result(self, values: Any) -> Any:
        return values if self.kind == FLOW else values[..., 0]


def lengths(values: Any) -> Any:
    """Of each pixel's value or vector, in a map of (rows, columns, channels)."""
    return np.hypot(values[..., 0], values[..., 1]) if values.shape[-1] == 2 else np.abs(values[..., 0])
