"""A scorecard on disk: gzipped JSON, with each table as an .npy in base64. Bundles keep it, so it has a version."""

import base64
import gzip
import io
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

_UNREADABLE = (OSError, ValueError, KeyError, TypeError, EOFError, zlib.error)


class _Measure(BaseModel):
    kind: str
    arrays: dict[str, str]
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


class _Scorecard(BaseModel):
    format: Literal[1]
    keys: list[str]
    figures: list[_Figure]
    classes: dict[int, ClassName]
    subsets: list[_Subset]
    slices: dict[str, list[int]]
    boxes: str


def save(card: Scorecard, path: Path) -> None:
    stored = _Scorecard(
        format=1,
        keys=card.keys,
        figures=[_Figure(**each._asdict() | {"measure": _stored(each.measure)}) for each in card.figures],
        classes=card.classes,
        subsets=[_Subset(kind=each.kind, name=each.name, measure=_stored(each.measure)) for each in card.subsets],
        slices=card.slices,
        boxes=_encoded(card.boxes),
    )
    path.write_bytes(gzip.compress(stored.model_dump_json().encode(), compresslevel=6, mtime=0))


def load(path: Path, own_measures: Sequence[type[Measure]] = ()) -> Scorecard:
    known: list[type[Measure]] = [Ratio, AveragePrecision, *own_measures]
    kinds = {each.kind: each for each in known}

    def restored(record: _Measure) -> Measure:
        own: dict[str, Any] = {name: _decoded(text) for name, text in record.arrays.items()}
        own.update(record.values)
        return kinds[record.kind](**own)

    try:
        stored = _Scorecard.model_validate_json(gzip.decompress(path.read_bytes()))
        figures = [
            Figure(each.name, restored(each.measure), each.unit, each.higher_is_better, each.role)
            for each in stored.figures
        ]
        subsets = [Subset(each.kind, each.name, restored(each.measure)) for each in stored.subsets]
        return Scorecard(stored.keys, figures, stored.classes, subsets, stored.slices, _decoded(stored.boxes))
    except _UNREADABLE as error:
        fix = "if a later release of build-engine wrote it, upgrade; otherwise build it again"
        raise Error(f"the scores in {path} cannot be read", [("cause", str(error))], fix) from error


def _stored(measure: Measure) -> _Measure:
    own = {field.name: getattr(measure, field.name) for field in fields(measure)}
    arrays = {name: _encoded(value) for name, value in own.items() if isinstance(value, np.ndarray)}
    return _Measure(kind=measure.kind, arrays=arrays, values={name: own[name] for name in own if name not in arrays})


def _encoded(array: Array) -> str:
    data = io.BytesIO()
    np.save(data, array, allow_pickle=False)
    return base64.b64encode(data.getvalue()).decode()


def _decoded(text: str) -> Array:
    return np.asarray(np.load(io.BytesIO(base64.b64decode(text)), allow_pickle=False))
