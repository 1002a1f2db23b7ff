"""A small network with what a DLA finds awkward, and recipes that send it to one."""

from pathlib import Path

import numpy as np

from support.graphs import normal, write_model
from support.small_models import write_recipe
from trtbuild.board.formats.kit_index import read_index

ORIN = "jetson-agx-orin-5.1.2"
KIT = f"artifacts/small/{ORIN}-kit"


def silu_net():
    """Wide enough for INT8 to pay. Nothing is quantized between `b` and `d`."""
    text = """net (float[N,32,32,32] x) => (float[N,64,32,32] y) {
        a = Conv<pads=[1,1,1,1]>(x, w1)
        r = Relu(a)
        b = Conv<pads=[1,1,1,1]>(r, w2)
        c = Sigmoid(b)
        d = Mul(b, c)
        y = Conv<pads=[1,1,1,1]>(d, w3)
    }"""
    write_model(text, w1=normal(64, 32, 3, 3) / 17, w2=normal(64, 64, 3, 3) / 17, w3=normal(64, 64, 3, 3, seed=1) / 24)
    Path("samples").mkdir()
    for index in range(4):
        np.save(f"samples/{index}.npy", normal(1, 32, 32, 32, seed=index))
    return {"precision": "int8", "calibration": "samples", "checks": {"samples": "samples"}}


def dla_recipe(target=ORIN, options=(), **keys):
    entry = {"target": target, "without_board": "kit", "options": {"dla_core": 0, **dict(options)}}
    return write_recipe(targets=[entry], **{"precision": "fp16", **keys})


def request_of(kit=KIT):
    return read_index(kit)["order"]
