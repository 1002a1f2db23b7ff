"""Each kind of state gives, frame after frame, what a plain loop around the model as it came gives."""

from pathlib import Path

import numpy as np
import pytest

from support import state_models
from support.graphs import normal, write_model, write_recipe
from support.state_models import fed_back, plain_loop, policy_loop, portrait_loop, portrait_pictures, write_frames
from trtbuild.board.base.errors import Error
from trtbuild.pipeline.preview import preview
from trtbuild.recipe.load import load_recipe
from trtbuild.stages.context import Context, Options
from trtbuild.store.journal import Journal

QUEUED = """net (float[1,4] x, float[1,3,4] past) => (float[1,8] out) {
    flat = Flatten(past)
    mixed = MatMul(flat, w)
    both = Concat<axis=1>(x, mixed)
    out = Tanh(both)
}"""
UNCHECKED = "\nchecks: {skip: drift}"


def opened(keys, model="model.onnx"):
    recipe = write_recipe(keys + UNCHECKED, source=f"{{kind: onnx, model: {model}}}")
    return preview(Context(load_recipe(recipe), Options(), Journal()))


def frames_of(count=6, **shapes):
    return [{name: normal(*shape, seed=n) for name, shape in shapes.items()} for n in range(count)]


def assert_same(stream, frames, expected, name):
    expected = list(expected)
    for _ in range(2):
        stream.reset()
        for frame, outputs in zip(frames, expected, strict=True):
            found = stream.infer(frame)
            assert list(found) == [name]
            np.testing.assert_allclose(found[name], outputs[name], atol=1e-5)


@pytest.mark.parametrize("first", ["0", "0.5", "first.npy"])
def test_plain_feedback_from_its_first_value(first):
    model = state_models.recurrent()
    np.save("first.npy", normal(1, 16))
    start = normal(1, 16) if first == "first.npy" else np.full((1, 16), float(first), np.float32)
    frames = frames_of(x=(1, 8))
    _, stream = opened(f"state: {{h: {{from: h_next, first: {first}}}}}")
    assert_same(stream, frames, plain_loop(model, frames, {"h": start}, fed_back(h="h_next")), "y")


def test_a_state_outlives_a_list_of_outputs_and_new_names():
    model = state_models.recurrent()
    frames = frames_of(x=(1, 8))
    content, stream = opened("state: {h: h_next}\ninputs: {h: memory}\noutputs: [y]")
    assert content["model"]["state"] == {"memory": "h_next"}
    zeros = {"h": np.zeros((1, 16), np.float32)}
    assert_same(stream, frames, plain_loop(model, frames, zeros, fed_back(h="h_next")), "y")


@pytest.mark.parametrize(
    ("keys", "following"),
    [
        ("from: out, take: {start: 4, stop: 8}, queue: 1", lambda past, x, out: [past[:, 1:], out[:, None, 4:]]),
        ("from: x, queue: {axis: 1, newest: first}", lambda past, x, out: [x[:, None], past[:, :-1]]),
        ("from: out, queue: -2", lambda past, x, out: [past[:, 2:], out.reshape(1, 2, 4)]),
    ],
)
def test_a_queue_of_past_frames(keys, following):
    model = write_model(QUEUED, w=normal(12, 4))
    frames = frames_of(x=(1, 4))

    def advance(state, frame, outputs):
        return {"past": np.concatenate(following(state["past"], frame["x"], outputs["out"]), axis=1)}

    _, stream = opened(f"state: {{past: {{{keys}}}}}")
    assert_same(stream, frames, plain_loop(model, frames, {"past": np.zeros((1, 3, 4), np.float32)}, advance), "out")


def test_a_state_in_the_middle_of_an_input():
    write_model("net (float[1,5] x) => (float[1,2] y) { y = MatMul(x, w) }", w=normal(5, 2))
    _, stream = opened("state: {x: {from: y, into: {start: 1, stop: 3}, first: [1, 2]}}")
    last = np.float32([[1, 2]])
    for frame in frames_of(x=(1, 3)):
        last = np.concatenate([frame["x"][:, :1], last, frame["x"][:, 1:]], axis=1) @ normal(5, 2)
        np.testing.assert_allclose(stream.infer(frame)["y"], last, rtol=1e-4)


@pytest.mark.parametrize("batch", [1, 2])
def test_a_state_whose_shape_changes_after_the_first_frame(batch):
    model = state_models.matting()
    frames = frames_of(src=(batch, 3, 16, 16))
    keys = "state: {r1i: r1o}\ninputs: {downsample_ratio: {value: 0.5}}\n"
    content, stream = opened(keys + f"profiles: {{default: {{shapes: {{src: [{batch}, 3, 16, 16]}}}}}}")
    assert content["engine"]["profiles"][0]["shapes"]["r1i"]["max"] == [batch, 4, 8, 8]
    whole = [frame | {"downsample_ratio": np.float32([0.5])} for frame in frames]
    start = {"r1i": np.zeros((1, 1, 1, 1), np.float32)}
    assert_same(stream, frames, plain_loop(model, whole, start, fed_back(r1i="r1o")), "pha")


