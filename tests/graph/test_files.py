from pathlib import Path

import numpy as np
import onnx
import pytest

from support.graphs import normal, run_file, small_cnn
from trtbuild import UsageError
from trtbuild.graph import files
from trtbuild.graph.skeleton import read_skeleton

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
