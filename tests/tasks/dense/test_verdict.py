"""The verdict with no labels, and a whole build with its INT8 budget."""

from pathlib import Path

import numpy as np
import pytest

from support.dense_models import write_label
from support.small_models import statuses, write_recipe
from support.task_examples import dense as example
from trtbuild.board.base.placement import stretched
from trtbuild.board.differences.tolerance import tolerance_for
from trtbuild.board.formats import manifest
from trtbuild.board.parity.comparison import Comparison

SIZE = (160, 100)
TASKS = {"depth": "monocular-depth", "disparity": "stereo-disparity", "flow": "optical-flow"}


def scenes(kind):
    """A slope with a small object, whose value is 70."""
    for number in range(12):
        values = np.linspace(4, 18 + number, SIZE[1], dtype=np.float32)[:, None].repeat(SIZE[0], 1)
        values[30:45, 10 * number : 10 * number + 15] = 70
        yield (np.dstack([values, -values / 4]) if kind == "flow" else values)[None]


def judged(kind, change, precision="int8", maps=None):
    head = {"task": TASKS[kind], "kind": kind, "outputs": ["y"], "input": SIZE, "placement": stretched(SIZE, SIZE)}
    comparison = Comparison(tolerance_for(precision), {"head": head, "dense": {"output": kind}})
    for number, values in enumerate(maps or scenes(kind)):
        comparison.add({kind: values}, {kind: change(values.copy())}, f"sample {number}")
    return comparison


def noisy(values):
    return values * np.random.default_rng(0).normal(1, 0.02, values.shape).astype(np.float32)


def blind_at_the_left(values):
    values[:, :, :4] /= 2
    return values


@pytest.mark.parametrize("kind", TASKS)
def test_noise_passes_int8_and_fails_fp16(kind):
    comparison = judged(kind, noisy)
    assert (comparison.problem, comparison.is_vacuous) == (None, False)
    assert "on average" in judged(kind, noisy, "fp16").problem


@pytest.mark.parametrize(
    ("kind", "named"), [("depth", "40 or more metres"), ("disparity", "disparity of 64"), ("flow", "moving 40 or more")]
)
def test_damage_that_the_mean_hides_is_named(kind, named):
    assert named in judged(kind, lambda values: values.clip(-50, 50)).problem
    assert "in the left 4% of the map" in judged(kind, blind_at_the_left).problem


def test_a_scaled_flow_fails_though_its_motion_is_slight():
    slight = [values / 20 for values in scenes("flow")]
    assert "is 0.900 times what it was" in judged("flow", lambda values: 0.9 * values, maps=slight).problem


def test_still_scenes_prove_nothing():
    assert judged("flow", noisy, maps=[values / 1e4 for values in scenes("flow")]).is_vacuous


@pytest.mark.parametrize("family", ["depth", "stereo", "flow"])
def test_tensorrt_builds_what_the_gpu_test_runs(cli, family):
    keys = example.keys_for(family) | {"precision": "fp16", "profiles": {"rig": {"batch": [1, 2, 2]}}}
    for number in range(6):
        example.write_sample(number)
    cli(write_recipe(**keys, checks={"samples": "data"}, targets=["rtx"]))
    assert statuses(manifest.read("artifacts/small/rtx")["checks"], "parity") == {"parity": "pass"}


def test_the_limits_are_in_pixels_and_lower_is_better(cli):
    keys = example.keys_for("stereo") | {"camera": None, "precision": "int8", "calibration": "calibration"}
    for number in range(30, 38):
        example.write_sample(number)
    Path("data").rename("calibration")
    for number in range(16):
        example.write_sample(number)
        write_label(f"data/disparity/{number}.pfm", np.full((360, 640), 70))
    cli(write_recipe(**keys, accuracy={"data": "data", "max_drop": 2}, targets=["rtx"]))
    figures = manifest.read("artifacts/small/rtx")["accuracy"]
    assert (figures["metric"], figures["unit"], figures["higher_is_better"]) == ("EPE", "px", False)
    too_low = {"data": "data", "at_most": figures["source"] - 1}
    assert "EPE" in cli(write_recipe(**keys, accuracy=too_low, targets=["rtx"]), code=1).stderr
