from pathlib import Path

from PIL import Image

from support.task_examples import write_picture as write_sample
from support.tiny_heads import keys_for

__all__ = ["keys_for", "write_labels", "write_sample"]


def write_labels(task, samples, predictions):
    for (picture,), masks in zip(samples, predictions, strict=True):
        for output, mask in masks.items():
            Path("data/masks", output).mkdir(parents=True, exist_ok=True)
            Image.fromarray(mask.astype("u1")).save(Path("data/masks", output, picture.name))
    return "data"
