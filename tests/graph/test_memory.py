"""A small file that asks for more memory than the machine has is refused. The machine here has 2 GiB."""

import resource
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.helper import make_node

from trtbuild import UsageError
from trtbuild.board.base import limits
from trtbuild.board.base.errors import as_error
from trtbuild.graph import files
from trtbuild.graph.session import Session
from trtbuild.graph.types import describe
from trtbuild.passes.fold_constants import fold_constants

HUGE = [25_000, 1000, 1000]
ONE = np.ones((1, 1, 1), np.float32)
FEED = {"x": np.ones(1, np.float32)}


@pytest.fixture(autouse=True)
def machine(monkeypatch):
    Path("limit").write_text(str(2 << 30))
    monkeypatch.setattr(limits, "_CONTAINER_LIMITS", ["limit"])


def save(nodes, constants, tensors=(), sparse=()):
    """Adds the largest value of the tensor `big` to its input."""
    nodes = [*nodes, make_node("ReduceMax", ["big"], ["most"], keepdims=0), make_node("Add", ["x", "most"], ["y"])]
    tensors = [*tensors, *(numpy_helper.from_array(np.array(value), name) for name, value in constants.items())]
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1]) for name in "xy")
    graph = helper.make_graph(nodes, "g", [x], [y], tensors, sparse_initializer=sparse)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    Path("model.onnx").write_bytes(model.SerializeToString())
    return Path("model.onnx")


@pytest.mark.parametrize("stored", [0, 16, 8192])
@pytest.mark.parametrize("is_node", [False, True])
def test_a_tensor_that_claims_more_than_it_holds(stored, is_node):
    tensor = onnx.TensorProto(name="big", data_type=onnx.TensorProto.FLOAT, dims=HUGE, raw_data=bytes(stored))
    path = save([make_node("Constant", [], ["big"], value=tensor)], {}) if is_node else save([], {}, [tensor])
    for read in (describe, files.load):
        with pytest.raises(UsageError, match=r"'big' claims the shape \[25000, 1000, 1000\]"):
            read(path)


def test_a_sparse_tensor_counts_at_its_dense_size():
    values = numpy_helper.from_array(np.ones(1, np.float32), "big")
    path = save([], {}, sparse=[helper.make_sparse_tensor(values, numpy_helper.from_array(np.array([0])), HUGE)])
    with pytest.raises(UsageError, match=r"the sparse tensor 'big' .* takes 93\.1 GiB"):
        describe(path)


GROWING = {
    "Expand": [make_node("Expand", ["one", "shape"], ["big"])],
    "ConstantOfShape": [make_node("ConstantOfShape", ["shape"], ["big"])],
    "Tile": [make_node("Tile", ["one", "shape"], ["big"])],
    "Resize": [make_node("Resize", ["one", "", "", "shape"], ["big"])],
    "Range": [
        make_node("Range", ["zero", "count", "step"], ["whole"]),
        make_node("Add", ["whole", "step"], ["shifted"]),
        make_node("Cast", ["shifted"], ["big"], to=onnx.TensorProto.FLOAT),
    ],
    "a computed shape": [make_node("Abs", ["shape"], ["size"]), make_node("Expand", ["one", "size"], ["big"])],
}


def growing(kind, shape):
    return save(GROWING[kind], {"one": ONE, "shape": shape, "zero": 0, "count": np.prod(shape), "step": 1})


@pytest.mark.parametrize("kind", GROWING)
@pytest.mark.parametrize("shape", [HUGE, [1000, 1000, 1000]], ids=["100 GB", "4 GB"])
def test_a_tensor_too_large_to_compute_is_not_folded_and_not_run(kind, shape):
    before = resource.getrlimit(resource.RLIMIT_AS)
    graph = files.load(growing(kind, shape))
    fold_constants(graph)
    assert "ReduceMax" in [node.op for node in graph.nodes]
    with pytest.raises(UsageError, match=r"(?s)needs too much memory.*2\.0 GiB"):
        Session(graph).run(FEED)
    assert resource.getrlimit(resource.RLIMIT_AS) == before


@pytest.mark.parametrize("kind", GROWING)
def test_the_same_at_a_sound_size_is_folded(kind):
    graph = files.load(growing(kind, [2, 3, 4]))
    fold_constants(graph)
    assert [node.op for node in graph.nodes] == ["Add"]


def test_a_tensor_of_a_quarter_of_the_memory_runs():
    assert Session(files.load(growing("Expand", [128, 1024, 1024]))).run(FEED)["y"] == 2


def test_the_refusal_names_the_tensor_and_its_size():
    with pytest.raises(UsageError, match=r"the tensor 'big' is \[25000, 1000, 1000\], which takes 93\.1 GiB"):
        Session(files.load(growing("Expand", HUGE))).run(FEED)


def test_running_out_of_memory_elsewhere_is_no_fault_of_ours():
    assert as_error(MemoryError("Unable to allocate 186 GiB")).message == "there is not enough memory"
