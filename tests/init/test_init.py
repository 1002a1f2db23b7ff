import os
import shutil
from pathlib import Path

import onnx
import pytest
import yaml

from support.frameworks import built, models, open_recipe
from trtbuild.board.base.errors import UsageError
from trtbuild.init import Wishes, write_recipe
from trtbuild.pipeline.setup import make_setup
from trtbuild.stages.context import Options
from trtbuild.stages.export.step import export
from trtbuild.store.journal import Journal

SHAPES = ("image=N,3,8,8", "speed=N,1:float32")


def init(model, **wishes):
    return write_recipe(Wishes(str(model), **wishes), None, Options(), Journal())


def save_onnx(name, shape="N, 3, H, W"):
    text = f'<ir_version: 8, opset_import: ["": 17]> g (float[{shape}] x) => (float[{shape}] y) {{ y = Relu(x) }}'
    onnx.save(onnx.parser.parse_model(text), name)


def profile(recipe):
    return yaml.safe_load(Path(recipe).read_text())["profiles"]["default"]


@pytest.mark.parametrize(
    ("maker", "name", "inputs", "kind"),
    [
        ("pytorch", "scripted.pt", SHAPES, "pytorch"),
        ("transformers", "bert", (), "pytorch"),
        ("tensorflow", "keras3", (), "tensorflow"),
        ("tensorflow", "keras2.h5", (), "tensorflow"),
        ("tensorflow", "frozen.pb", (), "tensorflow"),
        ("ultralytics", "plain.pt", (), "ultralytics"),
    ],
)
def test_the_recipe_builds_and_reuses_the_export(frameworks, maker, name, inputs, kind):
    manifest = built(init(models(maker) / name, inputs=inputs))
    assert (manifest["name"], manifest["recipe"]["source"]["kind"]) == (name.split(".")[0], kind)
    assert bool(manifest["model"]["detect"]) == (kind == "ultralytics")
    assert frameworks == ["export", "run"]


def test_a_factory_with_weights(frameworks):
    files = models("pytorch")
    Path("net.py").write_text("import torchvision\ndef build(): return torchvision.models.squeezenet1_1()")
    with pytest.raises(UsageError, match="--input NAME="):
        init("net.py:build", weights=str(files / "squeezenet.pth"))
    with pytest.raises(UsageError, match="init NETWORK --weights"):
        init(files / "squeezenet.pth")
    assert not list(Path().glob("*.yaml"))
    context = open_recipe(init("net.py:build", weights=str(files / "squeezenet.pth"), inputs=("x=N,3,H=96,W",)))
    plan = make_setup(context, export(context))
    assert (plan.samples.usual_shapes, plan.export.source_metadata.untrained) == ({"x": [1, 3, 96, 224]}, False)


def test_a_model_yaml_is_not_taken_for_its_recipe(frameworks):
    shutil.copy(models("ultralytics") / "plain.yaml", ".")
    assert init("plain.yaml") == Path("plain.recipe.yaml")
    assert "seeded, not trained" in Path("plain.recipe.yaml").read_text()


def test_darknet_finds_the_other_file(shared_data):
    assert built(init(shared_data / "darknet/yolo-fastest-1.1.weights"))["model"]["detect"]


def test_paths_follow_the_recipe_and_nothing_is_overwritten(cli):
    save_onnx("my net: #1.onnx")
    assert "build-engine deep/down/r.yaml" in cli("init", "my net: #1.onnx", "-o", "deep/down/r.yaml").stdout
    assert built("deep/down/r.yaml")["name"] == "my-net-1"
    assert profile("deep/down/r.yaml") == {"shapes": {"x": [1, 3, 224, 224]}}
    Path("deep/down/r.yaml").write_text("mine")
    assert "already exists" in cli("init", "my net: #1.onnx", "-o", "deep/down/r.yaml", code=2).stderr
    assert (os.listdir("deep/down"), Path("deep/down/r.yaml").read_text()) == (["r.yaml"], "mine")


def test_input_gives_an_onnx_models_open_sizes():
    save_onnx("a.onnx")
    assert profile(init("a.onnx", inputs=("x=2,3,48,64",))) == {"shapes": {"x": [2, 3, 48, 64]}}


@pytest.mark.parametrize(
    ("model", "wishes", "words"),
    [
        ("absent.onnx", {}, "does not exist"),
        ("notes.txt", {}, "no model that build-engine knows"),
        ("old.uff", {}, "kind: tensorflow"),
        ("http://127.0.0.1/a.onnx", {}, "download it"),
        ("a.onnx", {"inputs": ("x",)}, "is not NAME=SHAPE"),
        ("a.onnx", {"inputs": ("z=1,3,8,8",)}, "no input 'z'"),
        ("a.onnx", {"inputs": ("x=1,4,8,8",)}, "does not fit 'x'"),
        ("a.onnx", {"weights": "a.onnx"}, "--weights does not apply"),
        ("timm://resnet18", {}, "resnet18.yaml:.*names no weights"),
    ],
)
def test_bad_input_writes_nothing(model, wishes, words):
    save_onnx("a.onnx")
    for name in ("notes.txt", "old.uff"):
        Path(name).write_text("text")
    with pytest.raises(UsageError, match=words):
        init(model, **wishes)
    assert set(os.listdir()) - {"cache"} == {"a.onnx", "notes.txt", "old.uff"}
