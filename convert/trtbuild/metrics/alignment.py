"""Lines up the scorecards of two models: samples by content, classes by name, and figures by name."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .measure import renumbered
from .scorecard import Scorecard


class Aligned(NamedTuple):
    old: Scorecard
    new: Scorecard
    removed: list[int]  # labelled classes that only the old model is scored on, by its own numbers
    added: list[int]


def align(old: Scorecard, new: Scorecard) -> Aligned:
    """What one of them lacks is left out of both. The first figures must have one name."""
    place_of = {key: number for number, key in enumerate(old.keys)}
    shared = [number for number, key in enumerate(new.keys) if key in place_of]
    old = old.of_samples([place_of[new.keys[number]] for number in shared])
    new = new.of_samples(shared)
    old_labelled = _labelled(old)
    new_labelled = _labelled(new)
    one_sided = old_labelled.keys() ^ new_labelled.keys()
    names = {name.key: name for card in (old, new) for name in card.classes.values() if name.key not in one_sided}

    def in_common(card: Scorecard, other: Scorecard) -> Scorecard:
        figures = {each.name: each for each in card.figures}
        subsets = {(each.kind, each.name): each for each in card.subsets}
        other_subsets = {(each.kind, each.name) for each in other.subsets}
        other_figures = {each.name for each in other.figures}
        card = replace(
            card,
            figures=[figures[each.name] for each in new.figures if each.name in figures.keys() & other_figures],
            subsets=[subsets[each[:2]] for each in new.subsets if each[:2] in subsets.keys() & other_subsets],
            slices=new.slices,
        )
        return replace(_with_classes(card, list(names)), classes=dict(enumerate(names.values())))

    return Aligned(
        in_common(old, new),
        in_common(new, old),
        removed=[number for key, number in old_labelled.items() if key in one_sided],
        added=[number for key, number in new_labelled.items() if key in one_sided],
    )


def _labelled(card: Scorecard) -> dict[str, int]:
    counts = card.figures[0].measure.counts
    present = set(counts["category"][counts["labelled"] > 0].tolist())
    return {name.key: number for number, name in card.classes.items() if number in present}


def _with_classes(card: Scorecard, keys: list[str]) -> Scorecard:
    """Numbered as in `keys`."""
    if not card.classes:
        return card
    place_of = {key: number for number, key in enumerate(keys)}
    numbers = np.full(max(card.classes) + 1, -1)
    for number, name in card.classes.items():
        numbers[number] = place_of.get(name.key, -1)
    card = card.with_measures(lambda measure: measure.renumbered("category", numbers))
    return replace(card, boxes=renumbered(card.boxes, "category", numbers))
