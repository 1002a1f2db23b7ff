"""INT8 with standard TensorRT on a GPU."""

import json

import numpy as np

from support.gpu_board import ALL_PASS, board  # noqa: F401
from support.graphs import manifest_of, normal, write_recipe
from support.quantized import weights
from support.small_models import statuses

TEXT = """net (float[4,16,32,32] x) => (float[4,16,30,30] y) {
    a = Conv(x, w1)  s = Sigmoid(a)  b = Mul(a, s)  y = Conv<group=16>(b, w2) }"""


def test_an_equalisation_after_silu_builds_and_tuning_weighs_it_against_fp16(cli, board):  # noqa: F811
    gains = np.geomspace(1, 30, 16, dtype=np.float32)[:, None, None, None]
    weights(TEXT, w1=normal(16, 16, 1, 1) * gains, w2=normal(16, 1, 3, 3) / gains)
    np.save("samples.npy", normal(16, 16, 32, 32))
    settings = "precision: int8\ncalibration: samples.npy\nchecks: {samples: samples.npy}\ntune: {seconds: 1}\n"
    recipe = write_recipe(f"{settings}targets: [{json.dumps(board)}]")
    cli(recipe)
    content = manifest_of(target="board")
    assert content["model"]["quantization"]["share"] == 1
    assert any(row["equalized"] for row in content["model"]["quantization"]["sensitivity"])
    assert ALL_PASS.items() <= statuses(content["checks"]).items()
    cli(recipe, "--tune")
    content = manifest_of(target="board")
    print(content["tuning"])
    fp16, int8 = content["tuning"]["candidates"][:2]
    assert [(row["name"], row["outcome"]) for row in (fp16, int8)] == [("fp16", "timed"), ("int8", "timed")]
    assert content["engine"]["precision"] == "fp16" or sum(int8["ms"].values()) < sum(fp16["ms"].values())
