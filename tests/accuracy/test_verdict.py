"""The limits on labelled data: the worst part, too few samples, and metrics that are better when lower."""

import re

import numpy as np
import pytest

from support.scorecards import figures, of_classifier, of_errors, verdict
from trtbuild import UsageError
from trtbuild.accuracy.limits import Limits
from trtbuild.accuracy.verdict import excess, judge
from trtbuild.board.differences.tolerance import settings_of

CLASSES = np.array([0] * 4 + [1] * 496 + [2] * 500)
RIGHT = np.ones(1000, bool)
SOURCE = of_classifier(CLASSES, RIGHT, ["motorcycle", "car", "person"])


def losing(samples):
    return of_classifier(CLASSES, ~np.isin(range(1000), samples), ["motorcycle", "car", "person"])


@pytest.mark.parametrize("limits", [{"max_drop": 0.01}, {"at_least": 0.9}, {}])
def test_a_rare_class_that_is_lost_fails_by_name_however_good_the_mean(limits):
    check = verdict(SOURCE, losing(range(4)), **limits)
    assert check.status == "fail" and "clearly damaged: class motorcycle 1.000 to 0.000" in check.detail


def test_one_miss_in_a_rare_class_is_chance():
    assert verdict(SOURCE, losing([0, 10, 600]), max_drop=0.01).status == "pass"


def test_the_search_for_a_mix_goes_on_past_a_lost_class():
    limits = Limits(max_drop=0.01)
    assert (
        excess(figures(SOURCE, losing([0])), limits, 0.01) < 1 < excess(figures(SOURCE, losing(range(4))), limits, 0.01)
    )


def test_a_slice_has_to_meet_the_limit_too():
    slices = {"day": list(range(960)), "night": list(range(960, 1000))}
    source = of_classifier(np.arange(1000) % 2, RIGHT, slices=slices)
    check = verdict(source, of_classifier(np.arange(1000) % 2, np.arange(1000) < 988, slices=slices), max_drop=0.02)
    assert check.status == "fail" and "slice night 1.000 to 0.700" in check.detail


def test_scattered_misses_among_many_classes_condemn_none():
    classes = np.arange(1000) % 100
    source = of_classifier(classes, RIGHT)
    draws = [np.random.default_rng(seed).random(1000) > 0.03 for seed in range(10)]
    assert {verdict(source, of_classifier(classes, right), max_drop=0.05).status for right in draws} == {"pass"}


@pytest.mark.parametrize(
    ("samples", "limits", "needed"),
    [
        (1, {"max_drop": 0.01}, 100),
        (99, {"max_drop": 0.01}, 100),
        (9, {"at_least": 0.5}, 10),
        (20, {"at_least": 0.98}, 50),
    ],
)
def test_too_few_pictures_cannot_pass_and_as_many_as_it_says_can(samples, limits, needed):
    few, enough = (of_classifier([0] * count, [True] * count) for count in (samples, needed))
    check = verdict(few, few, **limits)
    assert check.status == "fail" and "too few pictures" in check.detail and f"about {needed} would do" in check.detail
    assert verdict(enough, enough, **limits).status == "pass"


def test_gains_that_cancel_losses_leave_too_wide_an_interval():
    def trading(count):
        kinds = np.arange(count) % 10
        return of_classifier([0] * count, kinds != 0), of_classifier([0] * count, kinds != 1)

    check = verdict(*trading(200), max_drop=0.01)
    needed = int(re.search(r"about ([\d,]+) would do", check.detail)[1].replace(",", ""))
    assert check.status == "fail" and 1500 < needed < 2600
    assert verdict(*trading(3000), max_drop=0.01).status == "pass"


def test_floors_by_class():
    assert verdict(SOURCE, losing([]), class_at_least={"Person": 0.99}).status == "pass"
    check = verdict(SOURCE, losing(range(990, 1000)), class_at_least={"person": 0.99})
    assert check.status == "fail" and "person has 0.9800, below its floor of 0.99" in check.detail
    assert "motorcycle has 4 labels" in verdict(SOURCE, SOURCE, class_at_least={"motorcycle": 0.5}).detail
    with pytest.raises(UsageError, match="names persn, and no class of that name is scored"):
        verdict(SOURCE, SOURCE, class_at_least={"persn": 0.5})


ERRORS = np.random.default_rng(0).uniform(2, 4, 50)


@pytest.mark.parametrize(
    ("change", "limits", "status"),
    [
        (-1.0, {"max_drop": 0.1}, "pass"),
        (1.0, {"max_drop": 2}, "pass"),
        (0.2, {"max_drop": 0.1}, "fail"),
        (0.2, {"at_most": 4}, "pass"),
        (2.0, {"at_most": 4}, "fail"),
    ],
)
def test_an_error_is_judged_in_its_unit_and_direction(change, limits, status):
    check = verdict(of_errors(ERRORS), of_errors(ERRORS + change), **limits)
    assert check.status == status and f"rise {change:.4f} m" in check.detail and " m" in check.expected


def test_an_error_near_zero_is_a_good_model_and_its_limit_widens_no_other_check():
    exact = of_errors(np.full(20, 1e-4))
    assert verdict(exact, exact, max_drop=0.5).status == "pass"
    assert settings_of({"accuracy": {"max_drop": 0.5}}, figures(of_errors(ERRORS)).to_json()) == {}
    assert Limits(at_most=4, max_drop=2).budget(3.5) == 0.5


@pytest.mark.parametrize(
    ("card", "limits", "text"),
    [
        (SOURCE, {"at_most": 0.5}, "better when higher"),
        (SOURCE, {"at_least": 30}, "write 0.3"),
        (SOURCE, {"max_drop": 1}, "write 0.01"),
        (of_errors(ERRORS), {"at_least": 1}, "better when lower"),
    ],
)
def test_a_limit_that_does_not_suit_the_metric_is_refused(card, limits, text):
    with pytest.raises(UsageError, match=text):
        judge(figures(card), Limits(**limits), print)
