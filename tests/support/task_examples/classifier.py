import shutil
from pathlib import Path

from support.task_examples import write_picture as write_sample
from support.tiny_heads import keys_for

__all__ = ["keys_for", "write_labels", "write_sample"]


def write_labels(task, samples, predictions):
    for (picture,), ((category, _), *_) in zip(samples, predictions, strict=True):
        folder = Path("classes", task.board.label(category))
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(picture, folder)
    return "classes"
