"""Scorecards made from plain numbers, for the statistics of the gate."""

import numpy as np

from trtbuild.accuracy.figures import Data, figures_of, source_figures
from trtbuild.accuracy.limits import Limits
from trtbuild.accuracy.summing_up import score_of
from trtbuild.accuracy.verdict import judge
from trtbuild.metrics.figure import Figure
from trtbuild.metrics.measure import COUNTS
from trtbuild.metrics.paired import changes_between
from trtbuild.metrics.ratio import Ratio
from trtbuild.metrics.scorecard import ClassName, Scorecard


def of_classifier(classes, right, names=None, slices=None):
    """`classes` has each sample's label, and `right` whether the model gave it."""
    rows = [(number, label, 1, hit, 1) for number, (label, hit) in enumerate(zip(classes, right, strict=True))]
    measure = Ratio(np.array(rows, COUNTS), pooled=True, counts_hits=True)
    names = names or [f"c{number}" for number in range(max(classes) + 1)]
    named = {number: ClassName(name, name) for number, name in enumerate(names)}
    return Scorecard(_keys(len(rows)), [Figure("top-1", measure)], named, slices=slices or {})


def of_errors(errors, slices=None):
    """A mean error in metres."""
    measure = Ratio(np.array([(number, 0, 1, error, 1) for number, error in enumerate(errors)], COUNTS), pooled=True)
    return Scorecard(_keys(len(errors)), [Figure("MAE", measure, "m", higher_is_better=False)], slices=slices or {})


def _keys(count):
    return [f"{number:020}" for number in range(count)]


def figures(source, final=None):
    data = Data(path="data", sha256="0")
    fp32 = source_figures(score_of(source, "pictures", []), data)
    if final is None:
        return fp32
    return figures_of(score_of(final, "pictures", []), data).against(fp32, changes_between(source, final))


def verdict(source, final, **limits):
    (check,) = judge(figures(source, final), Limits(**limits), lambda text: None)
    return check
