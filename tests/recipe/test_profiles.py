from pathlib import Path

import pytest

from support.graphs import write_recipe
from trtbuild import UsageError
from trtbuild.recipe.load import load_recipe
from trtbuild.recipe.resolve_profiles import resolve_profiles


def resolve(profiles, **shapes):
    Path("model.onnx").touch()
    inputs = [{"name": name, "shape": shape} for name, shape in shapes.items()]
    return resolve_profiles(load_recipe(write_recipe(profiles)), inputs)


def test_the_default_is_the_models_shapes_at_batch_one():
    shapes = {"x": dict.fromkeys(("min", "opt", "max"), [1, 3]), "k": dict.fromkeys(("min", "opt", "max"), [5])}  # noqa: RUF024
    assert resolve("", x=[-1, 3], k=[5]) == [{"name": "default", "index": 0, "shapes": shapes}]


def test_batch_is_for_the_inputs_that_shapes_omits():
    text = "profiles: {a: {batch: [1, 2, 4], shapes: {ids: {min: [1, 1], opt: [2, 8], max: [4, 64]}}}}"
    shapes = resolve(text, x=[-1, 3], ids=[-1, -1])[0]["shapes"]
    assert (shapes["x"]["max"], shapes["ids"]["max"]) == ([4, 3], [4, 64])


@pytest.mark.parametrize(
    ("profiles", "shape", "words"),
    [
        ("profiles: {a: {shapes: {input: [1, 3]}}}", [-1, 3], r":4: profiles.a.shapes.input: .*its inputs: x\)"),
        ("", [-1, 3, -1, -1], r"'x' is dynamic, \[\?, 3, \?, \?\], and needs sizes"),
        ("profiles: {a: {shapes: {x: [1, 4]}}}", [-1, 3], "does not fit the input's shape"),
        ("profiles: {a: {batch: 8}}", [1, 3], "batch size is fixed.*free_batch"),
    ],
)
def test_mistakes(profiles, shape, words):
    with pytest.raises(UsageError, match=words):
        resolve(profiles, x=shape)
