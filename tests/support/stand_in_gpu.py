"""A stand-in for the CUDA driver and for an engine, to test the order of the runtime's work where there is no GPU.

Its memory is host memory. Queued work runs only while the host waits, and then in a seeded order that honours nothing
but streams and events. So work that lacks a wait reads stale bytes.
"""

import collections
import ctypes
import itertools
import random
import threading
from types import SimpleNamespace

import numpy as np
import pytest

from trtbuild.board.base import cuda
from trtbuild.board.runtime.context import Context
from trtbuild.board.runtime.jobs import serve
from trtbuild.board.runtime.memory import Allocation
from trtbuild.board.runtime.signature import Signature
from trtbuild.board.runtime.stream import Stream
from trtbuild.board.runtime.unsized import UnsizedOutput

NOT_READY, NOT_SUPPORTED = 600, 801
IGNORED = ("cuCtx", "cuThread", "cuMemHostUnregister", "cuEventDestroy", "cuStreamDestroy", "cuGraph", "cuMemFree")


def memory(address, shape, dtype=np.float32):
    count = int(np.prod(shape))
    return np.frombuffer((ctypes.c_char * (count * np.dtype(dtype).itemsize)).from_address(address), dtype).reshape(
        shape
    )


class Driver:
    def __init__(self, monkeypatch, seed=0):
        self.calls, self.can_pin = [], True
        self._random, self._lock, self._handles = random.Random(seed), threading.RLock(), itertools.count(10)
        self._streams = collections.defaultdict(collections.deque)  # of (the mark that it waits for, the work)
        self._marks, self._graphs, self._recording, self._blocks = {}, {}, {}, []
        monkeypatch.setattr(cuda, "_driver", lambda: self)
        monkeypatch.setattr(cuda, "_primary_context", lambda: None)
        monkeypatch.setattr(cuda, "release", lambda function, handle: getattr(self, function)(handle))
        self._created, self._allocations, allocate = [], [], Allocation.__init__
        monkeypatch.setattr(
            Allocation, "__init__", lambda x, *a, **k: (self._allocations.append(x), allocate(x, *a, **k))[1]
        )

    def close(self):
        """What outlives a test must not hand these numbers to a real driver."""
        for handle in self._created:
            handle.value = 0
        for allocation in self._allocations:
            allocation.address = 0

    def __getattr__(self, name):
        own = getattr(type(self), "_" + name, None)
        if own is None and not name.startswith(IGNORED):
            raise AttributeError(name)

        def call(*arguments):
            with self._lock:
                self.calls.append(name)
                plain = [getattr(x, "_obj", getattr(x, "value", x)) for x in arguments]
                return (own(self, *plain) if own else 0) or 0

        return call

    def queue(self, stream, work, after=(True,)):
        with self._lock:
            self._recording.get(stream, self._streams[stream]).append((after, work))

    def run_until(self, is_done):
        """Runs one stream as far as it goes before another, or one piece of work at a time."""
        while not is_done():
            work = self._random.choice([x for x in self._streams.values() if x and x[0][0]])
            for _ in range(self._random.choice([1, 1000])):
                if work and work[0][0]:
                    work.popleft()[1]()

    def _create(self, handle, _flags=0):
        handle.value = next(self._handles)
        self._created.append(handle)

    def _allocate(self, address, size):
        self._blocks.append(np.full(size + 256, 0xFF, np.uint8))
        address.value = -(-self._blocks[-1].ctypes.data // 256) * 256

    _cuStreamCreate = _cuEventCreate = _create
    _cuMemAlloc_v2 = _cuMemAllocHost_v2 = _allocate

    def _cuGetErrorName(self, *_):
        pass

    def _cuMemHostRegister_v2(self, *_):
        return 0 if self.can_pin else NOT_SUPPORTED

    _cuMemHostGetFlags = _cuMemHostRegister_v2

    def _cuMemcpyAsync(self, target, source, size, stream):
        self.queue(stream, lambda: ctypes.memmove(target, source, size))

    def _cuMemsetD8Async(self, target, byte, size, stream):
        self.queue(stream, lambda: ctypes.memset(target, byte, size))

    def _cuEventRecord(self, event, stream):
        mark = self._marks[event] = []
        self.queue(stream, lambda: mark.append(True))

    def _cuStreamWaitEvent(self, stream, event, _flags):
        self.queue(stream, lambda: None, self._marks[event])

    def _cuEventQuery(self, event):
        return 0 if self._marks[event] else NOT_READY

    def _cuEventSynchronize(self, event):
        self.run_until(lambda: self._marks[event])

    def _cuStreamSynchronize(self, stream):
        assert stream not in self._recording
        self.run_until(lambda: not self._streams[stream])

    def _cuStreamBeginCapture_v2(self, stream, _mode):
        self._recording[stream] = []

    def _cuStreamEndCapture(self, stream, graph):
        self._create(graph)
        self._graphs[graph.value] = self._recording.pop(stream)

    def _cuGraphInstantiate(self, made, graph, *_):
        made.value = graph
        self._created.append(made)

    def _cuGraphLaunch(self, graph, stream):
        self._streams[stream].extend(self._graphs[graph])


class Execution:
    """y = 2x, through scratch memory of its own; and with `unsized`, `positive` = the values of x above 0."""

    def __init__(self, driver, unsized):
        self.unsized, self._driver, self._has_unsized = {}, driver, unsized
        self._shape = self._scratch = None

    def set_shape(self, _name, shape):
        self._shape = tuple(shape)
        return True

    def shape(self, name):
        return self._shape if name == "y" else (-1,)

    def leave_unsized(self, name, dtype):
        self.unsized.setdefault(name, UnsizedOutput(dtype))

    def enqueue(self, addresses, stream):
        x, y, shape = addresses["x"], addresses["y"], self._shape

        def read():
            assert shape == self._shape, "the shapes changed under a frame in flight"
            self._scratch = memory(x, shape).copy()

        self._driver.queue(stream, read)
        if self._has_unsized:
            self._driver.cuStreamSynchronize(stream)
            found, output = self._scratch[self._scratch > 0], self.unsized["positive"]
            address = output._reallocate("positive", 0, found.nbytes, 1)
            output._note_shape("positive", found.shape)
            self._driver.queue(stream, lambda: np.copyto(memory(address, found.shape), found))
        self._driver.queue(stream, lambda: np.copyto(memory(y, shape), 2 * self._scratch))
        return True


def make_context(driver, largest=(4, 8), unsized=False, may_capture=True):
    modes = {"x": "input", "y": "output", **({"positive": "output"} if unsized else {})}
    ranges = {"min": [1] * len(largest), "opt": list(largest), "max": list(largest)}
    signature = Signature(
        {
            "tensors": [{"name": name, "mode": mode, "dtype": "float32"} for name, mode in modes.items()],
            "profiles": [{"name": "default", "shapes": {"x": ranges}}],
        }
    )
    stream = Stream()
    stream.may_capture = may_capture
    return Context("default", signature, Execution(driver, unsized), stream, RuntimeError, lambda _shapes: None)


def serve_job(request, _progress):
    """For a child process: `run`'s job, around the stand-ins."""
    context = make_context(Driver(pytest.MonkeyPatch()))
    return serve(
        SimpleNamespace(context=lambda _: context, infer=context.infer, _signature=context._signature), request
    )
