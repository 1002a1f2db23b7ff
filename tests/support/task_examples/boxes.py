import numpy as np

from support import tiny_heads
from support.labelled import write
from support.task_examples import write_picture as write_sample
from trtbuild.board.tasks.boxes import rotated

__all__ = ["keys_for", "write_labels", "write_sample"]


def keys_for(family):
    """Stretched, as a box within a letterbox's bars has no area in the frame, and so matches no label."""
    return {**tiny_heads.keys_for(family), "image": {"resize": "stretch"}}


def write_labels(task, samples, predictions):
    for (picture,), found in zip(samples, predictions, strict=True):
        write(f"data/labels/{picture.stem}.txt", "".join(_line(each) for each in found.objects))
    return "data"


def _line(found):
    if found.rotated_box:
        points = rotated.corners(found.rotated_box)
    else:
        low, high = np.reshape(found.box, (2, 2))
        points = np.array([(low + high) / 2, high - low])
    return " ".join(map(str, [found.category, *(points / (640, 360)).ravel()])) + "\n"
