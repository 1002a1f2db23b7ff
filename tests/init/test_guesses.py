"""`init` writes only what it can support, and tries the rest on samples."""

from pathlib import Path

import numpy as np
import onnx
import onnx_graphsurgeon as gs
import pytest
import yaml

from support import fixed_answers, tiny_heads
from support.graphs import normal, write_model
from trtbuild.board.base.errors import UsageError
from trtbuild.init import Wishes, write_recipe
from trtbuild.init.draft import recipe_name
from trtbuild.stages.context import Options
from trtbuild.store.journal import Journal


def init(model="model.onnx", samples=None):
    text = write_recipe(Wishes(str(model), samples=samples and str(samples)), Path("r.yaml"), Options(), Journal())
    return yaml.safe_load(text.read_text()), text.read_text()


@pytest.mark.parametrize(
    ("takes", "gives", "body", "guess"),
    [
        (3, "[1,64] y", "a = Conv(x, w) b = GlobalAveragePool(a) y = Flatten(b)", "classifier"),
        (3, "[1,64,16,16] y", "y = Conv<strides=[4,4]>(x, w)", "semantic"),
        (6, "[1,64,64,64] y", "a = Conv(x, w) y = Mul(a, large)", "semantic"),
    ],
    ids=["embedding", "heatmaps", "two frames"],
)
def test_a_shape_alone_is_no_reason(takes, gives, body, guess):
    text = f"g (float[1,{takes},64,64] x) => (float{gives}) {{ {body} }}"
    write_model(text, w=normal(64, takes, 1, 1) / 10, large=np.float32(100))
    recipe, text = init()
    assert not {"head", "segment", "image"} & recipe.keys() and f"# head: {guess}\n" in text


def test_anchors_are_asked_for():
    def grids(net):
        return {str(s): net.ops.reshape(net.maps(24, s), 3, 128 // s, 160 // s, 8) for s in tiny_heads.STRIDES}

    tiny_heads.write_model("yolov5", outputs=grids)
    recipe, text = init()
    assert not {"head", "detect"} & recipe.keys() and "need the model's anchors" in text


@pytest.mark.parametrize("head", ["ssd", "yolo-nas", "deepstream-yolo", "yolov6"])
def test_the_values_tell_what_the_shapes_cannot(head):
    tiny_heads.write_model(head)
    assert init()[0]["head"] == head


@pytest.mark.parametrize("samples", [None, "picture.png"])
def test_two_outputs_that_fit_are_left_to_the_user_or_the_samples(samples):
    rows = np.c_[fixed_answers.centres(), fixed_answers.scores(3, 1)].T
    fixed_answers.write_detector({"output0": rows * np.c_[[1] * 4 + [0.6] * 3], "main": rows})
    recipe, text = init(samples=samples)
    assert recipe.get("head") == (samples and {"name": "yolov8", "output": "main"})
    assert samples or "# head: {name: yolov8, output: output0}\n# head: {name: yolov8, output: main}" in text


def test_models_from_one_place_get_names_of_their_own():
    models = ["nets.py:build", "nets.py:encoder", "hf://a/b/onnx/model.onnx", "hf://a/b/onnx/decoder.onnx"]
    assert list(map(recipe_name, models)) == ["nets", "nets-encoder", "b", "b-decoder"]


def test_samples_that_are_not_there():
    with pytest.raises(UsageError, match="--samples nowhere does not exist"):
        init(samples="nowhere")


def test_samples_find_that_a_yolox_takes_rgb_from_0_to_1(shared_data):
    graph = gs.import_onnx(onnx.load(shared_data / "onnx/yolox-nano.onnx"))
    rgb = gs.Variable("rgb", np.float32, graph.inputs[0].shape)
    (bytes_,) = graph.layer(op="Mul", inputs=[rgb, np.float32([255])], outputs=["bytes"])
    graph.layer(op="Gather", attrs={"axis": 1}, inputs=[bytes_, np.int64([2, 1, 0])], outputs=graph.inputs[:1])
    graph.inputs = [rgb]
    onnx.save(gs.export_onnx(graph.toposort()), "model.onnx")
    recipe, _ = init(samples=shared_data / "images")
    image = recipe["image"]
    assert (recipe["head"], image["channels"], image["scale"], image["mean"]) == ("yolox", "rgb", 1 / 255, [0])
    assert Path(recipe["checks"]["samples"]).samefile(shared_data / "images")


def test_samples_find_the_layout_of_yunet(shared_data):
    recipe, _ = init(shared_data / "tasks/faces/yunet_n_320_320.onnx", shared_data / "tasks/keypoints")
    head = recipe["head"]
    assert (head["boxes"]["form"], head["keypoints"], recipe["image"]["scale"]) == ("cells", [5, 2], 1)
