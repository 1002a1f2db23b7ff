import base64
import io
import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

from support.reported import DETECT, NO_GPU, PASSED, answer, detector, references, result, scene
from support.small_models import write_recipe
from trtbuild.board.formats import manifest
from trtbuild.board.job.gpu_checks.judge import judge
from trtbuild.board.tasks.registry import open_task
from trtbuild.bundle.diff import diff
from trtbuild.pictures import seeded_picture
from trtbuild.pipeline.report import Report
from trtbuild.reporting import write_reports
from trtbuild.reporting.jobs import judge as judge_run
from trtbuild.reporting.jobs import judge_bundle
from trtbuild.reporting.samples import gallery_of

ORANGE = (240, 120, 20)
SOURCE, ENGINE = (1, 0.875, 8, 8, 40, 32), (1, 0.8711, 8.25, 8, 40, 32)


def gallery(folder):
    return gallery_of(judge_bundle(str(folder)), {})


def sample(image=()):
    return references(Image.new("RGB", (64, 48), ORANGE), answer(SOURCE), image=image)


def test_the_engines_side_is_what_the_gpu_checks_were_answered():
    """A function stands in for the engine."""
    found, files = sample()
    content = manifest.read(str(detector(folder="plain", files=files)))
    assert content["model"]["detect"] == DETECT

    def infer(_profile, feed, _byte):
        return {name: value.repeat(len(feed["images"]), axis=0) for name, value in answer(ENGINE).items()}

    checks = judge(infer, content, found, {"tolerance": {}, "checks": ["parity"]}, lambda _: None)
    shown = gallery(detector(files=files, checks=json.loads(json.dumps(checks))))
    assert [(x.caption, x.box) for x in shown.samples[0].source.drawn] == [("dog 0.88", [8, 8, 40, 32])]
    assert [(x.caption, x.box) for x in shown.engine[0].drawn] == [("dog 0.87", (8.25, 8, 40, 32))]
    assert not [found.key for found in diff("plain", "artifacts/net/orin") if "samples" in found.key]


@pytest.mark.parametrize(("checks", "why"), [(NO_GPU, "not run on a GPU"), (PASSED, "kept no results")])
def test_the_sources_detections_never_stand_in_for_the_engines(checks, why):
    shown = gallery(detector(files=sample()[1], checks=checks))
    assert shown.samples[0].source.count == 1 and shown.engine == {} and why in shown.absent


def kept(outputs, model):
    task = open_task(model)
    return json.loads(json.dumps({"index": 0, **task.to_record(task.predict(outputs))}))


def layer_of(found):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(found.layer.split(",")[1]))))


@pytest.mark.parametrize("task", ["segment", "pose", "obb", "semantic", "classify"])
def test_every_kind_of_result_is_drawn_on_both_sides(task):
    outputs, model = scene(task)
    _, files = references(Image.new("RGB", (64, 48), ORANGE), outputs)
    checks = [*PASSED, {"id": "gpu-parity", "status": "pass", "samples": [kept(outputs, model)]}]
    folder = detector(model=model, files=files, checks=checks)
    shown = gallery(folder)
    source, engine = shown.samples[0].source, shown.engine[0]
    assert (source.count, source.legend) == (engine.count, engine.legend)
    write_reports([result(folder)], html=Path("r.html"))
    page = Path("r.html").read_text()
    if task == "classify":
        assert page.count("</i>dog 0.75") == 2
    else:
        assert layer_of(source)[..., 3].any() and np.array_equal(layer_of(source), layer_of(engine))
        assert page.count(source.layer) == 2
    assert page.count("<rect") == 2 * (task in ("segment", "pose"))


def test_both_results_of_a_failed_check_are_drawn(cli):
    """FP16 cannot tell the two classes' scores apart."""
    text = """<ir_version: 8, opset_import: ["": 13]> net (float[1,3,48,64] x) => (float[1,2,48,64] y)
    <float[2,3,1,1] w = {1, 0, 0, 0, 1, 0}, float[2] b = {4000, 4000}> { y = Conv(x, w, b) }"""
    onnx.save(onnx.parser.parse_model(text), "model.onnx")
    Path("pictures").mkdir()
    for seed in range(3):
        seeded_picture(np.random.default_rng(seed)).save(f"pictures/{seed}.png")
    recipe = write_recipe(precision="fp16", head="semantic", checks={"samples": "pictures"})
    (job,) = judge_run(Report.model_validate_json(cli(recipe, "--json", "--report", "r.html", code=1).stdout))
    shown = gallery_of(job, {})
    assert shown.samples[0].source.layer != shown.engine[0].layer and "png" in shown.samples[0].name
    assert "Converted, on the CPU" in Path("r.html").read_text()
    shutil.rmtree(dict(job.problem.details)["saved"])
    assert "not on this machine" in gallery_of(job, {}).absent


def test_normalisation_and_channel_order_are_undone():
    image = {"channels": "bgr", "mean": [0.4, 0.5, 0.6], "std": [0.2, 0.3, 0.25]}
    url = gallery(detector(image, files=sample(image)[1])).samples[0].picture
    picture = Image.open(io.BytesIO(base64.b64decode(url.split(",")[1])))
    assert picture.size == (64, 48) and np.asarray(picture)[20, 20].tolist() == pytest.approx(ORANGE, abs=3)


def test_references_that_are_absent_damaged_or_unreadable_are_not_drawn():
    (detector(folder="damaged", files=sample()[1]) / "references.npz").write_bytes(b"PK")
    detector(folder="absent"), detector(folder="unreadable", files={"references.npz": b"PK\3\4"})
    for folder, why in (("absent", "no references"), ("damaged", "damaged"), ("unreadable", "cannot be drawn")):
        assert not gallery(folder).samples and why in gallery(folder).absent
