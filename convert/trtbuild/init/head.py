"""A first recipe's `head`, and what goes with it. A guess that nothing supports stays a comment."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..board.base.errors import Error
from ..board.base.json_types import Json
from ..recipe.flow import flow
from ..stages.export.step import Export
from ..stages.head.step import picture_input
from ..tasks import families
from ..tasks.base import Warn
from ..tasks.catalog import FAMILIES
from ..tasks.families import Reading
from ..tasks.raw import Misfit, RawModel
from ..tasks.reading import cut_raw, read_raw
from ..tasks.registry import host_task, module_of, task_of_family
from .samples import Choice, choose

_ANY_PICTURES = "# image: {resize: crop, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]} # as in training"
_FROM_SHAPES = "a guess from the outputs' names and shapes"
_FROM_VALUES = "a guess: the only reading that gives sensible results"


@dataclass(frozen=True)
class _Candidates:
    raw: RawModel
    readings: list[Reading]  # all that are possible, the likeliest first
    guess: str | None = None  # why the first is taken: "" if the source states it, None if nothing supports it
    doubt: str = "only samples can tell these apart, so run `init` with --samples"
    settings: Json = field(default_factory=dict)  # of the decoding, from what a cut removes
    cut_head: str | None = None  # the recipe's `head`, where a build cuts the model first
    image: Json | None = None  # the picture settings that the model answered best to


def head_lines(export: Export, shapes: dict[str, list[int]], samples: Sequence[Path], warn: Warn) -> list[str]:
    model = export.model
    facts = export.source_metadata
    picture = picture_input(model)
    labels = [] if facts.labels else ["# labels: labels.txt # class names, one a line"]
    unknown = [_ANY_PICTURES] * bool(picture and not facts.image)
    try:
        is_worth_a_look = picture or facts.head
        raw = read_raw(model.path, model.inputs, model.outputs, picture, shapes) if is_worth_a_look else None
        found = _candidates(export, raw, samples, warn) if raw else None
    except Error:  # it does not run on the sizes that were guessed
        found = None
    except Misfit as question:
        return [f"# head: NAME # {question}", *labels, *unknown]
    is_open = found and found.guess != "" and not found.image
    choice = _try_samples(export, found, samples, warn) if found and samples and is_open else None
    if not found or not found.readings:
        return [f"# head: NAME # what the outputs mean: {', '.join(FAMILIES)}"] * bool(picture) + labels + unknown
    if found.guess is None and not choice:
        return [
            f"# Not set: {found.doubt}.",
            *(f"# head: {each.written}" for each in found.readings),
            *labels,
            *unknown,
        ]
    reading = choice.reading if choice else found.readings[0]
    guess = "finds the most in the samples" if choice and found.readings[1:] else found.guess or ""
    lines = [f"head: {found.cut_head or reading.written} # {guess or 'as the model says of itself'}"]
    task = host_task({"head": reading.head})
    if choice:
        lines.append(f"image: {flow(choice.image)} # {choice.comment}")
    elif found.image and not facts.image:
        image = _usual_pictures(export, reading, is_stated=False) | found.image
        lines.append(f"image: {flow(image)} # a guess from the model's answers; compare it with the training code")
    elif image := _usual_pictures(export, reading, is_stated=not guess):
        advice = "--samples tests it" if task.tests_sense else "compare it with the training code"
        whose = f"a guess too: the family's usual settings; {advice}" if guess else "how the model sees pictures"
        lines.append(f"image: {flow(image)} # {whose}")
    elif not task.has_own_pictures:
        lines += unknown
    if task.section and (decoding := task.first_decoding()):
        settings, comment = decoding
        comment = "takes the place of the model's own NMS" if found.cut_head else comment
        lines.append(f"{task.section.key}: {flow(settings | found.settings)} # {comment}")
    return lines + labels * task.has_classes


def _candidates(export: Export, raw: RawModel, samples: Sequence[Path], warn: Warn) -> _Candidates:
    """Raises `Misfit` where only the user can say how to read the outputs."""
    facts = export.source_metadata
    stated = facts.head or {}
    raw = replace(raw, labels=len(facts.labels or []) or None, is_trained=not facts.untrained)
    as_stated = replace(raw, options=stated)
    if cut := families.cut_for(stated.get("name"), as_stated):
        ahead = replace(cut_raw(raw, cut.outputs), options=cut.options)
        reading = Reading(families.fit(cut.name, ahead) or {}, {})
        guess: str | None = "" if stated else "a guess from the tensors ahead of the model's NMS"
        return _Candidates(ahead, [reading], guess, settings=cut.settings, cut_head=stated.get("name", cut.family))
    if stated and (own := families.sensible_readings(as_stated, [stated["name"]])):
        is_plain = not own[0].options
        return _Candidates(raw, own, "" if is_plain else _FROM_VALUES if not own[1:] else None)
    name = families.guess(raw)
    if name and (examined := task_of_family(name).examine(name, raw, samples, warn)):
        readings = [Reading(families.fit(name, replace(raw, options=each)) or {}, each) for each in examined.options]
        guess = None if readings[1:] else examined.comment
        return _Candidates(raw, readings, guess, examined.comment, image=examined.image)
    if name and not task_of_family(name).tests_sense:
        head = families.fit(name, raw) or {}
        doubt = host_task({"head": head}).doubt_about_guess(raw)
        alike = [families.fit_or_none(other, raw) for other, each in FAMILIES.items() if each.mistaken_for == name]
        readings = [Reading(each, {}) for each in (head, *(alike if doubt else ())) if each]
        return _Candidates(raw, readings, None if doubt else _FROM_SHAPES, doubt or "")
    readings = families.sensible_readings(raw)
    if name and not readings:
        families.fit(name, raw)
    if readings and readings[0].head["name"] == name and not readings[0].options.get("output"):
        return _Candidates(raw, readings[:1], _FROM_SHAPES + " and values" * bool(readings[0].options))
    return _Candidates(raw, readings, _FROM_VALUES if len(readings) == 1 else None)


def _usual_pictures(export: Export, reading: Reading, *, is_stated: bool) -> Json:
    facts = export.source_metadata
    own = {**({"resize": facts.resize} if facts.resize else {}), **(facts.image or {})}
    if any(tensor["dtype"] == "uint8" for tensor in export.model.inputs):
        own = {"scale": 1.0, **own}
    stated = (facts.head or {}).get("image", {}) if is_stated else {}
    return {**module_of(reading.head["name"]).pictures(reading.head), **own, **stated}


def _try_samples(export: Export, found: _Candidates, samples: Sequence[Path], warn: Warn) -> Choice | None:
    usual = [_usual_pictures(export, reading, is_stated=False) for reading in found.readings]
    is_known = bool(export.source_metadata.image)
    choice = choose(found.raw, found.readings, usual, samples, tries_settings=not is_known)
    if choice is None:
        warn("the samples could not show the model's head or its picture settings; check both in the recipe")
    return choice
