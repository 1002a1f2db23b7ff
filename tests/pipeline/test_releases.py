"""`compare`, `accuracy.baseline`, `--baseline` and named slices, through the command."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from onnx import helper

from support.labelled import COLOURS, picture
from support.small_models import save_model, statuses, write_recipe
from trtbuild.board.formats import manifest

BUNDLE = "artifacts/small/rtx"
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
SLICES = {"day": "sunny-drive", "night": "dark-drive"}


def release(name, bias=(0, 0, 0), **keys):
    """Names a picture's strongest colour. Night is dim, and has no green, so its folders are numbered otherwise."""
    for number in range(18):
        picture(
            f"sunny-drive/{COLOURS[number % 3]}/{number}.png", (8, 8), number + 200 * np.eye(3, dtype=int)[number % 3]
        )
        colour = 2 * (number % 2)
        picture(f"dark-drive/{COLOURS[colour]}/{number}.png", (8, 8), number + 20 * np.eye(3, dtype=int)[colour])
    nodes = [
        helper.make_node("GlobalAveragePool", ["x"], ["mean"], "pool"),
        helper.make_node("Flatten", ["mean"], ["flat"], "flatten"),
        helper.make_node("Gemm", ["flat", "w", "bias"], ["y"], "scores"),
    ]
    save_model(nodes, [3, 8, 8], [3], w=np.eye(3), bias=np.array(bias, float))
    Path("model.onnx").rename(f"{name}.onnx")
    own = {"head": "classifier", "labels": COLOURS, "checks": False, "accuracy": {"data": SLICES}}
    recipe = write_recipe(**{"source": {"kind": "onnx", "model": f"{name}.onnx"}, **own, **keys})
    return str(Path(recipe).rename(f"{name}.yaml"))


BLIND_AT_NIGHT = (0, 0.3, 0)


def test_eval_prints_slices_whose_classes_are_numbered_differently(cli):
    lines = [line.split() for line in cli("eval", release("new", BLIND_AT_NIGHT)).stdout.splitlines()]
    assert ["day", "18", "1.0000", "1.0000", "0.0000"] in lines and [
        "night",
        "18",
        "0.0000",
        "0.0000",
        "0.0000",
    ] in lines


def test_a_kept_bundle_gates_the_next_release_with_no_gpu(cli):
    cli(release("old"), "--out", "released", env=NO_GPU)
    kept = "released/small/rtx"
    assert not any(b"-drive" in path.read_bytes() for path in Path(kept).iterdir())
    gate = {"data": SLICES, "baseline": kept}

    cli(release("same", accuracy=gate), env=NO_GPU)
    content = manifest.read(BUNDLE)
    assert statuses(content["checks"], "baseline") == {"baseline": "pass"} and "released" not in json.dumps(content)
    assert content["accuracy"]["baseline"]["old_sha256"] == manifest.read(kept)["files"]["scores.npz"]["sha256"]

    reports = ("--report", "report.html", "--summary", "summary.md")
    for options, keys in (((), {"accuracy": gate}), (("--baseline", kept), {})):
        failed = cli(release("new", BLIND_AT_NIGHT, **keys), *reports, *options, code=1, env=NO_GPU)
        assert "slice night top-1 1.0000 to 0.0000" in failed.stderr and "slice day" not in failed.stderr
        page = Path("report.html").read_text()
        assert page.index("slice night") < page.index("Old: top-1 1.00") < page.index("<h2>Verdicts")
        summary = Path("summary.md").read_text()
        assert summary.index("slice night") < summary.index("| Verdict")

    for old, new, code in ((kept, BUNDLE, 1), (BUNDLE, "old.yaml", 0), ("old.yaml", BUNDLE, 1)):
        found = json.loads(cli("compare", old, new, "--json", code=code, env=NO_GPU).stdout)
        assert ("night" in [each["name"] for each in found["regressions"]]) == bool(code)
    assert "on 18 pictures" in cli("compare", kept, BUNDLE, "--data", "sunny-drive", env=NO_GPU).stdout
    Path(kept, "scores.npz").write_bytes(Path(BUNDLE, "scores.npz").read_bytes())
    assert "scores.npz" in cli("compare", kept, BUNDLE, code=1, env=NO_GPU).stderr


def test_a_recipe_is_a_baseline_and_a_kit_carries_the_scores(cli):
    gate = {"data": SLICES, "baseline": release("old")}
    kit = [{"target": "jetson-agx-orin-6.2", "without_board": "kit"}]
    cli(release("new", BLIND_AT_NIGHT, accuracy=gate, targets=kit), code=1)
    cli(release("new", accuracy=gate, targets=kit))
    assert Path("artifacts/small/jetson-agx-orin-6.2-kit/scores.npz").is_file()


@pytest.mark.parametrize(
    ("baseline", "text"),
    [("gone", "gone does not exist"), ("new.yaml", "this very recipe"), (BUNDLE, "copy the released")],
)
def test_a_baseline_that_cannot_serve_is_refused(cli, baseline, text):
    Path(BUNDLE).mkdir(parents=True)
    assert text in cli(release("new", accuracy={"data": SLICES, "baseline": baseline}), code=2, env=NO_GPU).stderr


def test_with_no_labels_it_shows_where_the_two_disagree_and_passes_only_agreement(cli):
    old = release("old", accuracy=None)
    new = release("new", BLIND_AT_NIGHT, accuracy=None)
    shutil.copytree("dark-drive/red", "frames")
    found = json.loads(cli("compare", old, new, "--data", "frames", "--json", "--report", "page.html", code=3).stdout)
    assert {"label": "red", "both": 0, "only_old": 9, "only_new": 0} in found["labels"] and not found["labelled"]
    assert found["worst"][0]["only_new"] == ["green"] and "<th>red</th>" in Path("page.html").read_text()
    assert "the two agree on 9 samples" in cli("compare", old, old, "--data", "frames").stdout
    assert "give --data" in cli("compare", old, new, code=2).stderr
