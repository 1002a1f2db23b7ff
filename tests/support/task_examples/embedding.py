import shutil
from pathlib import Path

from support.crop_models import keys_for, write_sample

__all__ = ["keys_for", "write_labels", "write_sample"]

IS_PRIVATE = True


def write_labels(task, samples, predictions):
    for camera, part in enumerate(("query", "bounding_box_test")):
        Path("market", part).mkdir(parents=True)
        for identity, (picture,) in enumerate(samples, 1):
            shutil.copy(picture, f"market/{part}/{identity:04}_c{camera}s1.png")
    return "market"
