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
    assert content["accuracy"]["baseline"]["old_sha256"] == manifest.read(kept)["files"]["scores.json.gz"]["sha256"]

    reports = ("--report", "report.html", "--summary", "summary.md")
    for options, keys in (((), {"accuracy": gate}), (("--baseline", kept), {})):
        failed = cli(release("new", BLIND_AT_NIGHT, **keys), *reports, *options, code=1, env=NO_GPU)
        assert "slice night top-1 1.0000 to 0.0000" in failed.stderr and "slice day" not in failed.stderr
        page = Path("report.html").read_text()
        assert page.index("slice night") < page.index("Old: top-1 1.00") < page.index("<h2>Verdicts")
        summary = Path("summary.md").read_text()
        assert summary.index("slice night") < summary.index("| Verdict") and "comparison.json" not in summary + page

    for old, new, code in ((kept, BUNDLE, 1), (BUNDLE, "old.yaml", 0), ("old.yaml", BUNDLE, 1)):
        found = json.loads(cli("compare", old, new, "--json", code=code, env=NO_GPU).stdout)
        assert ("night" in [each["name"] for each in found["regressions"]]) == bool(code)
    assert "on 18 pictures" in cli("compare", kept, BUNDLE, "--data", "sunny-drive", env=NO_GPU).stdout
    Path(kept, "scores.json.gz").write_bytes(Path(BUNDLE, "scores.json.gz").read_bytes())
    assert "scores.json.gz" in cli("compare", kept, BUNDLE, code=1, env=NO_GPU).stderr


def test_a_bundle_with_only_class_figures_is_judged_on_those(cli):
    """As the first release wrote them."""
    cli(release("old", accuracy="dark-drive"), env=NO_GPU)
    content = manifest.read(BUNDLE)
    for name in ("scores.json.gz", "scores-fp32.json.gz"):
        del content["files"][name]
        Path(BUNDLE, name).unlink()
    for key in ("unit", "higher_is_better", "parts", "changes", "sample_kind", "baseline"):
        del content["accuracy"][key]
    Path(BUNDLE, manifest.MANIFEST).write_bytes(manifest.encode(content))
    assert "not judged: sizes, slices" in cli("compare", BUNDLE, "old.yaml", env=NO_GPU).stdout
    new = release("new", BLIND_AT_NIGHT, accuracy="dark-drive")
    assert "class red top-1 1.0000 to 0.0000" in cli("compare", BUNDLE, new, code=1, env=NO_GPU).stderr
    assert "different data" in cli("compare", BUNDLE, new, "--data", "sunny-drive", code=3, env=NO_GPU).stderr
    del content["accuracy"]
    Path(BUNDLE, manifest.MANIFEST).write_bytes(manifest.encode(content))
    assert "built with no labelled data" in cli("compare", BUNDLE, new, code=3, env=NO_GPU).stderr
    built = cli(new, "--out", "next", "--baseline", BUNDLE, "--summary", "summary.md", env=NO_GPU)
    assert "only one of the two was scored" in built.stderr and "only one of" in Path("summary.md").read_text()


def test_a_rare_class_that_fp16_loses_fails_the_build_though_the_mean_passes(cli):
    """A large number is added to blue's score and taken off again."""
    nodes = [
        helper.make_node("GlobalAveragePool", ["x"], ["mean"], "pool"),
        helper.make_node("Flatten", ["mean"], ["flat"], "flatten"),
        helper.make_node("Add", ["flat", "large"], ["coarse"], "up"),
        helper.make_node("Sub", ["coarse", "large"], ["y"], "down"),
    ]
    save_model(nodes, [3, 8, 8], [3], large=np.array([0, 0, 4096.0]))
    for number in range(100):
        colour = 2 if number < 4 else number % 2
        picture(f"data/{COLOURS[colour]}/{number}.png", (8, 8), number + 100 * np.eye(3, dtype=int)[colour])
    accuracy = {"data": "data", "max_drop": 0.05}
    recipe = write_recipe(head="classifier", labels=COLOURS, checks=False, precision="fp16", accuracy=accuracy)
    error = cli(recipe, code=1, env=NO_GPU).stderr
    assert "drop 0.0400" in error and "clearly damaged: class blue 1.000 to 0.000" in error


def test_a_recipe_is_a_baseline_and_a_kit_carries_the_scores(cli):
    gate = {"data": SLICES, "baseline": release("old")}
    kit = [{"target": "jetson-agx-orin-6.2", "without_board": "kit"}]
    cli(release("new", BLIND_AT_NIGHT, accuracy=gate, targets=kit), code=1)
    cli(release("new", accuracy=gate, targets=kit))
    assert Path("artifacts/small/jetson-agx-orin-6.2-kit/scores.json.gz").is_file()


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
