"""Runs a model with state on the CPU, frame after frame."""

from collections.abc import Callable, Mapping

import numpy as np

from ..board.formats.state import STARTS_SEQUENCE, Pairs
from .constants import Array
from .outline import Signature

Run = Callable[[dict[str, Array]], Mapping[str, Array]]


class CpuStream:
    """Feeds `run` its own state. `inputs` are the model's. With no `pairs`, it only passes each frame on."""

    def __init__(self, run: Run, inputs: Signature, pairs: Pairs) -> None:
        self._run = run
        self._pairs = pairs
        self._first = {x["name"]: np.zeros(x["shape"], x["dtype"]) for x in inputs if x["name"] in pairs}
        self.state = self._first  # for the next frame

    def reset(self) -> None:
        self.state = self._first

    def infer(self, frame: Mapping[str, Array]) -> dict[str, Array]:
        """The outputs that are no state."""
        feed = dict(frame)
        if feed.pop(STARTS_SEQUENCE, None) is not None:
            self.reset()
        outputs = dict(self._run(feed | self.state))
        self.state = {name: outputs.pop(output) for name, output in self._pairs.items()}
        return outputs

    __call__ = infer  # so that it can stand wherever a `Run` does
