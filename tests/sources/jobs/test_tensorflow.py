import shutil
from pathlib import Path

import numpy as np
import pytest

from support.frameworks import assert_gives, built, exported, models, passed, refusal, run_onnx, shapes, write_recipe

pytestmark = pytest.mark.usefixtures("frameworks")


def source(name, **more):
    return {"kind": "tensorflow", "model": models("tensorflow") / name, **more}


@pytest.mark.parametrize(
    ("name", "case"),
    [
        ("keras2", "named"),
        ("keras3/saved_model.pb", "numbered"),
        ("keras2.keras", "named"),
        ("keras3.keras", "named"),
        ("keras2.h5", "named"),
        ("keras3.h5", "named"),
        ("lite.tflite", "named"),
        ("frozen.pb", "frozen"),
    ],
)
def test_every_form_gives_the_same_names_and_answers(name, case):
    result = exported(source(name))
    assert shapes(result.model.inputs) == {"img": [-1, 8, 8, 3], "aux": [-1, 2]}
    assert_gives(result, models("tensorflow") / f"{case}.npz")


def test_nhwc_becomes_nchw_on_request():
    manifest = built(write_recipe(source("lite.tflite"), inputs={"img": {"layout": "nchw"}}))
    assert "source-parity" in passed(manifest)
    assert shapes(manifest["engine"]["tensors"])["img"][1:] == [3, 8, 8]


def test_keras_gelu_builds():
    assert "source-parity" in passed(built(write_recipe(source("gelu.keras"))))


def test_a_frozen_graph_keeps_only_what_its_outputs_need():
    result = exported(source("frozen.pb", outputs="Identity:0"))
    assert (list(shapes(result.model.inputs)), list(shapes(result.model.outputs))) == (["img"], ["Identity"])


def test_new_variables_in_a_saved_model_are_exported_again():
    shutil.copytree(models("tensorflow") / "signatures", "saved")
    chosen = {"kind": "tensorflow", "model": "saved", "signature": "scale", "inputs": {"x": ["N", 2]}}
    feed = {"x": np.ones((1, 2), np.float32)}
    assert run_onnx(exported(chosen).model.path, feed)["x_out"].tolist() == [[2, 2]]
    shutil.copytree(models("tensorflow") / "retrained/variables", "saved/variables", dirs_exist_ok=True)
    assert run_onnx(exported(chosen).model.path, feed)["x_out"].tolist() == [[3, 3]]


def test_a_factory_gives_the_same_file_each_time():
    lines = ["import keras", "def build():", "    x = y = keras.Input((8, 8, 3))", "    for _ in range(6):"]
    lines += ["        y = keras.layers.DepthwiseConv2D(3, padding='same')(y) * 3 + 1", "    return keras.Model(x, y)"]
    Path("net.py").write_text("\n".join(lines))
    assert len({exported({"kind": "tensorflow", "model": "net.py:build"}).model.key for _ in range(3)}) == 1


def test_a_factory_is_untrained_until_it_loads_weights():
    lines = ["import keras", "def build():", "    x = keras.Input((2,))", "    y = keras.layers.Dense(2)(x)"]
    Path("net.py").write_text("\n".join([*lines, "    return keras.Model(x, y)"]))
    assert exported({"kind": "tensorflow", "model": "net.py:build"}).source_metadata.untrained
    shutil.copy(models("tensorflow") / "keras3.h5", "trained.h5")
    Path("net.py").write_text("import keras\ndef build(): return keras.models.load_model('trained.h5')")
    result = exported({"kind": "tensorflow", "model": "net.py:build"})
    assert not result.source_metadata.untrained
    assert {"read:net.py", "export:model.onnx"} <= result.inputs.keys()


@pytest.mark.parametrize(
    ("name", "more", "words"),
    [
        ("signatures", {}, "it has    scale, shift"),
        ("signatures", {"signature": "shift"}, "does not say what shape 'x' has"),
        ("keras2", {"inputs": {"image": [1, 8, 8, 3]}}, "did you mean 'img'"),
        ("keras2", {"inputs": {"img": [1, 3, 8, 8]}}, "does not fit the input 'img'"),
        ("frozen.pb", {"outputs": ["Identty"]}, "did you mean 'Identity'"),
        ("keras3.h5", {"signature": "serve"}, "`source.signature` does not apply"),
        ("only.weights.h5", {}, "holds weights and no network"),
        ("keras2/keras_metadata.pb", {}, "keras_metadata.pb"),
    ],
)
def test_a_wrong_source_says_what_is_wrong(name, more, words):
    assert words in refusal(source(name, **more))