def test_a_head_decodes_the_results_and_leaves_the_state_alone():
    text = """net (float[1,3,8,8] x, float[1,3,8,8] memory) => (float[1,3,8,8] scores, float[1,3,8,8] memory_next) {
        memory_next = Add(memory, x)
        scores = Mul(memory_next, two)
    }"""
    write_model(text, two=np.float32(2))
    _, stream = opened("state: {memory: memory_next}\nhead: semantic\nsegment: {}")
    frames = frames_of(x=(1, 3, 8, 8))
    *_, last = map(stream.infer, frames)
    (classes,) = last.values()
    assert np.array_equal(classes, sum(frame["x"] for frame in frames).argmax(1))


GROWING = "net (float[1,2] x, float[n,2] past) => (float[m,2] all) { all = Concat<axis=0>(past, x) }"
SUMMED = """net (float[4,2] x, float[n,2] past) => (float[1,2] y, float[4,2] next) {
    y = ReduceSum(past, axes)
    next = Add(x, y)
}"""


@pytest.mark.parametrize(
    ("model", "keys", "words"),
    [
        (None, "state: {h_next: h}", "write `INPUT: OUTPUT`"),
        (None, "state: {h: h_nxt}", "did you mean 'h_next'"),
        (None, "state: {h: y}", "has the shape [1, 16], and would be fed [1, 4]"),
        (None, "state: {h: {from: h_next, first: [1, 2]}}", "has the shape [2]"),
        (None, "state: {h: {from: h_next, first: soon}}", "must be a number"),
        (None, "state: {h: {from: h_next, take: {start: 4, stop: 20}}}", "beyond axis 1"),
        (None, "state: {h: {from: y, queue: 5}}", "no axis 5"),
        (None, "state: {h: h_next, x: y}", "every input would be state"),
        (None, "inputs: {h: {value: [[1, 2], [3]]}}", "lists of one length"),
        (GROWING, "state: {past: all}", "keeps growing"),
        (
            SUMMED,
            "state: {past: {from: next, first: 1}}\nprofiles: {a: {shapes: {past: [1, 2]}}}",
            "starting at the later shape changes",
        ),
    ],
)
def test_a_mistake_is_named(model, keys, words):
    write_model(model, axes=np.int64([0])) if model else state_models.recurrent()
    with pytest.raises(Error) as caught:
        opened(keys)
    assert words in str(caught.value)


def test_run_starts_each_folder_anew_and_takes_its_files_in_order(cli):
    model = state_models.recurrent()
    drives = {name: write_frames(f"drives/{name}", 11, seed, x=(1, 8)) for seed, name in enumerate("ab")}
    cli("run", write_recipe("state: {h: h_next}" + UNCHECKED), "drives", "--out", "out")
    for suffix, frames in zip(("", "-2"), drives.values(), strict=True):
        *_, last = plain_loop(model, frames, {"h": np.zeros((1, 16), np.float32)}, fed_back(h="h_next"))
        np.testing.assert_allclose(np.load(f"out/10{suffix}.outputs.npz")["y"], last["y"], atol=1e-5)


def test_the_trained_policy_over_a_thousand_steps(cli, shared_data):
    model = shared_data / "tasks/state/g1_lstm.onnx"
    np.save("walk.npy", normal(1000, 47) / 2)
    recipe = write_recipe("state: {h: h_next, c: c_next}" + UNCHECKED, source=f"{{kind: onnx, model: {model}}}")
    cli("run", recipe, "walk.npy", "--out", "out")
    found = np.load(Path("out/walk.outputs.npz"))
    assert list(found) == ["action"]
    np.testing.assert_allclose(found["action"], policy_loop(model, normal(1000, 47) / 2), atol=1e-4)


def test_the_trained_portrait_model_over_a_thousand_steps(shared_data):
    model = shared_data / "tasks/state/portrait_video.onnx"
    _, stream = opened(state_models.PORTRAIT, model)
    expected = portrait_loop(model, portrait_pictures(shared_data, 1000))
    covered = []
    for picture, mask in zip(portrait_pictures(shared_data, 1000), expected, strict=True):
        assert np.abs(stream.infer({"input.1": picture})["Identity"] - mask).max() < 0.01
        covered.append(mask.mean())
    assert max(covered) > 0.01
