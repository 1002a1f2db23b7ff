import tracemalloc
from pathlib import Path

import numpy as np
import onnx
import onnx_graphsurgeon as gs
import pytest

from support.graphs import graph_of, normal, run_file, small_cnn
from trtbuild import UsageError
from trtbuild.graph import constants, files
from trtbuild.graph.ops import Ops, new_graph
from trtbuild.graph.skeleton import read_skeleton
from trtbuild.passes.lift_constants import lift_constants

X = normal(2, 3, 16, 16)


def external():
    onnx.save(onnx.load(small_cnn()), "split.onnx", save_as_external_data=True, location="w.bin", size_threshold=0)
    return Path("split.onnx")


def test_a_skeleton_holds_no_large_weight():
    assert read_skeleton(small_cnn()).ByteSize() < 4000 < 170_000 < Path("model.onnx").stat().st_size


@pytest.mark.parametrize("source", [small_cnn, external])
@pytest.mark.parametrize("one_file", [False, True])
def test_loading_and_saving_changes_no_answer(source, one_file):
    files.save(files.load(source()), Path("copy.onnx"), one_file=one_file)
    onnx.checker.check_model("copy.onnx", full_check=True)
    assert Path("copy.onnx.data").exists() != one_file
    assert np.array_equal(run_file("copy.onnx", x=X)["y"], run_file("model.onnx", x=X)["y"])


def test_a_model_that_is_cut_anywhere_is_refused():
    whole = small_cnn().read_bytes()
    for size in [*range(0, 400, 7), *range(400, len(whole), 9001), len(whole) - 1, len(whole) - 6]:
        Path("cut.onnx").write_bytes(whole[:size])
        with pytest.raises(UsageError, match="cut short"):
            files.load(Path("cut.onnx"))


def test_external_data_must_be_whole_and_beside_the_model():
    path = external()
    Path("w.bin").write_bytes(Path("w.bin").read_bytes()[:-4])
    with pytest.raises(UsageError, match=r"w\.bin is cut short"):
        files.load(path)
    Path("w.bin").unlink()
    with pytest.raises(UsageError, match="missing"):
        files.load(path)
    path.write_bytes(path.read_bytes().replace(b"w.bin", b"../wb"))
    with pytest.raises(UsageError, match="outside its own folder"):
        files.load(path)


def test_one_file_is_written_a_weight_at_a_time_and_loses_nothing():
    weights = [constants.deferred(f"w{n}", [1 << 18], np.float32, lambda n=n: normal(1 << 18) + n) for n in range(16)]
    graph = new_graph("sum")
    graph.inputs, ops = [gs.Variable("x", np.dtype(np.float32), [1 << 18])], Ops(graph)
    ops.output(ops("Sum", *graph.inputs, *weights), "y", np.float32, [1 << 18])
    tracemalloc.start()
    files.save(graph, Path("one.onnx"), one_file=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    model = onnx.load("one.onnx")
    assert peak < 6 << 20 and model.graph.name == "sum" and model.opset_import[0].version == graph.opset
    assert [round(float(onnx.numpy_helper.to_array(w).mean())) for w in model.graph.initializer] == [*range(16)]


@pytest.mark.parametrize("size", [1, 2048])
def test_a_copy_is_saved_whole_though_its_branches_share_a_constant(size):
    text = f"""net (float[{size}] x, bool c) => (float[{size}] y) {{
        k = Identity(w)
        s = Mul(x, k)
        y = If(c) <then_branch = t () => (float[{size}] a) {{ a = Add(s, k) }},
                   else_branch = e () => (float[{size}] b) {{ b = Sub(s, k) }}> }}"""
    graph, x = graph_of(text, w=(w := normal(size))), normal(size, seed=1)
    lift_constants(graph)
    files.save(graph.copy(), Path("copy.onnx"))
    np.testing.assert_allclose(run_file("copy.onnx", x=x, c=np.array(True))["y"], x * w + w, atol=1e-6)
