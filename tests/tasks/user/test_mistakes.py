"""What a user's task may get wrong, and what it must not let through."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper

import trtbuild
from support.frameworks import open_recipe
from support.small_models import save_model, write_recipe
from support.steering import HEAD, PLAINEST, TASK, write_project
from trtbuild.board.differences.tolerance import tolerance_for
from trtbuild.board.parity.comparison import Comparison
from trtbuild.pipeline.evaluate import evaluate_recipe
from trtbuild.pipeline.setup import make_setup
from trtbuild.stages.export.step import export

DECODE = 'return float(outputs["y"][0])'
LOSS = "return abs(reference - result)"


def network_of(source=PLAINEST, **keys):
    context = open_recipe(write_project(source, **keys))
    return make_setup(context, export(context)).network


def compared(source, changes):
    """Each sample's answer moves by its change."""
    comparison = Comparison(tolerance_for("fp16"), network_of(source).description)
    for number, change in enumerate(changes):
        expected = np.float32([[number / 100, 1]])
        comparison.add({"y": expected}, {"y": expected + np.float32([change, 0])}, f"sample {number}")
    return comparison


def test_the_mean_is_limited_and_so_is_each_sample():
    assert compared(PLAINEST, [0.009] * 50).problem is None
    assert "mean loss of Steering is 0.011" in compared(PLAINEST, [0.011] * 50).problem
    one_spoilt = [0] * 70 + [0.3] + [0] * 29
    assert "0.7 became 1 (sample 70)" in compared(PLAINEST, one_spoilt).problem
    assert compared(PLAINEST.replace("limit = 0.01", "limit, sample_limit = 0.01, 0.5"), one_spoilt).problem is None


def test_a_limit_of_0_and_an_infinite_loss():
    exact = PLAINEST.replace("0.01", "0")
    assert compared(exact, [0, 0]).problem is None and compared(exact, [0, 1e-4]).problem
    assert np.isfinite(compared(PLAINEST.replace(LOSS, "return float('inf')"), [0]).loss)


def test_a_loss_that_sees_nothing_shows_nothing():
    assert compared(PLAINEST.replace(LOSS, "return 0"), [0] * 3).is_vacuous
    assert not compared(PLAINEST, [0] * 3).is_vacuous


def test_a_decode_that_writes_into_its_outputs_spoils_no_reference():
    source = PLAINEST.replace(DECODE, 'outputs["y"] *= 2; ' + DECODE)
    outputs = {"y": np.float32([[1, 1]])}
    assert network_of(source).task.board.results(outputs) == {"results": [2]} and outputs["y"].tolist() == [[1, 1]]


def test_a_model_with_no_batch_axis_is_decoded_whole():
    write_project(PLAINEST.replace(DECODE, 'return float(outputs["y"][:, 0].max())'), checks={"samples": "cloud.npy"})
    save_model([helper.make_node("Softmax", ["x"], ["y"], axis=0)], [4], [4])
    model = onnx.load("model.onnx")
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 8
    model.graph.output[0].type.tensor_type.shape.dim[0].dim_value = 8
    onnx.save(model, "model.onnx")
    np.save("cloud.npy", np.random.default_rng(0).random((8, 4), "f4"))
    context = open_recipe("recipe.yaml")
    task = make_setup(context, export(context)).network.task.board
    assert task.results({"y": np.arange(32.0).reshape(8, 4)}) == {"results": [28]}


