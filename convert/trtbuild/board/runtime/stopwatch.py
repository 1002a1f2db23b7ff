"""Times plans that tuning has just built, in turns, so that drifting clocks and neighbours touch them alike."""

import functools
import math
from typing import Any, Dict, List, Mapping, Sequence

from ..base import cuda
from ..base.errors import Error
from ..base.json_types import Json
from ..base.trt import RTX, Library
from .context import Context
from .execution import IndexedExecution, NamedExecution, counts_bindings
from .kernel_cache import eager_config
from .measure import profile_layers, seeded_inputs
from .signature import Signature
from .stream import Event, Stream

_GRAPH_MS = 0.15  # a shorter graph would measure how fast the host launches it
_MOST_RUNS_IN_GRAPH = 16
_WARM_UP_TURNS = 4
_TURNS = 5
_PROFILED_RUNS = 7
_HEAD_START_MS = 4.0  # about what the host takes to queue a network's layers, with an event after each


class Stopwatch:
    """One plan at one set of shapes. `engine` has its `tensors`, `profiles` and `options`, as a manifest has them.

    `kernels` are those that TensorRT-RTX has compiled for like plans, which spares compiling them again.
    """

    def __init__(
        self, library: Library, plan: bytes, engine: Json, shapes: Mapping[str, Sequence[int]], kernels: Sequence[bytes]
    ) -> None:
        cuda.activate()
        failure = functools.partial(_failure, library)
        signature = Signature(engine)
        runtime = library.runtime(engine)
        loaded = runtime.deserialize_cuda_engine(plan) if plan else None
        if loaded is None:
            raise failure("TensorRT refused the engine")
        config = eager_config(library.api, loaded) if library.flavor == RTX else None
        cache: Any = config.create_runtime_cache() if config else None
        if config:
            for each in filter(None, kernels):
                cache.deserialize(each)
            config.set_runtime_cache(cache)
        raw = loaded.create_execution_context(config) if config else loaded.create_execution_context()
        self._api = library.api
        self._stream = Stream()
        self._stream.may_capture = "dla_core" not in engine["options"]
        profile = signature.choose(shapes)
        index = signature.index(profile)
        if raw is None or not raw.set_optimization_profile_async(index, self._stream.number):
            raise failure("TensorRT cannot make a context")
        execution = (IndexedExecution if counts_bindings(loaded) else NamedExecution)(library.api, loaded, raw, index)
        context = Context(profile, signature, execution, self._stream, failure, lambda _shapes: None)
        self._binding = context.bind(seeded_inputs(signature, shapes))
        self.outputs: Dict[str, Any] = self._binding.infer()
        # Last and in this order, which is that in which they must be freed.
        self._config = config
        self._cache = cache
        self._engine = loaded
        self._runtime = runtime

    def kernels(self) -> bytes:
        return bytes(self._cache.serialize() or b"") if self._config else b""

    def prepare(self, turn_ms: float) -> None:
        """Records as many runs as make a turn of about that length."""
        self._record(1)
        self._launches = 2
        self._ms = max(min(self.turn() for _ in range(_WARM_UP_TURNS)), 1e-3)
        if self._ms < _GRAPH_MS:
            self._record(min(math.ceil(_GRAPH_MS / self._ms), _MOST_RUNS_IN_GRAPH))
        self._launches = max(round(turn_ms / (self._ms * self._runs)), 1)

    def record_again(self) -> None:
        self._record(self._runs)

    def _record(self, runs: int) -> None:
        self._runs = runs
        self._graph = self._stream.capture(self._enqueue)

    def _enqueue(self) -> None:
        for _ in range(self._runs):
            self._binding._context._compute(self._binding._route)

    def _launch(self) -> None:
        if self._graph:
            self._stream.launch(self._graph)
        else:
            self._enqueue()

    def turn(self) -> float:
        """The GPU's milliseconds for one run."""
        self._launch()  # keeps the GPU busy while the rest is being queued
        start = Event().record(self._stream.number)
        for _ in range(self._launches):
            self._launch()
        end = Event().record(self._stream.number)
        self._stream.synchronize()
        return end.milliseconds_since(start) / (self._launches * self._runs)

    def layers(self) -> List[Json]:
        """Comes last: a context that has a profiler waits for every layer."""

        def keep_busy() -> None:
            for _ in range(int(_HEAD_START_MS / (self._ms * self._runs)) if self._graph else 0):
                self._launch()

        return list(profile_layers(self._api, self._binding, _PROFILED_RUNS, keep_busy)["layers"])


def _failure(library: Library, message: str) -> Error:
    return Error(message, [("cause", cause) for cause in library.errors[-2:]])


def in_turns(watches: Sequence[Stopwatch], recordings: int, turn_ms: float) -> List[List[float]]:
    """Each one's milliseconds for each of several recordings.

    An engine on several streams runs up to a sixth faster from one recording than from another. Within a recording only
    the fastest turn counts, as a neighbour on the GPU can only slow a turn down.
    """
    cuda.activate()
    found: List[List[float]] = [[] for _ in watches]
    for watch in watches:
        watch.prepare(turn_ms)
    for _ in range(recordings):
        for watch in watches:
            watch.record_again()
        rounds = [[watch.turn() for watch in watches] for _ in range(_TURNS)]
        for times, turns in zip(found, zip(*rounds)):
            times.append(round(min(turns), 6))
    return found
