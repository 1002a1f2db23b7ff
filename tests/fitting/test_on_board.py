"""What only standard TensorRT has, on a real GPU: outputs sized by the data, and NVIDIA's own NMS plugin."""

import json

import numpy as np
import pytest

from support.gpu_board import board  # noqa: F401
from support.graphs import manifest_of, write_model, write_recipe

NON_ZERO = """net (float[1,64] x) => (int64[2,K] y, float[1,64] r) {
    g = Greater(x, half)
    y = NonZero(g)
    r = Relu(x)
}"""
NMS = """net (float[2,100,4] b, float[2,100,3] s) => (int32[2,1] n, float[2,20,4] x, float[2,20] p, int32[2,20] c) {
    n, x, p, c = EfficientNMS_TRT<box_coding=1, iou_threshold=0.3, max_output_boxes=20, score_threshold=0.9>(b, s)
}"""


@pytest.mark.parametrize("text", [NON_ZERO, NMS], ids=["NonZero", "EfficientNMS_TRT"])
def test_the_engine_gives_the_references_answers(cli, board, text):  # noqa: F811
    write_model(text, half=np.float32(0.5))
    cli(write_recipe(f"checks: {{skip: [batch-invariance]}}\ntargets: [{json.dumps(board)}]"))
    checks = {check["id"]: check["status"] for check in manifest_of(target="board")["checks"]}
    assert [checks[name] for name in ("gpu-run", "gpu-outputs", "gpu-parity")] == ["pass"] * 3
