"""The order of a queue's work, against a stand-in driver. test_on_gpu.py and test_on_board.py use real ones."""

import contextlib
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support.stand_in_gpu import Driver, make_context, memory
from trtbuild import DeviceArray, UsageError
from trtbuild.board.runtime import staging
from trtbuild.board.runtime.queue import Queue


@pytest.fixture(params=range(3))
def driver(request, monkeypatch):
    with contextlib.closing(Driver(monkeypatch, request.param)) as driver:
        yield driver


def frames(count=20, batches=(4,)):
    random = np.random.default_rng(0)
    return [random.normal(size=(batches[n % len(batches)], 8)).astype(np.float32) for n in range(count)]


def assert_doubled(results, given):
    for outputs, x in zip(results, given, strict=True):
        assert_array_equal(outputs["y"], 2 * x)


@pytest.mark.parametrize(("depth", "contexts"), [(1, 1), (3, 1), (3, 2), (4, 2), (3, 3)])
@pytest.mark.parametrize("may_capture", [True, False], ids=["graphs", "as on a DLA"])
def test_results_come_in_order_while_shapes_change(driver, depth, contexts, may_capture):
    queue = Queue([make_context(driver, may_capture=may_capture) for _ in range(contexts)], depth)
    given = frames(60, [4] * 14 + [1, 2, 1] + [3] * 9)
    assert_doubled(list(queue.map(given)), given)
    assert ("cuGraphLaunch" in driver.calls) == may_capture


def test_outputs_whose_size_depends_on_the_data(driver):
    given = [np.full((4, 8), -1, np.float32), *frames()]
    for outputs, x in zip(Queue([make_context(driver, unsized=True)]).map(given, copy=False), given, strict=True):
        assert_array_equal(outputs["positive"], x[x > 0])
        assert_array_equal(outputs["y"], 2 * x)


@pytest.mark.parametrize("can_pin", [True, False])
def test_a_ring_as_long_as_the_queue_is_enough(driver, can_pin):
    driver.can_pin = can_pin
    queue, given = Queue([make_context(driver)]), frames()
    buffers = [np.zeros((4, 8), np.float32) for _ in range(queue.depth)]
    ring = [queue.bind(buffer) for buffer in buffers]

    def camera():
        for n, x in enumerate(given):
            buffers[n % len(ring)][:] = x
            yield ring[n % len(ring)]

    assert_doubled(queue.map(camera()), given)
    assert ring[0].in_place == can_pin


def test_an_array_that_is_not_bound_may_change_as_soon_as_it_is_submitted(driver):
    buffer, given = np.zeros((4, 8), np.float32), frames()
    assert_doubled(Queue([make_context(driver)]).map((np.copyto(buffer, x), buffer)[1] for x in given), given)


def test_a_steady_frame_neither_allocates_nor_waits_to_be_submitted(driver):
    queue = Queue([make_context(driver)])
    list(queue.map(frames()))
    driver.calls.clear()
    for x in frames(3):
        queue.submit(x)
    assert set(driver.calls) == {
        "cuCtxSetCurrent", "cuMemcpyAsync", "cuEventRecord", "cuStreamWaitEvent", "cuGraphLaunch",
    }  # fmt: skip
    assert queue.full and len(queue) == 3 and not queue.ready
    driver.run_until(lambda: queue.ready)
    assert_doubled([queue.collect()], frames(1))


@pytest.mark.parametrize("contexts", [1, 2, 3])
def test_results_that_are_not_copied_last_until_the_next_collect(driver, contexts):
    queue, given = Queue([make_context(driver) for _ in range(contexts)]), frames()
    for x in given[:3]:
        queue.submit(x)
    for x, later in zip(given, given[3:], strict=False):
        outputs = queue.collect(copy=False)
        queue.submit(later)
        driver.cuStreamSynchronize(queue._downloads.number)
        assert_array_equal(outputs["y"], 2 * x)


def test_results_stay_on_the_gpu_and_feed_another_queue(driver):
    first, second, given = Queue([make_context(driver)], 1, on_gpu=True), Queue([make_context(driver)], 6), frames(40)
    assert_doubled(second.map(outputs["y"] for outputs in first.map(given)), [2 * x for x in given])
    (outputs,) = first.map(given[:1])
    told = outputs["y"].__cuda_array_interface__
    assert_array_equal(memory(told["data"][0], told["shape"], told["typestr"]), 2 * given[0])


def test_gpu_memory_is_read_in_the_order_of_its_stream(driver):
    buffer, given, stream = np.zeros((4, 8), np.float32), frames(), 5

    def decoder():
        for x in given:
            driver.queue(stream, lambda x=x: np.copyto(buffer, x))
            yield DeviceArray(buffer.ctypes.data, (4, 8), "float32", stream)

    assert_doubled(Queue([make_context(driver)]).map(decoder()), given)


def test_one_thread_submits_while_another_collects(driver):
    queue, given = Queue([make_context(driver)]), frames(200)
    camera = threading.Thread(target=lambda: [queue.submit(x, timeout=60) for x in given])
    camera.start()
    results = [queue.collect(timeout=60) for _ in given]
    camera.join()
    assert_doubled(results, given)


def test_a_mistake_is_named_and_loses_no_frame(driver):
    queue, given = Queue([make_context(driver)], 2), frames(2)
    with pytest.raises(UsageError, match="no frame is in flight"):
        queue.collect()
    queue.submit(given[0])
    for wrong, message in [(np.zeros((5, 8), np.float32), "does not take"), (np.zeros((4, 8)), "must be float32")]:
        with pytest.raises(UsageError, match=message):
            queue.submit(wrong)
    queue.submit(given[1])
    with pytest.raises(UsageError, match="the queue is full"):
        queue.submit(given[0], timeout=0.01)
    with pytest.raises(UsageError, match="in flight already"):
        next(queue.map(given))
    assert_doubled([queue.collect(), queue.collect()], given)


def test_leaving_early_leaves_nothing_running(driver):
    queue = Queue([make_context(driver)])
    for _ in queue.map(frames()):
        break
    assert not len(queue)
    queue.submit(frames()[0])
    del queue
    assert not any(driver._streams.values())


@pytest.mark.parametrize("view", [np.s_[:], np.s_[:, :, ::-1], np.s_[:1, 3:, 1:]], ids=["whole", "flipped", "cut"])
def test_a_large_array_goes_up_in_pieces(driver, monkeypatch, view):
    monkeypatch.setattr(staging, "PIECE_BYTES", 1000)
    monkeypatch.setattr(staging, "THREADS", 3)
    given = [x[view] for x in np.random.default_rng(0).random((6, 3, 37, 41), np.float32)]
    context = make_context(driver, (3, 37, 41))
    assert_doubled([context.infer(x) for x in given], given)
    assert driver.calls.count("cuMemcpyAsync") > 3 * len(given)
    assert_doubled(Queue([context]).map(given), given)
