"""For `init`: finds a stereo or flow model's unit and picture settings, from its answers to a shifted picture."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import PIL.Image

from ... import pictures
from ...board.base.json_types import Json
from ...board.tasks.dense.decoding import FLOW, Decoder, lengths
from ...graph.constants import Array
from ...graph.session import Session
from ...recipe.pictures import Image
from ..base import Examination, Warn
from ..raw import RawModel
from ..registry import module_of
from .fitting import MapOutput, picture_slots, unit_sizes

_SETTINGS: tuple[Json, ...] = (
    {"mean": [0.0], "std": [1.0]},
    {"mean": [0.5], "std": [0.5]},
    {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]},
    {"scale": 1.0},
)
_DISPARITIES = ((0.02, 0.0), (0.06, 0.0))  # as shares of the width
_MOTIONS = ((0.02, 0.01), (-0.03, 0.02), (0.01, -0.03), (-0.015, -0.015))
_FOLLOWS = 0.4  # the largest `_Trial.error` of a model that sees the shift
_ALIKE = 0.01  # errors that are no further apart than this favour no setting
_SAME_UNIT = 1.2  # the ratio up to which a measured unit is taken for a usual one


class _Trial(NamedTuple):
    error: float  # of the answers, as a share of the shift
    pixels: float  # of the input, to one unit of the output
    image: Json


def examine(family: str, raw: RawModel, found: MapOutput, samples: Sequence[Path], warn: Warn) -> Examination:
    units = unit_sizes(raw, found)
    head = module_of(family).fit(replace(raw, options={"unit": "pixels"}))
    assert head and raw.picture
    session = Session(raw.graph(), fast=True)
    picture = pictures.open_picture(samples[0]) if samples else _texture()
    takes_floats = raw.plain_feed()[raw.picture].dtype.kind == "f"
    settings = _SETTINGS if takes_floats else _SETTINGS[-1:]
    trials = [_try(raw, head, session, picture, image) for image in settings]
    least = min(trial.error for trial in trials)
    if least > _FOLLOWS:
        doubt = "the model's answer did not follow a shifted picture, so its unit could not be measured"
        return Examination([{"unit": unit} for unit in units], doubt)
    best = next(trial for trial in trials if trial.error <= least + _ALIKE)
    for unit, (size, _) in units.items():
        if 1 / _SAME_UNIT < abs(best.pixels) / size < _SAME_UNIT:
            options = {"unit": unit, **({"factor": -1} if best.pixels < 0 else {})}
            return Examination([options], "the unit is measured on a shifted picture", best.image)
    factor = float(f"{best.pixels:.2g}")
    warn(f"the output is in no usual unit, so `head.factor` is a rough measurement, {factor}; write the exact one")
    comment = "the factor is measured on a shifted picture, and is rough"
    return Examination([{"unit": "pixels", "factor": factor}], comment, best.image)


def _texture() -> PIL.Image.Image:
    """Patches of many sizes with sharp edges, which any matcher can follow."""
    random = np.random.default_rng(0)
    layers = [random.uniform(0, 255, (n, n, 3)).repeat(480 // n, 0).repeat(480 // n, 1) for n in (5, 12, 32, 80)]
    return PIL.Image.fromarray(np.mean(layers, axis=0).astype(np.uint8))


def _try(raw: RawModel, head: Json, session: Session, picture: PIL.Image.Image, image: Json) -> _Trial:
    assert raw.size
    decoder = Decoder(head)
    is_flow = decoder.kind == FLOW
    shifts = np.round(np.array(_MOTIONS if is_flow else _DISPARITIES) * raw.size[0]).astype(int)
    answers = []
    for shift in shifts:
        # What the left camera sees lies further to the left in the right one.
        pair = _pair(picture, raw.size, shift if is_flow else -shift)
        feed = _feed(raw, pair[::-1] if head.get("right_first") else pair, image)
        values = decoder.own_map(session.run(feed)[head["outputs"][0]][0])
        height, width = values.shape[:2]
        answers.append(values[height // 4 : -height // 4, width // 4 : -width // 4].reshape(-1, decoder.channels))
    wanted = shifts[:, : decoder.channels]
    medians = np.median(answers, axis=1)
    with np.errstate(all="ignore"):
        pixels = float(np.square(wanted).sum() / (medians * wanted).sum())
        error = lengths(np.array(answers) * pixels - wanted[:, None]).mean() / max(lengths(wanted).mean(), 1)
    return _Trial(float(error) if np.isfinite(error) else np.inf, pixels, image)


def _pair(picture: PIL.Image.Image, size: tuple[int, int], shift: Array) -> list[PIL.Image.Image]:
    """Two parts of the picture. All that the first shows lies `shift` further on in the second."""
    width, height = size
    margin = width // 10 + 1
    whole = picture.resize((width + 2 * margin, height + 2 * margin))
    corners = [(margin, margin), (margin - shift[0], margin - shift[1])]
    return [whole.crop((left, top, left + width, top + height)) for left, top in corners]


def _feed(raw: RawModel, pair: Sequence[PIL.Image.Image], image: Json) -> Json:
    feed = raw.plain_feed()
    slots = picture_slots(raw)
    settings = Image(**image).model_dump()
    for name in set(slots):
        blank = feed[name]
        own = [picture for picture, slot in zip(pair, slots, strict=True) if slot == name]
        rows = [pictures.to_input(picture, (1, *blank.shape[-3:]), blank.dtype.name, settings)[0] for picture in own]
        blank[:] = np.reshape(rows, blank.shape[1:])
    return feed