def test_an_output_that_decode_ignores_is_still_compared():
    network = network_of(outputs=["y", "b"])
    comparison = Comparison(tolerance_for("fp16"), network.description)
    expected = {"y": np.float32([[1, 1]]), "b": np.arange(32, dtype="f4")[None]}
    comparison.add(expected, {**expected, "b": expected["b"] * 0}, "one")
    assert "'b'" in comparison.problem


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (DECODE, 'return outputs["control"]', ["in `decode`", "steering.py:8", "KeyError: 'control'"]),
        (DECODE, "raise SystemExit(0)", ["steering.py:8", "SystemExit"]),
        (DECODE, "return open('recipe.yaml').read()", ["steering.py:8", "Path(__file__)"]),
        (DECODE, "import units; return units.to_degrees(None)", ["units.py:2", "TypeError"]),
        (DECODE, "return (", ["steering.py:8", "SyntaxError"]),
        (LOSS, "return float('nan')", ["steering.py:10", "nan"]),
        (LOSS, "return reference - result", ["steering.py:10", "-0.5", "0 or more"]),
        (LOSS, "return '0'", ["steering.py:10", "'0'"]),
        (LOSS, "pass", ["steering.py:10", "None"]),
        (LOSS, "import numpy; return numpy.zeros(2)", ["steering.py:10", "one number"]),
        ("limit = 0.01", "pass", ["has no `limit`"]),
        ("limit = 0.01", "limit = float('inf')", ["`limit = inf`"]),
        ("limit = 0.01", "limit, files = 1, 'wheel.json'", ["make it a list"]),
        ("limit = 0.01", "limit, files = 1, ['wheel.json']", ["does not exist"]),
        ("def loss", "def los", ["has no `loss`"]),
        ("(trtbuild.Task)", "", ["does not derive from trtbuild.Task"]),
        ("class Steering", "class Steerings", ["is not there", "Steerings"]),
        ("import trtbuild", "import trtbuild, not_there", ["steering.py:1", "not_there"]),
    ],
)
def test_a_fault_is_shown_as_the_users(old, new, words):
    with pytest.raises(trtbuild.UsageError) as raised:
        compared(PLAINEST.replace(old, new), [0.5])
    assert [word for word in words if word not in str(raised.value)] == [], str(raised.value)


def test_a_file_outside_its_folder_is_refused():
    with pytest.raises(trtbuild.UsageError, match=r"recipe\.yaml, which cannot travel"):
        network_of(f"open({str(Path('recipe.yaml').absolute())!r}).close()\n" + PLAINEST)


def test_a_folder_that_it_names_travels_with_what_is_added_later():
    source = PLAINEST.replace("limit = 0.01", "limit, files = 1, ['tables']")
    assert list(network_of(source).head["files"]) == ["steering.py", "tables/wheel.json"]
    Path("task/tables/more.json").write_text("1")
    assert "tables/more.json" in network_of(source).head["files"]


@pytest.mark.parametrize(
    ("line", "excuse"),
    [
        ("(x := 1)", "python = '3.8'"),
        ("import dataclasses", "python = '3.8'"),
        ("def f(x: list[int]): pass", "python = '3.9'"),
        ("def f(x: int | None): pass", "python = '3.10'"),
        ("import PIL", "packages = ['PIL']"),
    ],
)
def test_what_a_board_could_not_run(line, excuse):
    with pytest.raises(trtbuild.UsageError, match=r"steering\.py:1"):
        network_of(f"{line}\n{PLAINEST}").task.require_portable()
    network_of(f"{line}\n{PLAINEST}    {excuse}\n").task.require_portable()


def test_no_kit_is_written_for_it(cli):
    recipe = write_project("(x := 1)\n" + PLAINEST, targets=[{"target": "drive-agx-orin", "without_board": "kit"}])
    assert "a board with Python 3.6 cannot run" in cli(recipe, code=2).stderr and not Path("artifacts").exists()


@pytest.mark.parametrize(
    ("head", "message"),
    [
        ({"use": "task/steerin.py:Steering"}, "does not exist.*steering.py"),
        ({"use": "task/steering.py"}, "name the class"),
        ({"use": "steering"}, "no installed package offers"),
        ({"use": "no.such:Task"}, "no source of a module"),
        ("user", "`use` is required"),
        ({"classes": 3}, "`name` is required"),
        ({"name": "yolox", **HEAD}, "`use` does not apply"),
        ({**HEAD, "arguments": {"gain": 1}}, "head.arguments"),
        ({**HEAD, "arguments": {"api_key": "1"}}, "is a secret"),
        ({**HEAD, "arguments": {"table": __file__}}, "a path of this machine"),
    ],
)
def test_a_wrong_head(head, message):
    with pytest.raises(trtbuild.UsageError, match=message):
        network_of(TASK, head=head)


def test_a_base_recipe_names_it_from_its_own_folder():
    write_project()
    Path("task/base.yaml").write_text("head: {use: 'steering.py:Steering'}")
    assert open_recipe(write_recipe(extends="task/base.yaml")).recipe.head.use == HEAD["use"]


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("def read_labels(self, path): return {}", "a dict with a label"),
        ("def read_labels(self, path): return {'gone.npy': 1}", "has a label, and does not exist"),
        ("def score(self, label, result): return float('nan')", "one finite number"),
    ],
)
def test_wrong_labels_and_scores(method, message):
    with pytest.raises(trtbuild.UsageError, match=message):
        evaluate_recipe(open_recipe(write_project(f"{TASK}    {method}\n")), Path("data"))
