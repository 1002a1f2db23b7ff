"""From a recipe to a kit or a bundle. The trtexec here is a stand-in that prints the lines of a real DLA build."""

import os
import struct
import subprocess
import sys
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import onnx
import pytest

from support.boards import board_without_bindings, calls
from support.dla_models import KIT, ORIN, dla_recipe, request_of, silu_net
from support.graphs import normal, run_file, small_cnn, write_model
from support.small_models import write_recipe
from trtbuild import Error
from trtbuild.board.base.trt import Library
from trtbuild.board.builders import Request, dla
from trtbuild.board.formats import manifest

WITH_ERF = "net (float[N,4,8,8] x) => (float[N,4,8,8] y) { a = Relu(x)\n b = Erf(a)\n y = Tanh(b) }"


def test_impossible_settings_get_no_kit(cli):
    kit = {"without_board": "kit", "options": {"dla_core": 0}}
    targets = [
        {**kit, "target": "jetson-orin-nano-6.2"},
        {**kit, "target": "jetson-agx-orin-6.2", "options": {"dla_core": 7}},
        {**kit, "target": ORIN, "profiles": {"p": {"batch": [1, 2, 6]}}},
    ]
    said = cli(write_recipe(precision="fp16", targets=targets), "-j", "1", code=2).stderr
    for message in ("6.2 has no DLA\n", "has no DLA core 7", "cannot take a range of shapes"):
        assert message in said
    assert "only in FP16 and INT8" in cli(dla_recipe(precision="fp32"), code=2).stderr
    assert not list(Path().glob("artifacts/*/*"))


def test_fallback_is_refused_or_explained_with_no_board(cli):
    write_model(WITH_ERF)
    said = cli(dla_recipe(), code=1).stderr
    assert "b_node (Erf)" in said and "gpu_fallback: true" in said
    said = cli(dla_recipe(options={"gpu_fallback": True}), "--report", "r.html", "--summary", "s.md").stdout
    for text in (said, Path("r.html").read_text(), Path("s.md").read_text()):
        assert "2 of 3 nodes on the DLA, in 2 pieces" in text and "the DLA has no Erf" in text


def test_an_fp16_classifier_loses_its_casts_and_keeps_its_tensors(cli):
    small_cnn()
    cli(dla_recipe(options={"gpu_fallback": True}))
    graph = request_of()["graph"]
    assert (graph["types"], graph["dla"]["pieces"], graph["inputs"][0]["shape"]) == (["fp16"], 1, [-1, 3, 16, 16])
    model = onnx.load(f"{KIT}/model/model.onnx")
    onnx.checker.check_model(model, full_check=True)
    assert [node.op_type for node in model.graph.node] == ["Conv", "Relu", "Conv", "Add", "Relu", "Conv", "Flatten"]
    assert model.graph.input[0].type.tensor_type.shape.dim[0].dim_param
    x = normal(1, 3, 16, 16)
    np.testing.assert_allclose(
        run_file(f"{KIT}/model/model.onnx", x=x)["y"], run_file("model.onnx", x=x)["y"], atol=0.01
    )


def test_a_detector_is_decoded_on_the_gpu(cli):
    text = "net (float[N,3,32,32] x) => (float[N,6,21] y) { a = Conv(x, w)\n y = Reshape(a, s) }"
    write_model(text, w=normal(126, 3, 32, 32) / 50, s=np.int64([0, 6, 21]))
    head = {"name": "yolov8", "check_sense": False}  # its scores are any numbers
    cli(dla_recipe(options={"gpu_fallback": True}, head=head, detect={}, checks=False))
    graph = request_of()["graph"]
    assert "a_node" in graph["dla"]["on_dla"] and graph["fp32"]["nodes"]
    assert set(graph["fp32"]["nodes"]) <= {each["node"] for each in graph["dla"]["on_gpu"]}


def test_int8_goes_as_a_calibration_cache_and_tensorrts_answer_is_compared():
    log = "[I] [TRT] [DlaLayer] {ForeignNode[a_node...r_node]}\\n[I] [TRT] [DlaLayer] {ForeignNode[d_node...y_node]}"
    log += "\\n[I] [TRT] [GpuLayer] CONVOLUTION: b_node + PWN(c_node)"
    env = os.environ | board_without_bindings("8.5.2.2", action=f"print({log!r}.replace('\\\\n', chr(10)))")
    recipe = dla_recipe("orin.json", {"gpu_fallback": True}, **silu_net())
    done = subprocess.run([sys.executable, "-m", "trtbuild", recipe], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "less than predicted: TensorRT made 2 pieces; it also put b_node, c_node on the GPU" in done.stderr
    given = onnx.load("machine/given.onnx", load_external_data=False)
    assert {node.op_type for node in given.graph.node} == {"Conv", "Relu", "Sigmoid", "Mul"}
    flags = dict(f"{word}=".split("=")[:2] for word in calls()[0])
    assert {"--fp16", "--int8", "--calib"} <= set(flags) and flags["--precisionConstraints"] == "prefer"
    assert {"b_node:int8", "y_node:fp16"} <= set(flags["--layerPrecisions"].split(","))
    header, *lines = Path("artifacts/small/orin", dla.CACHE).read_text().splitlines()
    scales = {name: struct.unpack(">f", bytes.fromhex(bits))[0] for name, bits in (x.split(": ") for x in lines)}
    made = {node.name[0]: node.output[0] for node in given.graph.node if node.name.endswith("_node")}
    assert header == "TRT-8502-EntropyCalibration2" and "y" not in scales
    assert {made[name] for name in "rbcd"} <= set(scales) <= {"x", *made.values()}
    assert scales[made["c"]] == pytest.approx(1 / 127, rel=0.05)
    found = manifest.read("artifacts/small/orin")["engine"]["dla"]
    assert {"b_node", "c_node", "d_node"} <= set(found["predicted"]["in_int8"])


@pytest.mark.parametrize(
    ("log", "actual"),
    [
        (["Layers running on DLA:", "{c1,r1}, {c10},", "Layers running on GPU:", "erf, c2 + r2,"], (2, ["c2"], [])),
        (["[DlaLayer] {ForeignNode[c1...c2]}", "Layer 'c10' (CONV): Switching it to GPU."], (1, ["c10"], ["erf"])),
        (["[GpuLayer] MYELIN: {ForeignNode[c1...c2]}"], (0, ["c1", "c10", "c2"], [])),
        (["nothing of the kind"], None),
    ],
)  # fmt: skip
def test_each_releases_log_is_read(log, actual):
    predicted = {"on_dla": ["c1", "c10", "c2"], "on_gpu": [{"node": "erf"}], "pieces": 2}
    found = dla.compare(Request(**{**dict.fromkeys(Request._fields), "graph": {"dla": predicted}}), log)
    assert (found["actual"] and tuple(found["actual"].values())) == actual
    assert list(dla.surprises(found))


def test_the_core_is_set_before_an_engine_is_loaded():
    library = MagicMock()
    library.api.Runtime.return_value.num_DLA_cores = 2
    assert Library.runtime(library, {"options": {"dla_core": 1}}).DLA_core == 1
    with pytest.raises(Error, match="has 2 cores"):
        Library.runtime(library, {"options": {"dla_core": 2}})
