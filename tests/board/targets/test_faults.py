"""Reported faults of TensorRT releases: whom they concern, how they are avoided, and where they are named."""

import json
import re
from pathlib import Path

import numpy as np
import onnx
import pytest

from support.fitting import fitted
from support.graphs import normal, write_recipe
from support.quantized import quantized, scheme_of, weights
from trtbuild.board.builders import Request, trtexec
from trtbuild.board.job.gpu_checks.judge import judge
from trtbuild.board.job.gpu_checks.references import Case, References
from trtbuild.board.targets.faults import Build
from trtbuild.board.targets.lookup import resolve
from trtbuild.board.targets.machine import Machine
from trtbuild.graph import files


@pytest.mark.parametrize(
    ("preset", "precision", "reports"),
    [
        ("jetson-thor-7.0", "fp16", "22873 4820 4813"),
        ("jetson-thor-7.1", "fp32", "22873 4813"),
        ("jetson-agx-orin", "int8", "4813 4832"),
        ("jetson-agx-orin", "fp16", "4813"),
        ("jetson-thor", "int8", "4813"),
        ("jetson-agx-orin-6.2", "int8", ""),
        ("h100", "fp16", ""),
    ],
)
def test_the_faults_of_a_preset(preset, precision, reports):
    target = resolve(preset)
    build = Build(target.flavor, target.tensorrt, target.compute_capabilities, precision)
    assert [fault.report.rpartition("/")[2] for fault in build.faults] == reports.split()


@pytest.mark.parametrize(
    ("preset", "scales", "flags"),
    [("jetson-agx-orin", np.float32, {"--fp16", "--int8"}), ("jetson-thor", np.float16, {"--stronglyTyped"})],
)
def test_int8_on_an_orin_with_10_16_is_weakly_typed_with_fp32_scales(cli, preset, scales, flags):
    text = "net (float[N,16,8,8] x) => (float[N,16,8,8] y) { a = Conv(x, w1)  b = Relu(a)  y = Conv(b, w2) }"
    weights(text, w1=(16, 16, 1, 1), w2=(16, 16, 1, 1))
    files.save(quantized(scheme_of()), Path("given.onnx"), one_file=True)
    more = f"precision: int8\ntargets: [{{target: {preset}, without_board: kit}}]"
    cli(write_recipe(more, "{kind: onnx, model: given.onnx}"))
    (kit,) = Path("artifacts/net").glob("*-kit")
    order = json.loads((kit / "kit.json").read_text())["order"]
    graph = onnx.load(kit / order["onnx"]).graph
    types = {x.name: onnx.helper.tensor_dtype_to_np_dtype(x.data_type).type for x in graph.initializer}
    assert {types[node.input[1]] for node in graph.node if node.op_type == "DequantizeLinear"} == {scales}
    request = Request(Machine("trtexec", "10.16.2.10"), "", order["graph"], order["profiles"], {}, {}, [], [], "", "")
    assert {"--fp16", "--int8", "--stronglyTyped"} & set(trtexec.arguments(request, "out")) == flags


@pytest.mark.parametrize(
    ("release", "is_kept"), [("10.3", True), ("10.14", False), ("10.16", False), ("11.1", False), ("rtx", True)]
)
def test_grid_sample_becomes_gathers_where_it_is_reported_wrong(release, is_kept):
    text = "net (float[N,3,6,7] x, float[N,4,5,2] g) => (float[N,3,4,5] y) { y = GridSample(x, g) }"
    feed = {"x": normal(2, 3, 6, 7), "g": normal(2, 4, 5, 2)}
    assert ("GridSample" in fitted(release, text, feed, opset=16)) == is_kept


@pytest.mark.parametrize(
    ("version", "factor", "reports"), [("10.13.3.9", 2, "22873 4820 4813"), ("10.13.3.9", 1, ""), ("10.3.0.30", 2, "")]
)
def test_a_failed_gpu_check_names_the_releases_faults(version, factor, reports):
    x = normal(1, 50)
    engine = {
        "flavor": "tensorrt",
        "version": version,
        "compute_capabilities": ["11.0"],
        "precision": "fp16",
        "profiles": [{"name": "one", "shapes": {"x": dict.fromkeys(("min", "opt", "max"), x.shape)}}],
        "tensors": [{"name": "x", "mode": "input", "dtype": "float32"}],
    }
    references = References(["x"], [[Case("a", {"x": x}, {"y": x})]])
    content = {"engine": engine, "model": {}, "checks": []}
    checks = judge(lambda *_: {"y": x * factor}, content, references, {"checks": ["parity"], "tolerance": {}}, print)
    (parity,) = (check for check in checks if check["id"] == "gpu-parity")
    assert parity["status"] == ("pass" if factor == 1 else "fail")
    assert re.findall(rf"{version} has a reported fault.*issues/(\d+)", parity["fix"] or "") == reports.split()
