from pathlib import Path

from support import dense_models
from support.task_examples import write_picture

BEST_SCORE = 0
_FOLDERS = {"depth": ["images"], "stereo": ["left", "right"]}


def keys_for(family):
    source = dense_models.seeded(family)
    Path("family").write_text(family)
    head = {"name": family, "unit": dense_models.UNITS[family]}
    camera = {**dense_models.CAMERA, "inputs": dense_models.INPUTS[family]}
    return {"source": source, "head": head, "camera": camera}


def write_sample(number):
    """For the family that `keys_for` has last written."""
    family = Path("family").read_text()
    if family == "flow":
        return write_picture(number) + write_picture(number + 1)
    (first,), *others = (write_picture(number + 100 * n, f"data/{x}") for n, x in enumerate(_FOLDERS[family]))
    return [first, *(file.rename(file.with_name(first.name)) for (file,) in others)]


def write_labels(task, samples, predictions):
    for files, found in zip(samples, predictions, strict=True):
        dense_models.write_label(f"data/labels/{files[0].stem}.npy", found.values)
    return "data"
