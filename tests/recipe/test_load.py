import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from support.darknet import RECIPES
from support.graphs import write_recipe
from trtbuild import UsageError
from trtbuild.recipe.load import load_recipe

TIDY = """schema: 1
name: net
source: {kind: onnx, model: model.onnx}
precision: fp16
detect: {score: 0.5}
"""


@pytest.fixture(autouse=True)
def model():
    Path("model.onnx").touch()


def mistakes(content):
    Path("recipe.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(UsageError) as caught:
        load_recipe(Path("recipe.yaml"))
    return str(caught.value)


@pytest.mark.parametrize(
    "content",
    [
        TIDY.encode("utf-8-sig"),
        TIDY.replace("\n", "\r\n").encode(),
        TIDY.replace("\n", "\r\n").encode("utf-16"),
        TIDY.encode("utf-16-be"),
        ("# gr\xf6\xdfe\n" + TIDY).encode("cp1252"),
        ("---\n" + TIDY + "...").encode(),
        TIDY.replace("fp16", "FP16").replace("kind: onnx", "kind: ONNX").encode(),
        TIDY.replace("0.5", "'5e-1'").encode(),
        TIDY.replace("{score: 0.5}", "{<<: {score: 0.5, iou: 0.9}, iou: 0.45}").encode(),
        json.dumps(yaml.safe_load(TIDY)).encode(),
    ],
)
def test_files_as_people_save_them_give_the_same_recipe(content):
    Path("tidy.yaml").write_text(TIDY)
    Path("other.yaml").write_bytes(content)
    assert load_recipe(Path("other.yaml")).recipe == load_recipe(Path("tidy.yaml")).recipe


def test_text_that_looks_like_something_else_stays_text():
    more = "labels: [no, 007, 1e3]\ntargets: [{target: rtx, tensorrt: 10.10, compute_capabilities: [12.0, 8.6]}]"
    loaded = load_recipe(write_recipe(more, name="1.10"))
    target = loaded.target(loaded.recipe.targets[0])
    assert (loaded.recipe.name, loaded.recipe.labels.names, target.tensorrt) == ("1.10", ["no", "007", "1e3"], "10.10")
    assert set(target.compute_capabilities) == {"8.6", "12.0"}


@pytest.mark.parametrize("spelling", ["my models/a b.onnx", "~/my models/a b.onnx", "my models\\a b.onnx"])
def test_paths_are_relative_to_the_recipe(spelling, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "project"))
    Path("project/my models").mkdir(parents=True)
    Path("project/my models/a b.onnx").write_text("here")
    loaded = load_recipe(write_recipe(source=f"\n  kind: onnx\n  model: {spelling}", path="project/recipe.yaml"))
    assert loaded.locate(loaded.recipe.source.model.path).read_text() == "here"


