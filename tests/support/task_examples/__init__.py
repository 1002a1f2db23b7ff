"""A small model of every family, for the contract that all tasks keep.

Each task's folder has a module here with:

- `keys_for(family)`: writes the model, and gives the keys of a recipe that decodes it in the engine
- `write_sample(number)`: writes one sample, and gives its files
- `write_labels(task, samples, predictions)`: labels the samples as the model answered, and gives the data's path
"""

import importlib
from pathlib import Path

import numpy as np
from PIL import Image

from trtbuild.board.tasks.registry import FOLDERS
from trtbuild.tasks.catalog import FAMILIES


def examples_of(family):
    return importlib.import_module(f"{__name__}.{FOLDERS[FAMILIES[family].task]}")


def write_picture(number, folder="data/images"):
    """Coloured blocks, 640 by 360."""
    path = Path(folder, f"{number}.png")
    path.parent.mkdir(parents=True, exist_ok=True)
    blocks = np.random.default_rng(number).integers(0, 256, (18, 32, 3), np.uint8)
    Image.fromarray(blocks.repeat(20, 0).repeat(20, 1)).save(path)
    return [path]
