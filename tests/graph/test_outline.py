from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest

from support.graphs import small_cnn, write_model
from trtbuild.graph.outline import outline
from trtbuild.graph.types import describe


@pytest.mark.parametrize("kind", ["float", "uint8", "int8", "int32", "int64", "bool", "float16", "double"])
@pytest.mark.parametrize("shape", ["", "[]", "[N,?,0,300]", "[-1,3]"])
def test_it_agrees_with_onnx(kind, shape):
    path = write_model(
        f"net ({kind}{shape} x, float[2000] w) => ({kind}{shape} y) {{ y = Identity(x) }}", w=np.zeros(2000, "f4")
    )
    assert outline(path) == replace(describe(path), operators=["Identity"], opset=13)


def test_what_is_unusual_or_damaged_is_left_to_onnx():
    whole = small_cnn().read_bytes()
    onnx.save(onnx.load("model.onnx"), "split.onnx", save_as_external_data=True)
    assert outline(Path("split.onnx")) is None
    assert outline(write_model("net (seq(float[2]) x) => (seq(float[2]) y) { y = Identity(x) }")) is None
    for size in [*range(0, 400, 7), len(whole) - 6, len(whole) - 1]:
        Path("cut.onnx").write_bytes(whole[:size])
        assert outline(Path("cut.onnx")) is None
