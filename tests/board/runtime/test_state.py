"""A stream's state, on a stand-in driver that runs queued work in any order that streams and events allow."""

import numpy as np
import pytest

from support.stand_in_gpu import Driver, memory
from trtbuild.board.runtime.signature import Signature
from trtbuild.board.runtime.state import StateContext, StateStream, StateTensor
from trtbuild.board.runtime.stream import Stream

SHAPE = (1, 8)
FRAMES = [np.full(SHAPE, number, np.float32) for number in range(1, 13)]
TOTALS = np.cumsum(range(1, 13)).tolist()


class Summing:
    """`total` and `sum_next` are each `x` plus `sum`."""

    def __init__(self, driver):
        self.unsized = {}
        self.state_addresses = set()
        self._driver = driver

    def set_shape(self, _name, _shape):
        return True

    def shape(self, _name):
        return SHAPE

    def enqueue(self, addresses, stream):
        views = {name: memory(address, SHAPE) for name, address in addresses.items()}
        self.state_addresses |= {addresses["sum"], addresses["sum_next"]}
        for output in ("sum_next", "total"):
            self._driver.queue(stream, lambda y=views[output]: np.copyto(y, views["x"] + views["sum"]))
        return True


@pytest.fixture(params=range(4))
def driver(request, monkeypatch):
    made = Driver(monkeypatch, request.param)
    yield made
    made.close()


def open_stream(driver, may_capture=True):
    tensors = [{"name": name, "mode": mode, "dtype": "float32"} for name, mode in (("x", "input"), ("total", "output"))]
    shapes = {"x": dict.fromkeys(("min", "opt", "max"), SHAPE)}
    signature = Signature({"tensors": tensors, "profiles": [{"name": "default", "shapes": shapes}]})
    stream = Stream()
    stream.may_capture = may_capture
    state = [StateTensor("sum", "sum_next", SHAPE, "float32")]
    return StateStream(StateContext(state, "default", signature, Summing(driver), stream, RuntimeError, len))


def total(outputs):
    return outputs["total"][0, 0]


@pytest.mark.parametrize("may_capture", [True, False])
def test_two_streams_do_not_mix_and_reset_starts_anew(driver, may_capture):
    first = open_stream(driver, may_capture)
    second = open_stream(driver, may_capture)
    for count in (5, 12):
        found = [(total(first.infer(x)), total(second.infer(-x))) for x in FRAMES[:count]]
        assert found == [(value, -value) for value in TOTALS[:count]]
        first.reset()
        second.reset()


def test_frames_in_flight_keep_their_order_around_a_reset_and_a_direct_step(driver):
    stream = open_stream(driver)
    assert [total(outputs) for outputs in stream.map(FRAMES)] == TOTALS
    stream.submit(FRAMES[0])
    stream.reset()
    stream.submit(FRAMES[1])
    assert total(stream.infer(FRAMES[2])) == 5
    stream.submit(FRAMES[3])
    assert [total(stream.collect()) for _ in range(3)] == [TOTALS[-1] + 1, 2, 9]


def test_a_steady_step_is_one_graph_and_the_state_is_never_copied(driver, monkeypatch):
    copied = set()
    copy = Stream.copy
    monkeypatch.setattr(Stream, "copy", lambda self, *what: (copied.update(what[:2]), copy(self, *what)))
    stream = open_stream(driver)
    binding = stream.bind(FRAMES[0].copy())
    assert [total(binding.infer()) for _ in range(3)] == [1, 2, 3]
    driver.calls.clear()
    assert [total(binding.infer()) for _ in range(2)] == [4, 5]
    assert [call for call in driver.calls if "Ctx" not in call] == ["cuGraphLaunch", "cuStreamSynchronize"] * 2
    addresses = stream._context._execution.state_addresses
    assert len(addresses) == 2 and not addresses & copied
