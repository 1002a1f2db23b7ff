"""One profile's context on one thread: its buffers are made once, and steady frames replay a CUDA graph."""

import collections
from typing import Any, Callable, Dict, List, Mapping, Optional, Tuple

import numpy as np

from ..base import cuda
from ..base.device_array import DeviceArray
from ..base.errors import Error, UsageError
from .execution import NamedExecution, Shape
from .memory import Buffer, Registration, size_of
from .signature import Signature
from .stream import Graph, Stream

Arrays = Dict[str, Any]

_ALIGNMENT = 256  # what TensorRT asks of a tensor's address
_MOST_ROUTES = 64


class Route:
    """The way of one set of input shapes and addresses through the engine, and its recording."""

    def __init__(self, shapes: Dict[str, Shape]) -> None:
        self.shapes = shapes
        self.addresses: Dict[str, int] = {}
        self.uploads: List[Tuple[int, int, int]] = []
        self.download = (0, 0, 0)
        self.staging: Arrays = {}  # pinned arrays that the caller's are copied into
        self.outputs: Arrays = {}
        self.buffers: List[Buffer] = []
        self.graph: Optional[Graph] = None
        self.epoch = -1


class Context:
    """Get one from `Engine.context`, and use it on one thread at a time."""

    def __init__(
        self,
        profile: str,
        signature: Signature,
        execution: NamedExecution,
        stream: Stream,
        failure: Callable[[str], Error],
        after_first_run: Callable[[Mapping[str, Shape]], None],
    ) -> None:
        self.profile = profile
        self._signature, self._execution, self._stream = signature, execution, stream
        self._failure, self._after_first_run = failure, after_first_run
        self._shapes: Optional[Mapping[str, Shape]] = None  # those that are set and have been run
        self._epoch = 0
        largest = {name: tuple(ranges["max"]) for name, ranges in signature.profiles[profile].items()}
        self._inputs = {name: Buffer(size_of(shape, signature.inputs[name])) for name, shape in largest.items()}
        self._outputs = Buffer(self._lay_out(largest)[1])
        self._routes: "collections.OrderedDict[Any, Route]" = collections.OrderedDict()

    def infer(self, inputs: Any, *, copy: bool = True) -> Arrays:
        """Outputs by name, for one array or a mapping of them. Without `copy`, the next call overwrites them."""
        arrays = self._signature.arrays(inputs)
        key = tuple((tuple(x.shape), x.dtype, getattr(x, "pointer", None)) for x in arrays.values())
        route = self._routes.get(key)
        if route is None:
            route = self._routes[key] = self._route(arrays, {})
            if len(self._routes) > _MOST_ROUTES:
                self._routes.popitem(last=False)
        return self._run(route, arrays, copy)

    def bind(self, inputs: Any) -> "Binding":
        """Sets up buffers that are filled again and again, such as one of a camera's ring. They are read in place."""
        return Binding(self, inputs)

    def poison(self, byte: int = 0xFF) -> None:
        """For checks: fills the outputs with 0xFF bytes, NaN as floats, so that what a run never writes shows."""
        cuda.activate()
        unsized = (output.buffer for output in self._execution.unsized.values())
        for buffer in {self._outputs, *unsized, *(used for route in self._routes.values() for used in route.buffers)}:
            self._stream.fill(buffer.device, byte, buffer.size)

    def _route(self, arrays: Arrays, pinned: Mapping[str, int]) -> Route:
        cuda.activate()
        route = Route(self._signature.check(arrays, self.profile))
        for name, array in arrays.items():
            buffer, size = self._inputs[name], size_of(route.shapes[name], array.dtype)
            route.addresses[name] = buffer.device
            if name in pinned:
                route.uploads.append((buffer.device, pinned[name], size))
            elif not isinstance(array, DeviceArray):
                route.staging[name] = buffer.view(array.shape, array.dtype)
                route.uploads.append((buffer.device, buffer.host, size))
            elif array.pointer % _ALIGNMENT:
                route.uploads.append((buffer.device, array.pointer, size))
            else:
                route.addresses[name] = array.pointer
        layout, size = self._lay_out(route.shapes)
        if size > self._outputs.size:  # the largest input does not always give the largest output
            self._outputs = Buffer(size)
        for name, (shape, offset) in layout.items():
            route.addresses[name] = self._outputs.device + offset
            route.outputs[name] = self._outputs.view(shape, self._signature.outputs[name], offset)
        route.download, route.buffers = (self._outputs.host, self._outputs.device, size), [self._outputs]
        return route

    def _lay_out(self, shapes: Mapping[str, Shape]) -> Tuple[Dict[str, Tuple[Shape, int]], int]:
        """All outputs in one block, so that one copy brings them back."""
        self._set_shapes(shapes)
        layout, size = {}, 0
        for name, dtype in self._signature.outputs.items():
            shape = self._execution.shape(name)
            if min(shape, default=0) < 0:
                self._execution.leave_unsized(name, dtype)
                self._stream.may_capture = False  # the run waits for the GPU to tell the size
                continue
            layout[name] = (shape, size)
            size += -(-max(size_of(shape, dtype), 1) // _ALIGNMENT) * _ALIGNMENT
        return layout, size

    def _set_shapes(self, shapes: Mapping[str, Shape]) -> None:
        if shapes == self._shapes:
            return
        self._shapes = None
        if not all(self._execution.set_shape(name, shape) for name, shape in shapes.items()):
            raise self._failure("TensorRT refused the input shapes")

    def _compute(self, route: Route) -> None:
        if not self._execution.enqueue(route.addresses, self._stream.number):
            raise self._failure("TensorRT could not run the engine")

    def _enqueue(self, route: Route) -> None:
        for upload in route.uploads:
            self._stream.copy(*upload)
        self._compute(route)
        self._stream.copy(*route.download)

    def _run(self, route: Route, arrays: Arrays, copy: bool) -> Arrays:
        cuda.activate()
        for name, array in arrays.items():
            if name in route.staging:
                np.copyto(route.staging[name], array)
            elif isinstance(array, DeviceArray) and array.stream is not None:
                self._stream.wait_for(array.stream)
        if route.shapes != self._shapes:
            self._first_run(route)
        else:
            if route.epoch != self._epoch:
                route.graph, route.epoch = self._stream.capture(lambda: self._enqueue(route)), self._epoch
            if route.graph:
                self._stream.launch(route.graph)
            else:
                self._enqueue(route)
            self._stream.synchronize()
        outputs = self._with_unsized(route.outputs) if self._execution.unsized else route.outputs
        return {name: value.copy() for name, value in outputs.items()} if copy else dict(outputs)

    def _with_unsized(self, sized: Arrays) -> Arrays:
        found = {**sized, **{name: output.fetch(self._stream) for name, output in self._execution.unsized.items()}}
        self._stream.synchronize()
        return {name: found[name] for name in self._signature.outputs}

    def _first_run(self, route: Route) -> None:
        """TensorRT rewrites its state at the first run of other shapes. That run, it forbids to record."""
        self._set_shapes(route.shapes)
        self._enqueue(route)
        self._stream.synchronize()
        self._shapes = route.shapes
        self._epoch += 1  # recordings made before it point at the old state
        self._after_first_run(route.shapes)


class Binding:
    """Buffers that a context reads in place. Keep it, and call `infer` each time they hold a new frame."""

    def __init__(self, context: Context, inputs: Any) -> None:
        cuda.activate()
        self._context, self._owners = context, context._signature.by_name(inputs)
        self._arrays = context._signature.arrays(inputs)
        on_host = {name: x for name, x in self._arrays.items() if not isinstance(x, DeviceArray)}
        for name, array in on_host.items():
            if not np.may_share_memory(array, np.asarray(self._owners[name])):
                raise UsageError(
                    f"'{name}' is not a buffer that can be read in place", fix="bind a contiguous NumPy array"
                )
        self._pins = {name: Registration(x) for name, x in on_host.items() if x.flags.c_contiguous}
        pinned = {name: pin.array.ctypes.data for name, pin in self._pins.items() if pin.pinned}
        self._route = context._route(self._arrays, pinned)

    @property
    def in_place(self) -> bool:
        """False if a host array could not be pinned, and so is copied for each frame."""
        return not self._route.staging

    def infer(self, *, copy: bool = True) -> Arrays:
        return self._context._run(self._route, self._arrays, copy)
