"""From a recipe's `head`, `detect` and `segment` to its final graph."""

import numpy as np
import pytest

from support import tiny_heads
from support.frameworks import open_recipe
from support.graphs import normal, run_file, write_model
from support.small_models import DRAWINGS, statuses, write_recipe
from trtbuild.board.base.check import to_records
from trtbuild.board.base.errors import UsageError
from trtbuild.board.tasks.registry import open_task
from trtbuild.pipeline.prepare import prepare
from trtbuild.pipeline.setup import make_setup
from trtbuild.stages.export.step import export

ULTRALYTICS = {"stride": 32, "task": "detect", "names": {0: "car", 1: "bus", 2: "van"}}


def set_up(**keys):
    """The network, and the warnings on the way."""
    context = open_recipe(write_recipe(**keys))
    return make_setup(context, export(context)).network, context.journal.warnings


def prepared(**keys):
    return prepare(open_recipe(write_recipe(**keys)))


def shapes(tensors):
    return {tensor["name"]: tensor["shape"] for tensor in tensors}


@pytest.mark.parametrize("head", [name for name in tiny_heads.HEADS if name != "user"])
def test_the_engines_graph_gives_what_numpy_makes_of_the_raw_outputs(head):
    keys = {**tiny_heads.keys_for(head), "checks": False}
    whole, alone = prepared(**keys), prepared(**{**keys, "detect": False, "segment": False})
    assert alone.model.outputs == alone.setup.network.model.outputs
    frame = np.random.default_rng(0).integers(0, 256, (2, 27, 32), np.uint8).repeat(20, 1).repeat(20, 2)
    found = run_file(whole.model.path, frame=frame)
    expected = alone.setup.network.task.board.results(run_file(alone.model.path, frame=frame))
    assert shapes(whole.model.outputs) == {name: [-1, *x.shape[1:]] for name, x in expected.items()}
    for name, values in expected.items():
        assert np.isclose(found[name], values, atol=1e-3).mean() > (0.9999 if head == "semantic" else 1 - 1e-9), name
    assert "num_detections" not in found or found["num_detections"].min() >= 5


@pytest.mark.parametrize("head", ["yolov8-seg", "semantic"])
def test_the_cpu_checks_pass_in_fp16(head):
    keys = {**tiny_heads.keys_for(head), "inputs": {"images": "picture"}, "precision": "fp16"}
    assert set(statuses(to_records(prepared(**keys, checks=DRAWINGS).checks), "").values()) == {"pass"}


def test_metadata_names_the_head_and_the_labels_as_a_recipe_would():
    tiny_heads.write_model("yolov8", **ULTRALYTICS)
    network, _ = set_up()
    assert (network.head["name"], network.image["resize"], network.decodes) == ("yolov8", "letterbox", False)
    network, _ = set_up(detect={"classes": ["van", 0]})
    assert (network.image["resize"], network.image["fill"], network.decoding["classes"]) == ("letterbox", 114, [0, 2])
    with pytest.raises(UsageError, match="2 labels"):
        set_up(labels=["a", "b"])
    for changed in (tiny_heads.OUTPUTS["detr"], lambda net: {"boxes": net.join(*net.boxes(), net.columns(1))}):
        tiny_heads.write_model("yolov8", outputs=changed, **ULTRALYTICS)
        assert set_up()[0].head is None


def test_a_written_head_brings_its_pictures_below_the_recipes():
    tiny_heads.write_model("yolox")
    image = set_up(head="YOLOX", image={"fill": 0})[0].image
    assert [image[key] for key in ("resize", "channels", "scale", "fill")] == ["corner", "bgr", 1, 0]


