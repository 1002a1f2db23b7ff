import json
import math

from support.labelled import write
from support.lidar_models import LABELS, keys_for, write_cloud

__all__ = ["keys_for", "write_labels", "write_sample"]


def write_sample(number):
    return [write_cloud(number)]


def write_labels(task, samples, predictions):
    """In nuScenes' format, as KITTI's metric reaches 1 only with over 40 labels of each class."""
    results = {cloud.stem: list(map(as_result, x.boxes)) for (cloud,), x in zip(samples, predictions, strict=True)}
    write("data/labels.json", json.dumps({"results": results}))
    return "data"


def as_result(box, labels=LABELS):
    length, width, height = box.size
    return {
        "translation": list(box.centre),
        "size": [width, length, height],
        "rotation": [math.cos(box.yaw / 2), 0, 0, math.sin(box.yaw / 2)],
        "velocity": box.velocity,
        "detection_name": labels[box.category],
    }