def test_all_mistakes_come_at_once_each_with_its_line():
    text = """schema: 1
name: net
source:
  kind: onnx
  model: modle.onnx
precison: fp16
precision: fp61
detect: {score: 2}
name: other
targets:
  - drive-agx-orim
"""
    heading, *lines = mistakes(text).split("\n")
    assert heading == "the recipe has 6 mistakes"
    expected = [
        "recipe.yaml:5: source.model: modle.onnx does not exist (paths are relative to the recipe); did you mean",
        "recipe.yaml:6: precison: unknown key; did you mean 'precision'? (allowed: schema, name, source,",
        "recipe.yaml:7: precision: 'fp61' is not allowed; did you mean 'fp16'? (allowed: fp32, fp16, bf16, int8, fp8, "
        "auto)",
        "recipe.yaml:8: detect.score: 2 must be below 1",
        "recipe.yaml:9: duplicate key 'name', first on line 2",
        "recipe.yaml:11: targets[0]: 'drive-agx-orim' is not a known target; did you mean 'drive-agx-orin'?",
    ]
    assert [line.strip()[: len(start)] for line, start in zip(lines, expected, strict=True)] == expected


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("schema: 1", "schema: 2", ":1: schema: this build-engine reads schema 1, not 2"),
        ("name: net\n", "", ":1: `name` is required"),
        ("name: net", "name: ../up", ":2: name: '../up' must be"),
        ("kind: onnx", "kind: onyx", ":3: source.kind: 'onyx' is not allowed; did you mean 'onnx'?"),
        ("schema: 1", "schema:\xa01", "line 1 has a no-break space"),
        ("schema: 1", "```yaml\nschema: 1", "remove the ``` lines"),
        ("kind: onnx, ", "", ":3: source: `kind` is required"),
        ("model.onnx", "'https://example.invalid/m.onnx'", "a download must be pinned"),
        ("model.onnx", "{url: 'https://me:secret@example.invalid/m', sha256: abc}", "holds credentials"),
        ("model.onnx", "{url: 'ftp://example.invalid/m'}", "must start with https://"),
        ("fp16", "", ":4: precision: nothing is not allowed"),
        ("fp16", "!!python/object:os.system x", ":4: the tag"),
        ("0.5", "0.5, candidates: 50", "must be at least max_detections"),
        ("0.5", "nan", "expected a finite number"),
        ("0.5", "high", "expected a number, found 'high'"),
        ("{score: 0.5}", "\n\tscore: 0.5", ":6: not valid YAML"),
        ("{score: 0.5}", "{score: 0.5", "from line 5"),
        ("detect: {score: 0.5}", "profiles: {a: {batch: [4, 1, 8]}}", "rising order"),
        ("detect: {score: 0.5}", "profiles: {a: {shapes: {x: {min: [2], opt: [1], max: [3]}}}}", "min <= opt <= max"),
        ("detect: {score: 0.5}", "targets: []", "must not be empty"),
        ("detect: {score: 0.5}", "targets: [rtx, RTX]", "listed twice"),
        ("detect: {score: 0.5}", "camera: {format: nv12, width: 1920, height: 1081}", "even width and height"),
        ("detect: {score: 0.5}", "camera: {format: rgb, width: 64, height: 64, pitch: 64}", "at least 192"),
        ("detect: {score: 0.5}", "passes: [fold_constant]", "did you mean 'fold_constants'"),
    ],
)
def test_one_mistake(old, new, words):
    assert words in mistakes(TIDY.replace(old, new))


@pytest.mark.parametrize(
    ("accuracy", "words"),
    [
        ("nowhere", "accuracy: nowhere does not exist"),
        ("{data: nowhere}", "accuracy.data: nowhere does not exist"),
        ("{data: {day: ., night: nowhere}}", "accuracy.data.night: nowhere does not exist"),
        ("{data: [day, night]}", "accuracy.data: expected a path, or a path for each"),
    ],
)
def test_wrong_labelled_data_is_one_mistake(accuracy, words):
    assert mistakes(f"{TIDY}accuracy: {accuracy}").startswith(f"recipe.yaml:6: {words}")


def bomb():
    return "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "a recipe is a YAML mapping"),
        (b"- a\n", "a recipe is a YAML mapping"),
        (b"\x08\x07\x12\x00\x81", "not a text file"),
        (b"#" * (2 << 20), "the limit is 1,048,576 bytes"),
        (b"a: " + b"[" * 5000, "deeper than 32 levels"),
        (b"a: &a [*a]", "deeper than 32 levels"),
        (bomb(), "more than 100,000 values"),
    ],
    ids=range(7),
)
def test_what_is_no_recipe_is_refused_at_once(content, words):
    assert words in mistakes(content)


def test_the_schema_takes_every_shipped_recipe_and_refuses_an_unknown_key(cli):
    validator = jsonschema.Draft202012Validator(json.loads(cli("schema").stdout))
    validator.check_schema(validator.schema)
    recipes = sorted(RECIPES.glob("*.yaml"))
    assert recipes
    for path in recipes:
        validator.validate(yaml.safe_load(path.read_text()))
    assert not validator.is_valid({**yaml.safe_load(TIDY), "precison": "fp16"})
