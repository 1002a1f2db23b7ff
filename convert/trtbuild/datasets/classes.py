"""Lines a data set's classes up with a model's: by name where both have names, and otherwise by their order."""

import re
from collections.abc import Collection, Mapping, Sequence

from ..board.base.errors import UsageError
from ..board.base.text import some
from .dataset import Dataset

_COCO_TEXT = """person, bicycle, car, motorcycle, airplane, bus, train, truck, boat, traffic light, fire hydrant, ,
stop sign, parking meter, bench, bird, cat, dog, horse, sheep, cow, elephant, bear, zebra, giraffe, , backpack,
umbrella, , , handbag, tie, suitcase, frisbee, skis, snowboard, sports ball, kite, baseball bat, baseball glove,
skateboard, surfboard, tennis racket, bottle, , wine glass, cup, fork, knife, spoon, bowl, banana, apple, sandwich,
orange, broccoli, carrot, hot dog, pizza, donut, cake, chair, couch, potted plant, bed, , dining table, , , toilet, ,
tv, laptop, mouse, remote, keyboard, cell phone, microwave, oven, toaster, sink, refrigerator, , book, clock, vase,
scissors, teddy bear, hair drier, toothbrush"""
_COCO_IDS = ["", *map(str.strip, _COCO_TEXT.split(","))]  # by COCO's own numbers, of which DETR has all 91
_COCO = {91: _COCO_IDS, 80: list(filter(None, _COCO_IDS))}
_SAME = {
    "motorbike": "motorcycle",
    "aeroplane": "airplane",
    "sofa": "couch",
    "tvmonitor": "tv",
    "hairdryer": "hairdrier",
}
_PLACEHOLDER = re.compile(r"(label|class)?[ _]?\d+", re.IGNORECASE)
_SYNSET = re.compile(r"(n\d{8})[ _-]*(.*)")


def line_up(data: Dataset, used: Collection[int], labels: Sequence[str] | None, count: int | None) -> dict[int, int]:
    """The model's class for each of the data's. `used` are those that occur, and `count` is the model's, if known."""
    names = data.names
    count = count or (len(labels) if labels else None)
    if unknown := sorted(set(used) - set(names)) if names else []:
        raise _mismatch(data, f"the labels use class {some(unknown)}, and the data names {len(names)} classes")
    if labels and count and len(labels) < count == len(_COCO_IDS) and len(labels) == len(_COCO[80]):
        given = iter(labels)
        labels = [name and next(given) for name in _COCO_IDS]
    if names and all(name.isdecimal() for name in names.values()) and not set(names.values()) <= set(labels or ()):
        return _as_numbers(data, {number: int(name) for number, name in names.items()}, count)
    is_named = bool(labels) and not all(map(_PLACEHOLDER.fullmatch, labels or ()))
    if names and labels and (is_named or set(names.values()) <= set(labels)):
        return _by_name(data, used, labels)
    if names and count in _COCO and set(map(_plain, names.values())) <= set(map(_plain, _COCO[80])):
        return _by_name(data, used, _COCO[count or 0])
    if names:
        return _by_order(data, used, count)
    if count and (data.count not in (None, count) or (count == len(_COCO_IDS) and not data.count)):
        has = f"has {data.count} classes" if data.count else "does not name its classes"
        raise _mismatch(data, f"the model has {count} classes, and the data {has}")
    return _as_numbers(data, {number: number for number in {*used, *range(count or 0)}}, count)


def _plain(name: str) -> str:
    letters = re.sub(r"[\W_]", "", name.casefold())
    return _SAME.get(letters, letters)


def _spellings(name: str) -> list[str]:
    """The whole name, then its parts, as ImageNet has "n01440764 tench, Tinca tinca"."""
    synset = _SYNSET.fullmatch(name)
    parts = [synset[1], *synset[2].split(",")] if synset else name.split(",")
    return list(filter(None, map(_plain, [name, *parts])))


def _by_name(data: Dataset, used: Collection[int], labels: Sequence[str]) -> dict[int, int]:
    known: dict[str, list[int]] = {}
    for depth in (slice(1), slice(1, None)):  # a whole name goes before another's part
        level: dict[str, list[int]] = {}
        for index, label in enumerate(labels):
            for spelling in dict.fromkeys(_spellings(label)[depth]):
                level.setdefault(spelling, []).append(index)
        known = level | known
    found = {}
    unclear = []
    for position, (number, name) in enumerate(sorted(data.names.items())):
        matches = next((known[spelling] for spelling in _spellings(name) if spelling in known), [])
        if len(matches) > 1:  # ImageNet has two cranes
            matches = [index for index in matches if index == position and len(labels) == len(data.names)]
        if matches:
            found[number] = matches[0]
        elif number in used:
            unclear.append(name)
    if unclear and all(map(_SYNSET.fullmatch, data.names.values())):  # ImageNet's order is that of these names
        return _by_order(data, used, len(labels))
    if unclear:
        raise _mismatch(data, f"the model has no one class named {some(unclear)}; it has {some(labels, 8)}")
    return found


def _by_order(data: Dataset, used: Collection[int], count: int | None) -> dict[int, int]:
    numbers = sorted(data.names)
    if count == len(numbers) - 1 and data.annotations and numbers[0] == 0 and 0 not in used:
        numbers = numbers[1:]  # Roboflow lists the project itself as a category
    first = int((len(numbers), count) == (1000, 1001))  # TensorFlow's ImageNet models begin with a background
    if count not in (None, len(numbers) + first):
        raise _mismatch(data, f"the model has {count} classes, and the data has {len(numbers)}")
    return {number: index for index, number in enumerate(numbers, first)}


def _as_numbers(data: Dataset, found: Mapping[int, int], count: int | None) -> dict[int, int]:
    if count and (beyond := sorted(index for index in found.values() if index >= count)):
        raise _mismatch(data, f"the labels use class {some(beyond)}, and the model has 0 to {count - 1}")
    return dict(found)


def _mismatch(data: Dataset, cause: str) -> UsageError:
    fix = "give data that is labelled for this model, and the same class names in the data and in the recipe's `labels`"
    return UsageError(f"the classes of {data.place} do not line up with the model's", [("cause", cause)], fix)
