"""A scorecard on disk: an .npz of its arrays, one of which is a JSON index. Bundles keep it, so it has a version."""

import json
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from ..board.base.errors import Error
from .average_precision import AveragePrecision
from .figure import Figure, Role, Subset
from .measure import Array, Measure
from .ratio import Ratio
from .scorecard import ClassName, Scorecard

_UNREADABLE = (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error)


class _Measure(BaseModel):
    kind: str
    arrays: dict[str, str]  # each field's name in the file
    values: dict[str, bool | int | float | str | None]


class _Figure(BaseModel):
    name: str
    measure: _Measure
    unit: str
    higher_is_better: bool
    role: Role


class _Subset(BaseModel):
    kind: str
    name: str
    measure: _Measure


class _Index(BaseModel):
    format: Literal[1]
    keys: list[str]
    figures: list[_Figure]
    classes: dict[int, ClassName]
    subsets: list[_Subset]
    slices: dict[str, list[int]]


def save(card: Scorecard, path: Path) -> None:
    arrays = {"boxes": card.boxes}

    def stored(measure: Measure) -> _Measure:
        record = _Measure(kind=measure.kind, arrays={}, values={})
        for field in fields(measure):
            value = getattr(measure, field.name)
            if isinstance(value, np.ndarray):
                record.arrays[field.name] = f"{field.name}-{len(arrays)}"
                arrays[record.arrays[field.name]] = value
            else:
                record.values[field.name] = value
        return record

    index = _Index(
        format=1,
        keys=card.keys,
        figures=[_Figure(**each._asdict() | {"measure": stored(each.measure)}) for each in card.figures],
        classes=card.classes,
        subsets=[_Subset(kind=each.kind, name=each.name, measure=stored(each.measure)) for each in card.subsets],
        slices=card.slices,
    )
    arrays["index"] = np.frombuffer(json.dumps(index.model_dump()).encode(), np.uint8)
    np.savez_compressed(path, allow_pickle=False, **arrays)


def load(path: Path, own_measures: Sequence[type[Measure]] = ()) -> Scorecard:
    known: list[type[Measure]] = [Ratio, AveragePrecision, *own_measures]
    kinds = {each.kind: each for each in known}
    try:
        with np.load(path, allow_pickle=False) as file:
            arrays: dict[str, Array] = dict(file)
        index = _Index.model_validate(json.loads(arrays["index"].tobytes()))

        def restored(record: _Measure) -> Measure:
            own: dict[str, Any] = {field: arrays[name] for field, name in record.arrays.items()}
            own.update(record.values)
            return kinds[record.kind](**own)

        figures = [
            Figure(each.name, restored(each.measure), each.unit, each.higher_is_better, each.role)
            for each in index.figures
        ]
        subsets = [Subset(each.kind, each.name, restored(each.measure)) for each in index.subsets]
        return Scorecard(index.keys, figures, index.classes, subsets, index.slices, arrays["boxes"])
    except _UNREADABLE as error:
        fix = "if a later release of build-engine wrote it, upgrade; otherwise build it again"
        raise Error(f"the scores in {path} cannot be read", [("cause", str(error))], fix) from error
