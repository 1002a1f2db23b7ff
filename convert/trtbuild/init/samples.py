"""Tries heads and picture settings on a user's samples, and keeps those with which the model sees the most."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import PIL.Image

from .. import pictures
from ..board.base.errors import UsageError
from ..board.base.json_types import Json
from ..board.base.media import PICTURES, files_below
from ..graph.session import Session
from ..recipe.flow import flow
from ..recipe.pictures import Image
from ..tasks.families import Reading, with_fixed_inputs
from ..tasks.raw import RawModel
from ..tasks.registry import host_task

_FIRST_ROUND = 4  # pictures, on which every setting is tried
_MOST = 16  # pictures, on which the best few are
_FINALISTS = 3
_CLOSE = 0.97  # of the best evidence
_VALUES = ("channels", "scale", "mean", "std")
_NORMALISATIONS: tuple[Json, ...] = (  # for RGB
    {},
    {"scale": 1.0},
    {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]},
    {"mean": [0.5], "std": [0.5]},
    {"scale": 1.0, "mean": [123.0, 117.0, 104.0]},
)


class Choice(NamedTuple):
    reading: Reading
    image: Json
    comment: str


class _Trial(NamedTuple):
    reading: Reading
    image: Json
    is_usual: bool


def find_samples(place: Path) -> list[Path]:
    """Some of the pictures there, spread over all of them."""
    if not place.exists():
        raise UsageError(f"--samples {place} does not exist", fix="name a folder of pictures, or one picture")
    found = [path for path in (files_below(place) if place.is_dir() else [place]) if path.suffix.lower() in PICTURES]
    return found[:: -(-len(found) // _MOST)] if found else []


def choose(
    raw: RawModel, readings: Sequence[Reading], usual: Sequence[Json], files: Sequence[Path], *, tries_settings: bool
) -> Choice | None:
    """`usual` has each reading's own picture settings. None if the task cannot tell, or nothing is ever found."""
    if not (readings and raw.picture and host_task({"head": readings[0].head}).tests_sense):
        return None
    blank = raw.plain_feed()[raw.picture]
    if pictures.channel_axis(blank.shape) is None:
        return None
    trials = [
        _Trial(reading, image, image is own)
        for reading, own in zip(readings, usual, strict=True)
        for image in [own, *(_other_settings(own, blank.dtype.kind == "f") if tries_settings else ())]
    ]
    session = Session(raw.graph(), fast=True)
    first = _totals(raw, session, dict(enumerate(trials)), files[:_FIRST_ROUND])
    order = sorted(first, key=first.__getitem__, reverse=True)
    finalists = order[:_FINALISTS]
    later = _totals(raw, session, {number: trials[number] for number in finalists}, files[_FIRST_ROUND:])
    means = {number: (first[number] + later[number]) / len(files) for number in finalists}
    best = max(means.values())
    if not best:
        return None
    ties = [number for number in order if first[number] >= _CLOSE * first[order[0]]]
    if len(ties) > _FINALISTS:
        chosen = next((trials[number] for number in ties if trials[number].is_usual), trials[ties[0]])
        is_decided = all(trials[number].reading is chosen.reading for number in ties)
        return Choice(chosen.reading, chosen.image, "a guess: the samples favour no setting") if is_decided else None
    ranked = sorted(means, key=means.__getitem__, reverse=True)
    close = [trials[number] for number in ranked if means[number] >= _CLOSE * best]
    chosen = next((trial for trial in close if trial.is_usual), close[0])
    comment = f"finds the most in {len(files)} of the samples; `resize` is a guess"
    for rival in [trial for trial in close if trial is not chosen][:1]:
        other = flow(rival.image) if rival.reading is chosen.reading else f"`head: {rival.reading.written}`"
        comment += f", and {other} does nearly as well"
    return Choice(chosen.reading, chosen.image, comment)


def _other_settings(own: Json, takes_floats: bool) -> Iterator[Json]:
    """Each states all four values, as the head's own would fill those that it left out."""
    kept = {key: value for key, value in own.items() if key not in _VALUES}
    defaults = Image().model_dump()
    for normalisation in _NORMALISATIONS if takes_floats else [{"scale": 1.0}]:
        for channels in ("rgb", "bgr"):
            values = {
                key: x[::-1] if isinstance(x, list) and channels == "bgr" else x for key, x in normalisation.items()
            }
            image = {**kept, **{key: defaults[key] for key in _VALUES}, "channels": channels, **values}
            if Image(**image) != Image(**own):
                yield image


def _totals(raw: RawModel, session: Session, trials: Mapping[int, _Trial], files: Sequence[Path]) -> dict[int, float]:
    """Each trial's evidence, summed over the files. Trials with the same settings share a run of the model."""
    totals = dict.fromkeys(trials, 0.0)
    by_settings: dict[str, list[int]] = {}
    for number, trial in trials.items():
        by_settings.setdefault(Image(**trial.image).model_dump_json(), []).append(number)
    for picture in map(pictures.open_picture, files):
        for numbers in by_settings.values():
            outputs, mirrored = _answers(raw, session, trials[numbers[0]], picture)
            for number in numbers:
                totals[number] += host_task({"head": trials[number].reading.head}).evidence(outputs, mirrored)
    return totals


def _answers(raw: RawModel, session: Session, trial: _Trial, picture: PIL.Image.Image) -> list[Json]:
    """For the picture as the model gets it, and for the mirror image of that."""
    assert raw.picture
    feed = with_fixed_inputs(raw.plain_feed(), trial.reading.head)
    blank = feed[raw.picture]
    row, _ = pictures.to_input(picture, blank.shape, blank.dtype.name, Image(**trial.image).model_dump())
    mirrored = np.flip(row, 2 if raw.channels_last else 3)
    return [session.run(feed | {raw.picture: np.repeat(x, len(blank), 0)}) for x in (row, mirrored)]
