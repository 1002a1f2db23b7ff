"""The edit distance, from which the character error rate (CER) comes."""

from typing import Sequence


def edit_distance(first: Sequence[object], second: Sequence[object]) -> int:
    """The fewest insertions, deletions and substitutions that turn one into the other."""
    above = list(range(len(second) + 1))
    for number, own in enumerate(first, 1):
        row = [number]
        for place, other in enumerate(second):
            row.append(min(above[place] + (own != other), above[place + 1] + 1, row[place] + 1))
        above = row
    return above[-1]
