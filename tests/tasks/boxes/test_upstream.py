"""Both decodings against Ultralytics' predictors and Transformers' processors."""

import pickle
from pathlib import Path

import numpy as np

from support.frameworks import PYTHON, forked
from support.needs import need
from support.scenes import BATCH, CELLS, CLASSES, SIZE, assert_finds, both_ways, chances, corners, crowd
from trtbuild.board.tasks.boxes.masks import instance_mask

HEADS = {"detect": "yolov8", "segment": "yolov8-seg", "pose": "yolov8-pose", "obb": "yolov8-obb"}
# The letterbox's bars end between the masks' cells, in the middle of one, and anywhere.
FRAMES = [(640, 352), (640, 368), (333, 517), (1280, 720), SIZE]
SETTINGS = [{}, {"iou": 0.7, "score": 0.1}, {"across_classes": True, "iou": 0.6}, {"classes": [0, 3]}, {"iou": 0.2}]


def upstream(library, cases):
    need(PYTHON, "frameworks")
    Path("cases").write_bytes(pickle.dumps(cases))
    forked("torch", f"upstream_heads:{library}", {"cases": str(Path("cases").absolute())})
    return zip(cases, pickle.loads(Path("cases").read_bytes()), strict=True)


def camera(frame):
    return {"width": frame[0], "height": frame[1]}


def yolo_case(task, seed, end_to_end):
    random = np.random.default_rng([seed, len(task)])
    boxes = crowd(random, CELLS)
    extras = {
        "detect": np.zeros((BATCH, CELLS, 0)),
        "segment": random.normal(size=(BATCH, CELLS, 8)),
        "pose": random.uniform([-9, -9, 0], [170, 140, 1], (BATCH, CELLS, 7, 3)).reshape(BATCH, CELLS, 21),
        "obb": random.uniform(-np.pi / 4, 3 * np.pi / 4, (BATCH, CELLS, 1)),
    }[task]
    rows = [corners(boxes) if end_to_end and task != "obb" else boxes, chances(random, CELLS, CLASSES), extras]
    outputs = [np.concatenate(rows, 2).transpose(0, 2, 1)]
    outputs += [random.normal(size=(BATCH, 8, SIZE[1] // 4, SIZE[0] // 4))] * (task == "segment")
    detect = {"score": 0.25, "iou": 0.45, "max_detections": 60 if seed == 1 else 200, **SETTINGS[seed]}
    if end_to_end:
        detect.pop("across_classes", None)
    case = {"task": task, "outputs": outputs, "classes": CLASSES, "size": SIZE, "frame": FRAMES[seed]}
    return {**case, "detect": detect, "end_to_end": end_to_end}


def test_yolo_for_each_task_with_nms_and_end_to_end():
    cases = [yolo_case(task, seed, picks) for task in HEADS for seed in range(5) for picks in (False, True)]
    for case, (picked, expected) in upstream("ultralytics", cases):
        task, variants = case["task"], [(picked, {})]
        if case["end_to_end"]:
            variants.append((case["outputs"], {"end_to_end": True}))  # as our own export leaves it
        for outputs, options in variants:
            named = {f"output{index}": x for index, x in enumerate(outputs)}
            name = "yolo-end-to-end" if case["end_to_end"] and task == "detect" else HEADS[task]
            *ways, model = both_ways(
                name, named, case["detect"], camera(case["frame"]), labels=CLASSES, options=options
            )
            for results in ways:
                for row, wanted in enumerate(expected):
                    assert_same(results, model, row, dict(wanted), case["frame"])


def assert_same(results, model, row, wanted, frame):
    wanted["boxes"] = wanted["boxes"].clip(0, frame * 2)
    if "rotated_boxes" in wanted:  # Ultralytics encloses them in the frame, whose two scales differ by a rounding
        np.testing.assert_allclose(results["boxes"][row, : len(wanted["boxes"])], wanted.pop("boxes"), atol=1)
    if "masks" in wanted:
        masks = np.array([instance_mask(results, model, row, n) for n in range(results["num_detections"][row, 0])])
        shown, expected = np.flatnonzero(masks.any((1, 2))), wanted.pop("masks")  # it drops what has an empty mask
        assert (masks[shown] != expected).sum() <= 1e-4 * expected.sum()
        results = {"num_detections": np.full((BATCH, 1), len(shown))} | {n: results[n][:, shown] for n in wanted}
    assert_finds(results, row, **wanted)


def test_ultralytics_rt_detr():
    cases = []
    for seed in range(4):
        random = np.random.default_rng(seed)
        scores = -np.sort(-(chances(random, 300, 1) ** 0.5), 1)
        rows = [crowd(random, 300) / (SIZE * 2), scores, random.integers(CLASSES, size=scores.shape)]
        detect = {"score": 0.25, "iou": 0.45, "max_detections": 70, **SETTINGS[seed]}
        case = {"task": "rt-detr", "classes": CLASSES, "size": SIZE, "frame": FRAMES[seed], "detect": detect}
        cases.append({**case, "outputs": [np.concatenate(rows, 2)]})
    for case, (given, expected) in upstream("ultralytics", cases):
        *ways, model = both_ways("rt-detr", {"output0": given[0]}, case["detect"], camera(case["frame"]), "stretch")
        for results in ways:
            for row, wanted in enumerate(expected):
                assert_same(results, model, row, dict(wanted), case["frame"])


def test_detr_and_rt_detr():
    cases = []
    for name, queries in (("detr", 100), ("rt-detr", 300)):
        for seed, score in enumerate([0.5, 0.25, 0.02, 0.7]):
            random = np.random.default_rng(seed)
            chance = chances(random, queries, CLASSES + (name == "detr")) ** (1 / 3)
            case = {"logits": np.log(chance / (1 - chance)), "boxes": crowd(random, queries) / (SIZE * 2)}
            cases.append({**case, "name": name, "frame": FRAMES[seed], "score": score})
    for case, expected in upstream("transformers", cases):
        outputs, detect = {"logits": case["logits"], "pred_boxes": case["boxes"]}, {"score": case["score"]}
        *ways, model = both_ways(
            case["name"], outputs, detect | {"max_detections": 400}, camera(case["frame"]), "stretch"
        )
        for results in ways:
            assert not results["limits_hit"].any()
            for row, wanted in enumerate(expected):
                assert_same(results, model, row, dict(wanted), case["frame"])
