"""What the layers share while a cfg is being converted."""

from collections.abc import Callable
from dataclasses import dataclass, field

import onnx_graphsurgeon as gs

from ...board.base.errors import UsageError
from ...graph.ops import Ops
from ...plugin_ops.yolo_layer import YoloLayer
from .cfg import Section
from .weights import Block, Weights


@dataclass(frozen=True)
class Feature:
    """A layer's output, (N, channels, height, width)."""

    tensor: gs.Tensor
    channels: int
    height: int
    width: int
    stride: float = 1  # input pixels per cell
    is_head: bool = False
    is_vector: bool = False  # a classifier's result, returned as (N, size)

    @property
    def size(self) -> int:
        return self.channels * self.height * self.width

    def __str__(self) -> str:
        return f"{self.width}x{self.height}x{self.channels}"


@dataclass
class Network:
    ops: Ops
    image: Feature
    epsilon: float
    weights: Weights = field(default_factory=Weights)
    layers: list[Feature] = field(default_factory=list)
    kernels: dict[int, tuple[gs.Constant, gs.Constant]] = field(default_factory=dict)  # for `share_index`
    heads: list[YoloLayer] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def claim(self, section: Section, role: str, count: int, seeded: tuple[float, float]) -> Block:
        return self.weights.claim(section, len(self.layers), role, count, seeded)

    def reseed_previous(self, role: str, change: Callable[[tuple[float, float]], tuple[float, float]]) -> None:
        """Changes the range of the untrained values of the layer before this one."""
        for block in self.weights.blocks:
            if (block.layer, block.role) == (len(self.layers) - 1, role):
                block.seeded = change(block.seeded)

    def previous(self, section: Section) -> Feature:
        return self._readable(section, len(self.layers) - 1, None) if self.layers else self.image

    def referenced(self, section: Section, key: str) -> list[Feature]:
        indices = section.integers(key)
        if indices is None:
            raise section.error(f"lacks {key}", f"add {key}=, with the number of an earlier layer")
        return [self._readable(section, self.absolute(section, key, index), key) for index in indices]

    def absolute(self, section: Section, key: str, index: int) -> int:
        here = len(self.layers)
        if not -here <= index < here:
            message = f"{key} names layer {index}, and this is layer {here}"
            raise section.error(message, "name an earlier layer, counting from 0 or back from here with -1", key)
        return index % here

    def _readable(self, section: Section, index: int, key: str | None) -> Feature:
        if self.layers[index].is_head:
            message = f"reads layer {index}, which is a detection head"
            raise section.error(message, "route from a layer before the head", key)
        return self.layers[index]

    def mismatch(self, section: Section, key: str, first: Feature, second: Feature) -> UsageError:
        """Two maps that must be the same size are not, which is nearly always the input size's fault."""
        stride = int(max(layer.stride for layer in [self.image, *self.layers]))
        sizes = [
            f"{name}={size} to " + " or ".join(str(n * stride) for n in (size // stride, size // stride + 1) if n)
            for name, size in (("width", self.image.width), ("height", self.image.height))
            if size % stride
        ]
        fix = f"the input must be a multiple of the network's stride, {stride}: change {' and '.join(sizes)}"
        return section.error(f"joins maps of {first} and {second}", fix if sizes else f"correct {key}", key)
