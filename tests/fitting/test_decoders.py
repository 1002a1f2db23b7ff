"""TensorRT 8.5's builder crashes on the reduction that ends a kernel before NMS, so only TensorRT-RTX gets it."""

import numpy as np
import onnx
import pytest

from support import lidar_models, tiny_heads
from support.fitting import fit, fitted
from support.graphs import normal
from support.small_models import write_recipe

STEPS = np.arange(8, dtype="f4").reshape(1, 1, 1, 8)
TEXT = """net (float[N,4,5] x) => (float[N,4,?] y) {{
    u = Unsqueeze(x, new)  s = Sub(u, steps)  m = ReduceMax<axes=[{axis}], keepdims=0>(s)  y = Neg(m) }}"""


def has_the_reduction(path):
    graph = onnx.load(path).graph
    steps = {each.name for each in graph.initializer if list(each.dims) == list(STEPS.shape)}
    return any(node.op_type == "Sub" and node.input[1] in steps for node in graph.node)


@pytest.mark.parametrize("head", ["yolox", "yolov8-obb", "pointpillars"])
def test_only_tensorrt_rtx_gets_it(cli, head):
    keys = (tiny_heads if head in tiny_heads.HEADS else lidar_models).keys_for(head)
    targets = [{"target": name, "without_board": "kit"} for name in ("rtx", "jetson-agx-orin-5.1.2", "jetson-agx-orin")]
    done = cli(write_recipe(**keys, precision="fp16", targets=targets), env={"BUILD_ENGINE_PYTHON": "/bin/false"})
    assert "cannot load" not in done.stderr
    for name in (entry["target"] for entry in targets):
        assert has_the_reduction(f"artifacts/small/{name}-kit/model/model.onnx") == (name == "rtx")
    cli("onnx", "recipe.yaml", "-o", "out.onnx")
    assert not has_the_reduction("out.onnx")


def test_the_answers_stay():
    nodes = fitted("8.5", TEXT.format(axis=3), {"x": normal(2, 4, 5)}, new=[3], steps=STEPS)
    assert list(nodes) == ["Neg"]


@pytest.mark.parametrize(("axis", "steps"), [(2, STEPS), (3, STEPS - 1)])
def test_a_reduction_that_changes_values_stays(axis, steps):
    assert not fit("8.5", TEXT.format(axis=axis), new=[3], steps=steps)[0].rewrites
