"""Writes a first recipe for a model. The model is exported on the way, so the recipe fits its real tensors."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path

from ..board.base.errors import Error, UsageError
from ..board.base.files import refuse_existing, write_whole
from ..recipe.load import LoadedRecipe, load_recipe
from ..stages.context import Context, Options
from ..stages.export.step import export
from ..store.journal import Journal
from .bags import Learned, learn_from_bag
from .draft import Wishes, default_output, draft
from .lidar import with_other_file
from .samples import find_samples
from .text import opening, rest

__all__ = ["Wishes", "write_recipe"]

_BLANK = "{schema: 1, name: blank, source: {kind: onnx, model: .}}"  # a file on the hub must be read to know its kind


def write_recipe(wishes: Wishes, output: Path | None, options: Options, journal: Journal) -> Path:
    """Never replaces a file, and writes none unless the model exports."""
    output = output or default_output(wishes.model)
    refuse_existing(str(output))
    place = Path(wishes.samples).expanduser() if wishes.samples else None
    pictures = find_samples(place) if place else []
    output.parent.mkdir(parents=True, exist_ok=True)
    blank = Context(_load(_BLANK, output), options, journal)
    found = with_other_file(draft(wishes, output.parent, blank.fetcher), output.parent)
    try:
        exported = export(Context(_load(opening(found), output), options, journal))
    except Error as error:
        if "inputs" in (error.fix or ""):
            named = re.search(r"inputs: \{(.+?): \[(.+?)\]", error.fix or "")
            example = f"{named[1]}={named[2].replace(' ', '')}" if named else "NAME=N,3,224,224"
            error.details.append(
                ("note", f"`init` writes `source.inputs` from --input NAME=SHAPE[:DTYPE], as in {example}")
            )
        raise
    if exported.source_metadata.is_integer:
        raise UsageError(
            f"{wishes.model} is quantized for TensorFlow Lite, and the float model is needed",
            [("cause", "TensorRT does not take its zero points, and rounds in another way")],
            "name the float .tflite or the SavedModel that it was made from; `precision: int8` then quantizes that",
        )
    with tempfile.TemporaryDirectory() as folder:
        learned = Learned(pictures, [])
        if place and not pictures:
            learned = learn_from_bag(place, exported.model, wishes.topics, Path(folder), journal.warn)
        text = opening(found) + rest(found, exported, learned.pictures, learned.lines, journal.warn)
    _load(text, output)
    with write_whole(str(output), replace=False) as file:
        file.write(text.encode())
    return output


def _load(text: str, output: Path) -> LoadedRecipe:
    """As if `text` were in `output` already."""
    with tempfile.NamedTemporaryFile(dir=output.parent, prefix=".", suffix=".partial") as file:
        file.write(text.encode())
        file.flush()
        try:
            loaded = load_recipe(Path(file.name))
        except Error as error:
            error.message = error.message.replace(file.name, str(output))
            raise
    return replace(loaded, path=output, document=replace(loaded.document, file=str(output)))
