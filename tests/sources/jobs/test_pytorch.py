import shutil
from pathlib import Path

import pytest

from support.frameworks import assert_gives, built, exported, models, passed, refusal, shapes, write_recipe

pytestmark = pytest.mark.usefixtures("frameworks")
INPUTS = {"image": [1, 3, 8, 8], "speed": [1, 1]}


@pytest.fixture
def files():
    return models("pytorch")


@pytest.fixture
def factory(files):
    model, weights = f"{files}/network.py:Nested", files / "state.pt"
    return {"kind": "pytorch", "model": model, "weights": weights, "arguments": {"classes": 5}, "inputs": INPUTS}


def inline(body, **more):
    lines = ["import torch", "class Net(torch.nn.Module):", "    def forward(self, x, y=None):", f"        {body}"]
    Path("net.py").write_text("\n".join(lines))
    return {"kind": "pytorch", "model": "net.py:Net", "inputs": {"x": [1, 4]}, **more}


@pytest.mark.parametrize(
    ("exporter", "weights"),
    [("torchscript", "state.safetensors"), ("torchscript", "checkpoint.pt"), ("dynamo", "state.pt")],
)
def test_a_factory_with_several_inputs_and_nested_outputs(files, factory, exporter, weights):
    result = exported({**factory, "exporter": exporter, "weights": files / weights})
    assert shapes(result.model.inputs) == {"image": [-1, 3, 8, 8], "speed": [-1, 1]}
    assert list(shapes(result.model.outputs)) == ["logits", "extra_levels_0", "extra_levels_1"]
    assert not result.source_metadata.untrained
    assert_gives(result, files / "nested.npz")


def test_a_factory_in_a_package_goes_on_to_an_engine(files, factory):
    Path("zoo").mkdir()
    Path("zoo/__init__.py").touch()
    shutil.copy(files / "network.py", "zoo")
    Path("zoo/make.py").write_text("from .network import Nested\ndef build(): return Nested(5)")
    inputs = {"speed": ["N", 1], "image": ["N", 3, "height=8", "width=8"]}  # not in the order of the arguments
    source = {**factory, "model": "zoo.make:build", "arguments": {}, "inputs": inputs}
    profile = {"shapes": {"image": [3, 3, 12, 10], "speed": [3, 1]}}
    assert "source-parity" in passed(built(write_recipe(source, profiles={"p": profile})))
    by_file = exported({**source, "model": "zoo/make.py:build"})
    assert shapes(by_file.model.inputs) == {"speed": [-1, 1], "image": [-1, 3, -1, -1]}
    assert_gives(by_file, files / "nested.npz")


@pytest.mark.parametrize(
    ("name", "case"), [("traced.pt", "tuple"), ("scripted.pt", "tuple"), ("keyed.pt", "keyed"), ("p.pt2", "tuple")]
)
def test_a_saved_program(files, name, case):
    result = exported({"kind": "pytorch", "model": files / name, **({} if name == "p.pt2" else {"inputs": INPUTS})})
    assert shapes(result.model.inputs) == {"image": [-1, 3, 8, 8], "speed": [-1, 1]}
    assert_gives(result, files / f"{case}.npz")
    assert "source-parity" in passed(built("recipe.yaml"))


def test_torchvision_with_the_users_weights(files):
    source = {"kind": "pytorch", "model": "torchvision://squeezenet1_1", "inputs": {"images": [1, 3, 224, 224]}}
    result = exported({**source, "weights": files / "squeezenet.pth"})
    assert (result.source_metadata.labels, result.source_metadata.image) == (None, None)
    assert_gives(result, files / "squeezenet.npz")


def test_torchvision_takes_its_own_weights_from_its_cache_when_offline(files, monkeypatch, tmp_path):
    source = {"kind": "pytorch", "model": "torchvision://squeezenet1_1"}
    monkeypatch.setenv("BUILD_ENGINE_OFFLINE", "1")
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "empty"))
    assert "opens no connection" in refusal(source, 3)
    monkeypatch.setenv("TORCH_HOME", str(files / "torch-home"))
    result = exported(source)
    assert (result.source_metadata.labels[1], result.source_metadata.image["mean"]) == (
        "goldfish",
        [0.485, 0.456, 0.406],
    )
    assert_gives(result, files / "squeezenet.npz")


def test_a_transformers_folder():
    folder = models("transformers")
    result = exported({"kind": "pytorch", "model": folder / "bert"})
    assert (result.source_metadata.labels, set(result.inputs)) == (
        ["a", "b"],
        {"model:config.json", "model:model.safetensors"},
    )
    assert_gives(result, folder / "bert.npz")
    assert "classifier.bias" in refusal({"kind": "pytorch", "model": folder / "headless"})


def test_weights_that_a_factory_leaves_random_mark_the_model_untrained(factory):
    result = exported({**factory, "weights": None})
    assert result.source_metadata.untrained
    assert "leaves 'features.0.weight' random" in result.source_metadata.warnings[0]


def test_weights_never_run_code(files, factory, monkeypatch):
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")
    assert "not plain weights" in refusal({**factory, "weights": files / "pickled.pt"})
    assert not Path("was-run").exists()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"weights": "partial.pt"}, "missing   head.bias"),
        ({"weights": "two.pt"}, "several sets of weights that fit: ['model'], ['ema']"),
        ({"weights": "network.py"}, "network.py is not plain weights"),
        ({"arguments": {"classes": 6}}, "head.weight is [5, 6], not [6, 6]"),
        ({"arguments": {"clases": 5}}, "unexpected keyword argument 'clases'"),
        ({"inputs": {}}, "inputs: {image: [N, 3, 224, 224]}"),
        ({"inputs": {**INPUTS, "image": [1, 4, 8, 8]}}, "does not run on image float32 [2, 4, 8, 8]"),
        ({"inputs": {"speed": [1, 1], "picture": [1, 3, 8, 8]}}, "the model takes image, speed"),
        ({"model": "absent.module:build"}, "there is no module 'absent.module'"),
        ({"model": "torchvision://resnet51"}, "did you mean 'resnet50'"),
    ],
)
def test_a_wrong_source_says_what_is_wrong(files, factory, change, words):
    change = {key: files / value if key == "weights" else value for key, value in change.items()}
    assert words in refusal({**factory, **change})


def test_a_fault_in_the_users_code_is_located():
    assert "net.py:4" in refusal(inline("return x + undefined"))
    assert "did you mean 'Net'" in refusal(inline("return x", model="net.py:Nett"))
    assert "output 'output_1' is a str" in refusal(inline("return x, 'text'"))
    assert "does not use the input 'y'" in refusal(inline("return x * 2", inputs={"x": [1, 4], "y": [1, 4]}))
    assert "exporter: dynamo" in refusal(inline("return torch.linalg.eigvalsh(x @ x.T)"), 1)
    Path("net.py").write_text("import not_installed")
    assert "No module named 'not_installed'" in refusal({"kind": "pytorch", "model": "net.py:Net"}, 3)


def test_a_branch_on_the_data_is_reported_and_fails_parity():
    assert (
        "net.py:4 turns a tensor"
        in exported(inline("return x * 2 if x.numel() > 4 else -x")).source_metadata.warnings[0]
    )
    with pytest.raises(Exception, match="the source-parity check failed"):
        built("recipe.yaml")


def test_a_model_for_one_batch_size():
    assert "dynamic_batch: false" in refusal(inline("return x.view(2, 2)"))
    assert shapes(exported(inline("return x.view(2, 2)", dynamic_batch=False)).model.inputs) == {"x": [1, 4]}
