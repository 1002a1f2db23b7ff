"""Judges a search's candidates on the labelled samples that are set aside for that, and on no others."""

import math
from dataclasses import dataclass, replace

from ...accuracy import verdict
from ...accuracy.figures import Figures
from ...accuracy.limits import Limits
from ..context import Context
from ..setup import Setup
from .step import Fp32Score, labelled_limits, scored_in_fp32


@dataclass(frozen=True)
class Chooser:
    fp32_score: Fp32Score  # on the samples that choose; give it to `on_cpu` or `on_engine`
    limits: Limits
    budget: float  # how much of the metric may be lost. Infinite where only a lost part fails.
    held_out: int  # how many samples will judge the winner

    def excess(self, figures: Figures) -> float:
        """What a candidate loses, as a multiple of what the winner may. Its interval counts as narrow as it will be."""
        drop = figures.drop
        assert drop is not None and figures.interval
        narrowing = math.sqrt(figures.samples / self.held_out)
        lower, upper = (drop + (end - drop) * narrowing for end in figures.interval)
        labelled = {each.name.casefold() for each in figures.classes if each.count}
        floors = {name: floor for name, floor in self.limits.class_at_least.items() if name.casefold() in labelled}
        limits = self.limits.model_copy(update={"class_at_least": floors})
        return verdict.excess(figures.model_copy(update={"interval": (lower, upper)}), limits, self.budget)


def chooser_of(context: Context, setup: Setup, fp32_score: Fp32Score) -> Chooser | None:
    """`fp32_score` is the recipe's own. None if no labelled sample is set aside to choose."""
    division = fp32_score.division
    if not (division and division.choosing):
        return None
    limits = labelled_limits(context)
    spec = fp32_score.whole.only(division.choosing)
    source = scored_in_fp32(context, setup, spec, "score fp32 (to choose)")
    budget = limits.budget(fp32_score.source.result.value) or math.inf
    return Chooser(replace(fp32_score, spec=spec, source=source, division=None), limits, budget, len(division.held_out))
