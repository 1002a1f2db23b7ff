"""The runtime on a real GPU, with TensorRT-RTX."""

import json
import os
import shutil
import subprocess
import sys
import threading
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import trtbuild
from support.graphs import normal, run_file, small_cnn, write_recipe
from trtbuild.board.base import cuda
from trtbuild.pictures import video

PROFILES = "profiles: {one: {batch: 1}, rig: {batch: [1, 4, 8]}}"


@pytest.fixture(scope="module")
def folder(gpu, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runtime")
    small_cnn(folder / "model.onnx")
    write_recipe(PROFILES, path=folder / "recipe.yaml")
    subprocess.run([sys.executable, "-m", "trtbuild", "recipe.yaml", "--cache", "cache"], cwd=folder, check=True)
    return folder


@pytest.fixture
def engine(folder, gpu):
    return trtbuild.load(folder / "artifacts/net/rtx", unlisted_gpus=[gpu.compute_capability])


@pytest.fixture
def assert_right(folder):
    def check(x, outputs):
        np.testing.assert_allclose(outputs["y"], run_file(folder / "model.onnx", x=x)["y"], atol=0.02)

    return check


def test_every_batch_size_in_any_order(engine, assert_right):
    for seed, batch in enumerate([1, 1, 1, 8, 8, 8, 3, 8, 8, 3, 3, 3, 1, 4]):
        x = normal(batch, 3, 16, 16, seed=seed)
        assert_right(x, engine.infer(x))


def test_results_are_the_callers_own_unless_asked_otherwise(engine, assert_right):
    x = normal(1, 3, 16, 16)
    kept, shared = engine.infer(x), engine.infer(x, copy=False)
    engine.infer(-x)
    assert_right(x, kept)
    assert_right(-x, shared)


def test_a_ring_of_bound_buffers_is_read_in_place_and_steady_frames_allocate_nothing(engine, assert_right, monkeypatch):
    ring = [np.zeros((1, 3, 16, 16), np.float32) for _ in range(3)]
    bindings = [engine.context("one").bind(buffer) for buffer in ring]
    for binding in bindings * 2:
        binding.infer()
    calls, call = set(), cuda.call
    monkeypatch.setattr(cuda, "call", lambda name, *arguments: (calls.add(name), call(name, *arguments))[1])
    for frame in range(9):
        ring[frame % 3][:] = normal(1, 3, 16, 16, seed=frame)
        assert_right(ring[frame % 3], bindings[frame % 3].infer())
    assert all(binding.in_place for binding in bindings)
    assert calls == {"cuCtxSetCurrent", "cuGraphLaunch", "cuStreamSynchronize"}


def test_one_buffer_can_be_bound_twice_and_outlives_either(engine, assert_right):
    x = normal(1, 3, 16, 16)
    first, second = engine.context("one").bind(x), engine.context("rig").bind(x)
    del first
    x *= 2
    assert second.in_place
    assert_right(x, second.infer())


@pytest.mark.parametrize("way", ["interface", "dlpack", "pointer", "unaligned"])
def test_gpu_memory_of_the_caller(engine, assert_right, way):
    torch = pytest.importorskip("torch")
    tensor = torch.zeros(2 * 768 + 1, device="cuda")[1 if way == "unaligned" else 0 :][: 2 * 768].view(2, 3, 16, 16)

    class OnlyDlpack:
        __dlpack__, __dlpack_device__ = staticmethod(tensor.__dlpack__), staticmethod(tensor.__dlpack_device__)

    given = {"dlpack": OnlyDlpack(), "pointer": trtbuild.DeviceArray(tensor.data_ptr(), (2, 3, 16, 16), "float32")}
    for seed in range(4):
        x = normal(2, 3, 16, 16, seed=seed)
        tensor.copy_(torch.from_numpy(x), non_blocking=True)
        assert_right(x, engine.infer(given.get(way, tensor)))
    with pytest.raises(trtbuild.UsageError, match="not contiguous"):
        engine.infer(tensor.transpose(2, 3))


def test_threads_give_the_single_threaded_answers(engine):
    work = [("one", 1), ("rig", 4), ("rig", 8)]
    inputs = [[normal(batch, 3, 16, 16, seed=seed) for seed in range(5)] for _, batch in work]
    expected = [[engine.context(name).infer(x)["y"] for x in xs] for (name, _), xs in zip(work, inputs, strict=True)]
    wrong, contexts = [None] * 3, [None] * 3

    def serve(index):
        context = contexts[index] = engine.context(work[index][0])
        answers = [context.infer(inputs[index][n % 5])["y"] for n in range(500)]
        wrong[index] = sum(not np.array_equal(y, expected[index][n % 5]) for n, y in enumerate(answers))

    threads = [threading.Thread(target=serve, args=[index]) for index in range(3)]
    for action in ("start", "join"):
        for thread in threads:
            getattr(thread, action)()
    assert wrong == [0, 0, 0]
    assert len({id(context) for context in [*contexts, engine.context("rig")]}) == 4


@pytest.mark.parametrize("contexts", [1, 2])
def test_frames_in_flight_equal_single_calls(engine, contexts):
    frames = [normal(batch, 3, 16, 16, seed=seed) for seed, batch in enumerate([4] * 30 + [8, 1, 8] + [3] * 20)]
    expected = [engine.context("rig").infer(x)["y"] for x in frames]
    queue = engine.queue("rig", contexts=contexts)
    for given in (frames, [queue.bind(x) for x in frames]):
        for outputs, y in zip(queue.map(given * 5, copy=False), expected * 5, strict=True):
            np.testing.assert_array_equal(outputs["y"], y)


def test_a_queue_takes_and_gives_gpu_memory(engine, assert_right):
    torch = pytest.importorskip("torch")
    frames, tensor = [normal(1, 3, 16, 16, seed=seed) for seed in range(20)], torch.zeros(1, 3, 16, 16, device="cuda")
    results = engine.queue("one", on_gpu=True).map(tensor.copy_(torch.from_numpy(x)) for x in frames)
    kept = [torch.as_tensor(outputs["y"], device="cuda").clone() for outputs in results]
    for x, y in zip(frames, kept, strict=True):
        assert_right(x, {"y": y.cpu().numpy()})


def test_one_thread_submits_while_another_collects(engine, assert_right):
    queue, frames = engine.queue("one"), [normal(1, 3, 16, 16, seed=seed) for seed in range(50)]
    camera = threading.Thread(target=lambda: [queue.submit(x, timeout=60) for x in frames])
    camera.start()
    results = [queue.collect(timeout=60) for _ in frames]
    camera.join()
    for x, outputs in zip(frames, results, strict=True):
        assert_right(x, outputs)
    assert not queue.ready


def test_a_damaged_kernel_cache_is_ignored_and_replaced(folder, gpu, assert_right, tmp_path):
    x = normal(1, 3, 16, 16)
    for _ in range(2):
        assert_right(x, trtbuild.load(folder / "artifacts/net/rtx", unlisted_gpus=[gpu.compute_capability]).infer(x))
        (kept,) = (tmp_path / "cache/kernels").iterdir()
        assert kept.stat().st_size > 1000
        kept.write_bytes(os.urandom(1000))


def test_a_changed_weight_is_refused_before_tensorrt_sees_it(folder, gpu):
    shutil.copytree(folder / "artifacts/net/rtx", "bundle")
    with open("bundle/model.engine", "r+b") as file:
        file.seek(-5000, os.SEEK_END)
        file.write(b"damage")
    with pytest.raises(trtbuild.Error, match="bytes changed after the build"):
        trtbuild.load("bundle", unlisted_gpus=[gpu.compute_capability])


def test_bench_reports_every_profile(folder, cli):
    result = json.loads(cli("bench", folder / "artifacts/net/rtx", "--count", 50, "--json").stdout)
    assert [(found["profile"], found["shapes"]["x"][0]) for found in result["profiles"]] == [("one", 1), ("rig", 4)]
    for found in result["profiles"]:
        assert found["ms"]["count"] == 50
        assert 0 < found["ms"]["min"] <= found["ms"]["p50"] <= found["ms"]["p99"] <= found["ms"]["max"]
        assert sum(found["shares"].values()) == pytest.approx(1, abs=0.01)
        assert found["sustained"]["ms"] > 0 and found["sustained"]["samples_per_second"] > 0
        assert found["cuda_graph"] and found["slowest_layers"]


def test_run_on_a_video_gives_each_frames_own_answer(folder, cli, assert_right):
    pytest.importorskip("av")
    with video.writing(Path("clip.mp4"), Fraction(10)) as add:
        for level in range(12):
            add(Image.new("RGB", (16, 16), (20 * level, 100, 0)))
    cli("run", folder / "artifacts/net/rtx", "clip.mp4")
    for number, frame in enumerate(video.read(Path("clip.mp4"))):
        x = np.asarray(frame, np.float32).transpose(2, 0, 1)[None] / 255
        assert_right(x, {"y": np.load("clip.outputs.npz")[f"{number}/y"]})
    assert len(np.load("clip.outputs.npz")) == 12


def test_run_on_arrays(folder, cli, assert_right):
    np.save("batch.npy", normal(5, 3, 16, 16))
    cli("run", folder / "artifacts/net/rtx", "batch.npy")
    assert_right(np.load("batch.npy"), np.load("batch.outputs.npz"))
