"""A model as a family sees it: the shapes of its outputs, and what the recipe and the source say of them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ..board.base.errors import Error
from ..board.base.json_types import Json

IMAGENET_PIXELS = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}


class Misfit(Exception):
    """The outputs are the family's, but cannot be decoded as things stand. The message has the fix."""


@dataclass(frozen=True)
class Output:
    name: str
    shape: tuple[int, ...]  # without the batch
    is_float: bool = True


@dataclass(frozen=True)
class RawModel:
    outputs: list[Output]
    size: tuple[int, int] | None  # the picture's width and height
    channels_last: bool = False
    task: str = ""  # of the family that is tried
    options: Json = field(default_factory=dict)  # the recipe's options, over what the source states
    labels: int | None = None  # how many
    other_inputs: list[str] = field(default_factory=list)
    batch: int = 1  # of `answer`
    picture: str | None = None  # the input
    is_trained: bool = True  # as far as is known
    graph: Callable[[], Any] = lambda: None  # loads the model anew
    plain_feed: Callable[[], Json] = dict
    answer: Callable[[], Json] = dict  # the outputs for one plain input
    last_operators: Callable[[str], set[str]] = lambda _: set()  # between an output and the weights before it

    @property
    def classes(self) -> int | None:
        return self.options.get("classes") or self.labels

    def values(self, name: str) -> Any:
        """An output for the plain input, in FP32 and without the batch. None if the model does not run here."""
        try:
            answer = self.answer()
        except Error:  # the checks say why
            return None
        return answer[name][0].astype("float32") if len(answer.get(name, ())) else None

    def floats(self, rank: int) -> Iterator[Output]:
        """Those with this many axes beside the batch."""
        return (output for output in self.outputs if output.is_float and len(output.shape) == rank)

    def vectors(self) -> list[Output]:
        """Those that are one row of two floats or more."""
        return [x for x in self.outputs if x.is_float and x.shape and math.prod(x.shape) == max(x.shape) > 1]

    def named(self, *names: str) -> Output | None:
        return next((output for name in names for output in self.outputs if output.name == name), None)

    def only(self, fitting: list[Output]) -> Output | None:
        """The one of these that the head reads. Of several, the recipe has to name it."""
        if "output" in self.options:
            return next((output for output in fitting if output.name == self.options["output"]), None)
        if fitting[1:]:
            names = ", ".join(f"'{output.name}'" for output in fitting)
            raise Misfit(f"the outputs {names} all fit; name one with `head.output`")
        return next(iter(fitting), None)

    def has_channels_last(self, shape: tuple[int, ...]) -> bool:
        """Of a stack of maps: as the input has, unless only the other order has the input's proportions."""
        width, height = self.size or (0, 0)
        first, last = (abs(w * height - h * width) <= max(width, height) for h, w in (shape[1:], shape[:2]))
        return self.channels_last if first == last else last


def described(outputs: list[Output], classes: int | None, **more: Any) -> Json:
    names = [output.name for output in outputs]
    shapes = [list(output.shape) for output in outputs]
    return {"classes": classes, "outputs": names, "shapes": shapes, **more}