@pytest.mark.parametrize(
    ("model", "keys", "words"),
    [
        ("yolox", {"detect": {}}, r"gives 'output' \(N, 420, 8\); that looks like `head: yolox`"),
        ("yolox", {"head": "yolov5"}, r"expects \(N, 3A, 5\+C\).*'output' \(N, 420, 8\) from a picture of 160x128"),
        ("yolox", {"head": "yolov8", "labels": list("abc")}, "write `head: yolox`"),
        ("yolox", {"head": "darknet"}, "of a Darknet source"),
        ("yolox", {"head": "yolov9"}, "'yolov9' is not allowed"),
        ("yolox", {"head": {"name": "yolox", "keypoints": [17, 3]}}, "`keypoints` does not apply to yolox"),
        ("yolox", {"head": {"name": "yolox", "classes": 4}}, "has 3 classes, not 4"),
        ("yolox", {"head": "yolox", "segment": {}}, "is for `head: semantic`"),
        ("yolox", {"head": "yolox", "detect": {"plugin": True}}, "only Darknet heads"),
        ("yolox", {"head": "yolox", "detect": {"classes": 3}}, "past the model's 3 classes"),
        ("yolox", {"head": "yolox", "detect": {"classes": "car"}}, "`labels` gives none"),
        ("yolox", {"head": "yolox", "labels": ["car", "b", "c"], "detect": {"classes": "cars"}}, "mean 'car'"),
        ("yolov8", {"head": "yolo-end-to-end"}, r"expects \(N, K, 6\).*`head: yolov8`"),
        ("yolov8", {"head": "rt-detr"}, r"expects logits \(N, Q, C\)"),
        ("yolov8", {"head": "yolov8-seg"}, "expects prototypes"),
        ("yolov8-seg", {"head": "yolov8"}, "looks like `head: yolov8-seg`"),
        ("semantic", {"head": "semantic", "detect": {}}, "write `segment: {}`"),
        ("classifier", {"head": "classifier", "labels": ["a", "b"]}, "there are 2 labels, and the model has 3"),
        ("classifier", {"head": "semantic"}, r"expects scores \(N, C, h, w\)"),
    ],
)
def test_a_head_that_does_not_fit_says_why(model, keys, words):
    tiny_heads.write_model(model)
    with pytest.raises(UsageError, match=f"recipe.yaml.*{words}"):
        set_up(**keys)


def test_a_classifier_without_a_head_only_warns_of_its_labels():
    tiny_heads.write_model("classifier")
    network, warnings = set_up(labels=["a", "b"])
    assert network.head is None and "there are 2 labels, and the model has 3 classes" in warnings[0]
    assert not set_up(labels=list("abc"))[1]


def test_a_classifier_with_two_rows_of_scores_asks_which():
    def rows(net):
        return {
            name: net.ops.reduce("ReduceMax", net.columns(count, cells=2), [2])
            for name, count in (("colour", 4), ("make", 3))
        }

    tiny_heads.write_model("classifier", outputs=rows)
    with pytest.raises(UsageError, match=r"'colour', 'make' all fit; name one with `head\.output`"):
        set_up(head="classifier")
    assert set_up(head={"name": "classifier", "output": "make"})[0].head["outputs"] == ["make"]
    assert set_up(head="classifier", labels=list("abc"))[0].head["outputs"] == ["make"]
    tiny_heads.write_model("classifier", outputs=rows, stride=1, task="classify", names={0: "a", 1: "b"})
    assert set_up()[0].head is None


