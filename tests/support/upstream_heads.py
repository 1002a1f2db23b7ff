"""Runs in the frameworks' interpreter: Ultralytics' and Transformers' own post-processing, on pickled cases."""

import os
import pickle
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch


def _answer(request, one):
    path = Path(request["cases"])
    path.write_bytes(pickle.dumps([one(**case) for case in pickle.loads(path.read_bytes())]))
    return {}


def ultralytics(request, _progress):
    os.environ.update(YOLO_OFFLINE="true", YOLO_CONFIG_DIR=os.path.dirname(request["cases"]), YOLO_VERBOSE="false")
    return _answer(request, _predict)


def _predict(task, outputs, classes, size, frame, detect, end_to_end=False):
    """Gives what the predictor was given too: an end-to-end head picks its rows first."""
    from ultralytics.cfg import get_cfg
    from ultralytics.models import rtdetr, yolo
    from ultralytics.nn.modules import Detect

    raw = [torch.tensor(x, dtype=torch.float32) for x in outputs]
    if end_to_end:
        raw[0] = Detect(classes, ch=(16,)).postprocess(raw[0].permute(0, 2, 1))
    given = [x.numpy().copy() for x in raw]
    predictor = object.__new__(
        {
            "detect": yolo.detect.DetectionPredictor,
            "segment": yolo.segment.SegmentationPredictor,
            "pose": yolo.pose.PosePredictor,
            "obb": yolo.obb.OBBPredictor,
            "rt-detr": rtdetr.RTDETRPredictor,
        }[task]
    )
    predictor.args = get_cfg(overrides={"retina_masks": True, "classes": detect.get("classes")})
    settings = {"conf": detect["score"], "iou": detect["iou"], "max_det": detect["max_detections"], "task": task}
    vars(predictor.args).update(settings, agnostic_nms=detect.get("across_classes", False))
    predictor.model = SimpleNamespace(names=dict(enumerate("c" * classes)), end2end=end_to_end, kpt_shape=(7, 3))
    predictor.batch = [["picture"] * len(raw[0])]
    frames = [np.zeros((*frame[::-1], 3), np.uint8)] * len(raw[0])
    results = predictor.postprocess(raw if raw[1:] else raw[0], torch.zeros(len(frames), 3, *size[::-1]), frames)
    return given, list(map(_as_ours, results))


def _as_ours(result):
    boxes = result.boxes if result.obb is None else result.obb
    found = {"boxes": boxes.xyxy, "scores": boxes.conf, "classes": boxes.cls}
    if result.obb is not None:
        found["rotated_boxes"] = boxes.xywhr
    for name in ("masks", "keypoints"):
        if getattr(result, name) is not None:
            found[name] = getattr(result, name).data
    return {name: x.numpy() for name, x in found.items()}


def transformers(request, _progress):
    return _answer(request, _post_process)


def _post_process(name, logits, boxes, frame, score):
    from transformers import DetrImageProcessor, RTDetrImageProcessor

    processor = (DetrImageProcessor if name == "detr" else RTDetrImageProcessor)()
    outputs = SimpleNamespace(logits=torch.tensor(logits).float(), pred_boxes=torch.tensor(boxes).float())
    found = []
    for result in processor.post_process_object_detection(outputs, score, [frame[::-1]] * len(logits)):
        order = result["scores"].argsort(descending=True)
        found.append({key.replace("labels", "classes"): x[order].numpy() for key, x in result.items()})
    return found
