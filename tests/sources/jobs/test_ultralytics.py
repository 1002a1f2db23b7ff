from pathlib import Path

import numpy as np
import pytest

from support.frameworks import built, exported, models, open_recipe, passed, refusal, run_onnx, shapes, write_recipe
from trtbuild.board.base.errors import UsageError
from trtbuild.pipeline.build import write_onnx
from trtbuild.pipeline.prepare import prepare
from trtbuild.stages.export.step import export

pytestmark = pytest.mark.usefixtures("frameworks")


def source(name, **more):
    return {"kind": "ultralytics", "model": models("ultralytics") / name, **more}


@pytest.mark.parametrize(("name", "from_yaml"), [("plain", False), ("plain", True), ("end2end", False)])
def test_detections_are_those_of_ultralytics_own_predictor(name, from_yaml):
    folder = models("ultralytics")
    described = source(f"{name}.yaml", weights=folder / f"{name}-state.pt", width=128, height=128)
    recipe = write_recipe(described if from_yaml else source(f"{name}.pt"), detect={"max_detections": 200})
    assert "source-parity" in passed(built(recipe))
    assert export(open_recipe(recipe)).source_metadata.head["end_to_end"] == (name == "end2end")
    write_onnx(open_recipe(recipe), Path("detector.onnx"))
    case = np.load(folder / f"{name}.npz")
    found = run_onnx("detector.onnx", {"images": case["images"]})
    for row in range(2):
        expected, count = case[f"arr_{row}"], found["num_detections"][row, 0]
        assert count == len(expected) > 0
        np.testing.assert_allclose(found["boxes"][row, :count].clip(0, 128), expected[:, :4], atol=0.01)
        np.testing.assert_allclose(found["scores"][row, :count], expected[:, 4], atol=1e-4)
        assert found["classes"][row, :count].tolist() == expected[:, 5].tolist()


def test_a_checkpoint_brings_its_size_and_labels():
    result = exported(source("segment.pt"))
    assert shapes(result.model.inputs) == {"images": [-1, 3, 128, 128]}
    assert shapes(result.model.outputs) == {"output0": [-1, 15, 320], "output1": [-1, 8, 32, 32]}
    assert (result.source_metadata.labels, result.source_metadata.resize, result.source_metadata.untrained) == (
        ["car", "bus", "van"],
        "letterbox",
        False,
    )
    assert result.source_metadata.head["name"] == "yolov8-seg"


def test_masks_from_a_checkpoint_and_from_our_own_export_of_it():
    write_onnx(open_recipe(write_recipe(source("segment.pt"), precision="fp16", checks=False)), Path("ours.onnx"))
    for each in (source("segment.pt"), {"kind": "onnx", "model": "ours.onnx"}):
        made = prepare(open_recipe(write_recipe(each, detect={"classes": "van"}, checks=False)))
        assert shapes(made.model.outputs)["masks"] == [-1, 100, 8]
        assert made.setup.network.decoding["classes"] == [2]


def test_a_wrong_head_is_refused_before_the_export():
    context = open_recipe(write_recipe(source("segment.pt"), head="yolov8-pose"))
    with pytest.raises(
        UsageError, match=r"recipe.yaml:\d+: head: yolov8-pose expects \(N, 4\+C\+3P.*`head: yolov8-seg`"
    ):
        export(context)


def test_the_scale_comes_from_the_files_name_and_is_never_guessed():
    text = (models("ultralytics") / "plain.yaml").read_text() + "scales: {n: [1, 0.5, 64], s: [1, 1, 64]}"
    sizes = []
    for name in ("yolo11n.yaml", "yolo11s.yaml"):
        Path(name).write_text(text)
        sizes.append(exported({"kind": "ultralytics", "model": name, "width": 64, "height": 64}).model.path.stat())
    assert sizes[0].st_size < sizes[1].st_size < 2_000_000  # and neither is Ultralytics' own model of that name
    Path("mine.yaml").write_text(text)
    assert "`scale: n`" in refusal({"kind": "ultralytics", "model": "mine.yaml"})


def test_a_wrong_source_says_what_is_wrong():
    assert "`source.width: 112`" in refusal(source("plain.pt", width=100))
    assert "write `kind: ultralytics`" in refusal({**source("plain.pt"), "kind": "pytorch"})
    Path("coco.yaml").write_text("names: [person]")
    assert "lacks `backbone` or `head`" in refusal({"kind": "ultralytics", "model": "coco.yaml"})