def test_raw_grids_need_their_anchors():
    def grids(net):
        return {str(s): net.ops.reshape(net.maps(24, s), 3, 128 // s, 160 // s, 8) for s in tiny_heads.STRIDES}

    tiny_heads.write_model("yolov5", outputs=grids)
    with pytest.raises(UsageError, match=r"anchors.*YOLOv7 have \[\[12, 16"):
        set_up(head="yolov7")
    assert set_up(head={"name": "yolov7", "anchors": [[9] * 6] * 3})[0].head["classes"] == 3


def test_other_outputs_stay_only_where_the_recipe_lists_them():
    tiny_heads.write_model("yolov8", outputs=lambda net: {**tiny_heads.OUTPUTS["yolov8"](net), "road": net.maps(2, 4)})
    keys = {"head": "yolov8", "detect": {}, "checks": False}
    assert "leaves out the outputs road" in set_up(**keys)[1][0]
    assert list(shapes(prepared(**keys, outputs=["output0", "road"]).model.outputs))[-2:] == ["limits_hit", "road"]


def test_a_listed_output_cannot_have_the_name_of_a_result():
    tiny_heads.write_model("yolov8", outputs=lambda net: {**tiny_heads.OUTPUTS["yolov8"](net), "masks": net.maps(2, 4)})
    with pytest.raises(UsageError, match="keeps the name 'masks'"):
        set_up(head="yolov8", detect={}, outputs=["output0", "masks"])
    renamed = {"output0": "boxes", "masks": "road"}
    assert set_up(head="yolov8", detect={}, outputs=renamed)[0].other_outputs == ("road",)


@pytest.mark.parametrize("detect", [{}, False])
def test_a_rig_whose_head_gives_a_row_for_each_view(detect):
    text = """g (float[N,2,3,8,8] views) => (float[M,4,3] logits, float[M,4,4] pred_boxes) {
        x = Reshape(views, rows)
        logits = MatMul(x, to_logits)
        b = MatMul(x, to_boxes)
        pred_boxes = Sigmoid(b)
    }"""
    write_model(text, rows=[-1, 4, 48], to_logits=normal(48, 3), to_boxes=normal(48, 4) / 8)
    made = prepared(head="rt-detr", detect=detect, profiles={"two": {"batch": [1, 2, 2]}})
    found = statuses(to_records(made.checks), "")
    assert (found["parity"], found["batch-invariance"]) == ("pass", "skipped")


def test_open_sizes_come_from_the_profile():
    write_model("g (float[N,3,H,W] x) => (float[N,C,A,B] y) { a = ReduceMean<axes=[1]>(x) y = Sigmoid(a) }")
    keys = {"head": "semantic", "segment": {}}
    made = prepared(**keys, profiles={"one": {"shapes": {"x": [1, 3, 8, 12]}}})
    x = np.random.default_rng(0).normal(size=(1, 3, 8, 12)).astype("f4")
    assert np.array_equal(run_file(made.model.path, x=x)["y"], x.mean(1) > 0)  # the threshold is a probability's
    many = {"many": {"shapes": {"x": {"min": [1, 3, 8, 8], "opt": [1, 3, 8, 12], "max": [1, 3, 16, 16]}}}}
    with pytest.raises(UsageError, match="needs one size for 'x'"):
        set_up(**keys, profiles=many)
    description = set_up(head="semantic", profiles=many)[0].description
    assert open_task(description).results({"y": np.ones((1, 1, 9, 7))})["y"].shape == (1, 9, 7)


@pytest.mark.parametrize(("shape", "order"), [("4,8,16", "0,1,2,3"), ("8,16,4", "0,3,1,2")])
def test_a_picture_of_four_channels_and_classes_as_floats(shape, order):
    write_model(f"""g (float[N,{shape}] x) => (float[N,1,8,16] y) {{
        a = Transpose<perm=[{order}]>(x) b = ArgMax<axis=1>(a) y = Cast<to=1>(b) }}""")
    head = set_up(head="semantic", segment={})[0].head
    assert (head["input"], head["forms"][0]["holds"]) == ([16, 8], "classes")


def test_rt_detrs_own_export_loses_its_size_input():
    text = """g (float[N,3,8,16] images, int64[N,2] orig_target_sizes)
        => (int64[N,2] labels, float[N,2,4] boxes, float[N,2] scores) {
        a = ReduceMean<axes=[2,3], keepdims=0>(images)
        scores = MatMul(a, w)
        labels = Cast<to=7>(scores)
        b = Concat<axis=1>(orig_target_sizes, orig_target_sizes)
        c = Cast<to=1>(b)
        d = Unsqueeze(c, one)
        boxes = Mul(d, corners)
    }"""
    corners = np.float32([[[0, 0, 0.5, 0.5], [0.25, 0.5, 1, 1]]])
    write_model(text, w=np.float32([[0.5, 0.9], [0, 0], [0, 0]]), one=[1], corners=corners)
    made = prepared(head="d-fine", detect={}, camera={"format": "rgb", "width": 64, "height": 48})
    found = run_file(made.model.path, frame=np.full((1, 48, 64, 3), 255, np.uint8))
    assert found["boxes"][0, :3].tolist() == [[16, 24, 64, 48], [0, 0, 32, 24], [0] * 4]
    assert "fail" not in statuses(to_records(made.checks), "").values()
