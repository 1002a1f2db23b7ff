"""A stream of frames through an engine with state. The state lies in GPU memory, and is never copied.

There are two blocks of it. A step reads one and writes the other, and the next step does the reverse. Each of the two
turns has its own CUDA graph, so a swap is only the choice of which to launch.
"""

from typing import Any, Callable, Dict, List, Mapping, NamedTuple, Sequence, Tuple

from ..base import cuda
from ..base.errors import Error
from .context import ALIGNMENT, Arrays, Binding, Context
from .execution import Shape
from .memory import Allocation, size_of
from .queue import DEPTH, Queue
from .route import Route


class StateTensor(NamedTuple):
    input: str
    output: str
    shape: Shape
    dtype: str


def state_tensors(engine: Mapping[str, Any], pairs: Mapping[str, str]) -> List[StateTensor]:
    """`engine` is the manifest's."""
    tensors = {x["name"]: x for x in engine["tensors"]}
    return [
        StateTensor(name, output, tuple(tensors[name]["shape"]), tensors[name]["dtype"])
        for name, output in pairs.items()
    ]


class StateContext(Context):
    """Its signature has only the tensors that are no state. The arguments after `state` are a `Context`'s."""

    def __init__(self, state: Sequence[StateTensor], *arguments: Any) -> None:
        self._state = state
        super().__init__(*arguments)
        offsets = [0]
        for tensor in state:
            offsets.append(offsets[-1] + -(-max(size_of(tensor.shape, tensor.dtype), 1) // ALIGNMENT) * ALIGNMENT)
        self._state_bytes = offsets[-1]
        self._blocks = [Allocation(self._state_bytes, pinned=False) for _ in range(2)]
        self._state_addresses: List[Dict[str, int]] = [{}, {}]  # by turn
        for tensor, offset in zip(state, offsets):
            for turn, addresses in enumerate(self._state_addresses):
                addresses[tensor.input] = self._blocks[turn].address + offset
                addresses[tensor.output] = self._blocks[1 - turn].address + offset
        self._turn = 0
        self.reset()

    def reset(self) -> None:
        cuda.activate()
        self._stream.fill(self._blocks[self._turn].address, 0, self._state_bytes)

    def _lay_out(self, shapes: Mapping[str, Shape]) -> Tuple[Dict[str, Tuple[Shape, int]], int]:
        layout = super()._lay_out(shapes)
        for tensor in self._state:
            if self._execution.shape(tensor.output) != tensor.shape:
                raise Error(
                    f"for these inputs, the state '{tensor.input}' does not keep its shape {list(tensor.shape)}",
                    fix="give the recipe's profile one size for each input",
                )
        return layout

    def _compute(self, route: Route) -> None:
        route.addresses.update(self._state_addresses[self._turn])
        super()._compute(route)

    def _launch(self, route: Route, enqueue: Callable[[Route], None]) -> None:
        super()._launch(route.twin() if self._turn else route, enqueue)
        self._turn = 1 - self._turn


class StateStream(Queue):
    """Get one from `Engine.stream`. Frames step its state in the order of the calls to `infer` and `submit`."""

    def __init__(self, context: StateContext, depth: int = DEPTH, on_gpu: bool = False) -> None:
        super().__init__([context], depth, on_gpu)
        self._context = context
        context._buffers = context._new_buffers()  # a slot has taken the first, and `infer` may be called meanwhile

    def infer(self, inputs: Any, *, copy: bool = True) -> Arrays:
        """One step, after any frames in flight. Without `copy`, the next call overwrites the outputs."""
        with self._submitting:
            return self._context.infer(inputs, copy=copy)

    def bind(self, inputs: Any) -> Binding:
        """Sets up buffers that are filled again and again. Call `infer` on what this returns, or submit it."""
        return self._context.bind(inputs)

    def reset(self) -> None:
        """The next frame starts a new sequence. Frames in flight still finish the old one."""
        with self._submitting:
            self._context.reset()
