from pathlib import Path

from support.crop_models import keys_for, write_sample

__all__ = ["keys_for", "write_labels", "write_sample"]

IS_PRIVATE = True


def write_labels(task, samples, predictions):
    rows = (f"images/{picture.name}\t{read.text}\n" for (picture,), read in zip(samples, predictions, strict=True))
    Path("data/labels.txt").write_text("".join(rows))
    return "data"
