"""A file is one sample unless its first axis is shown to be a batch."""

import os

import numpy as np
import pytest

from support.graphs import normal, run_file, write_model

POOLED = "net (float[P,16] x) => (float[1,16] y) { h = MatMul(x, w)\n y = ReduceMax<axes=[0]>(h) }"
PER_POINT = "net (float[P,16] x) => (float[P,16] y) { h = MatMul(x, w)\n m = ReduceMax<axes=[0]>(h)\n y = Sub(h, m) }"
ROWS = "net (float[P,16] x) => (float[P,16] y) { y = MatMul(x, w) }"
BY_SHAPES = "profiles: {p: {shapes: {x: {min: [1, 16], opt: [50, 16], max: [80, 16]}}}}\n"
BY_BATCH = "profiles: {p: {batch: [1, 50, 80]}}\n"
SWEEPS = "checks: {samples: sweeps, skip: batch-invariance}\n"


@pytest.fixture(autouse=True)
def sweeps():
    os.mkdir("sweeps")
    for index, count in enumerate((50, 40, 60, 50)):
        np.save(f"sweeps/{index}.npy", normal(count, 16, seed=index))


@pytest.mark.parametrize(
    ("model", "profile", "samples"),
    [
        (POOLED, BY_SHAPES, 4),
        (POOLED, BY_BATCH, 4),
        (PER_POINT, BY_SHAPES, 4),
        (PER_POINT.replace("P,", "50,"), "", 2),
        (ROWS, BY_SHAPES, 200),
    ],
    ids=["pooled", "called a batch", "a row for each point", "of fixed size", "a real batch"],
)
def test_what_counts_as_a_sample(checked, model, profile, samples):
    write_model(model, w=normal(16, 16))
    for index in () if profile else (1, 2):
        os.remove(f"sweeps/{index}.npy")
    found = checked(f"precision: fp16\n{profile}{SWEEPS}")
    assert found["parity"].detail.startswith(f"{samples} samples")
    assert found.prepared.setup.network.description.get("has_batch", True) == (model == ROWS)


def test_int8_is_calibrated_and_judged_on_whole_sweeps(checked):
    """A sum over one point has a range that a whole sweep overflows many times."""
    text = """net (float[P,16] x) => (float[1,64] y) {
        h = MatMul(x, w)\n r = Relu(h)\n s = ReduceSum(r, first)\n y = MatMul(s, v)
    }"""
    write_model(text, w=normal(16, 64), v=normal(64, 64), first=[0])
    found = checked(f"precision: int8\ncalibration: sweeps\n{BY_SHAPES}{SWEEPS}")
    sweep = np.load("sweeps/0.npy")
    expected, actual = (run_file(path, x=sweep)["y"] for path in ("model.onnx", found.model))
    assert found.prepared.decisions["quantized_nodes"]
    assert np.linalg.norm(actual - expected) < 0.05 * np.linalg.norm(expected)


def test_a_model_that_mixes_rows_still_has_to_say_so(refused):
    write_model(PER_POINT, w=normal(16, 16))
    assert "its first axis counts something else" in refused(BY_SHAPES + "checks: {samples: sweeps}").fix
