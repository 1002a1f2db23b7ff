"""A model against the last release, from the figures that each has for every sample."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from support.labelled import answering, detections, picture, trial, write
from support.scorecards import figures, of_classifier, of_errors
from trtbuild import Error, UsageError
from trtbuild.accuracy.regression import compare_cards, compare_figures
from trtbuild.accuracy.scoring import score
from trtbuild.metrics import scorecard_file
from trtbuild.metrics.figure import Figure
from trtbuild.metrics.measure import Measure

NAMES = ["person", "car", "bus"]
CLASSES = np.arange(300) % 3
RIGHT = np.arange(300) % 10 > 0
OLD = of_classifier(CLASSES, RIGHT, NAMES)
NO_PEOPLE = of_classifier(CLASSES, RIGHT & (CLASSES > 0), NAMES)


def worse(found):
    return {each.title for each in found.regressions}


def test_a_lost_class_is_a_regression_and_a_gained_one_is_none():
    found = compare_cards(OLD, NO_PEOPLE)
    assert worse(found) == {"overall", "class person"} and found.check().status == "fail"
    assert all(CLASSES[int(each.key)] == 0 and each.new.values == {"top-1": 0} for each in found.worst) and found.worst
    assert compare_cards(NO_PEOPLE, OLD).check().status == compare_cards(OLD, OLD).check().status == "pass"


def test_a_better_mean_does_not_excuse_a_worse_slice():
    slices = {"night": list(range(40))}
    old = of_classifier(CLASSES, np.arange(300) < 200, NAMES, slices)
    found = compare_cards(old, of_classifier(CLASSES, np.arange(300) >= 25, NAMES, slices))
    assert found.overall.drop < 0 and worse(found) == {"slice night"}


def test_samples_pair_by_content_and_classes_by_name():
    order = np.random.default_rng(0).permutation(300)[:250].tolist()
    renumbered = of_classifier(2 - CLASSES, RIGHT, NAMES[::-1]).of_samples(order)
    found = compare_cards(renumbered, OLD)
    assert found.samples == 250 and {each.drop for each in found.changes} == {0}
    assert found.not_judged == ["50 pictures that the old model was not scored on"]


def test_other_data_or_too_little_gives_no_pass():
    other = replace(OLD, keys=[f"x{key}" for key in OLD.keys])
    few = OLD.of_samples(range(9))
    assert "different data" in compare_cards(other, OLD).check().detail
    assert [compare_cards(*pair).error().exit_code for pair in ((other, OLD), (few, few))] == [3, 3]


@pytest.mark.parametrize(("samples", "churn"), [(16, 0.02), (64, 0.1)])
def test_models_that_are_equally_good_are_seldom_called_worse(samples, churn):
    alarms = 0
    for seed in range(100):
        random = np.random.default_rng(seed)
        classes = random.integers(4, size=samples)
        shared = random.random(samples) < 0.8
        old, new = (of_classifier(classes, shared ^ (random.random(samples) < churn)) for _ in range(2))
        alarms += bool(compare_cards(old, new).regressions)
    assert alarms <= 2


def test_an_error_regresses_upwards_and_beyond_what_is_allowed():
    errors = np.random.default_rng(0).uniform(2, 4, 50)
    old = of_errors(errors)
    assert worse(compare_cards(old, of_errors(errors + 0.5))) == {"overall"}
    for new, allowed in ((errors - 0.5, None), (errors + 0.001, None), (errors + 0.5, 1)):
        assert compare_cards(old, of_errors(new), allowed).check().status == "pass"
    with pytest.raises(UsageError, match="different metrics"):
        compare_cards(old, OLD)


def test_class_figures_alone_show_a_large_loss_and_say_what_they_cannot():
    assert "class person" in worse(compare_figures(figures(OLD), figures(NO_PEOPLE)))
    same = compare_figures(figures(OLD), figures(OLD)).check()
    assert same.status == "pass" and "not judged: sizes, slices" in same.detail
    somewhat = of_classifier(CLASSES, RIGHT & (np.arange(300) > 20), NAMES)
    assert compare_figures(figures(OLD), figures(somewhat)).check().status == "unknown"


def detector(rows, **model):
    """On 12 pictures, each with a small object of class 0 and a large one of class 1."""
    for number in range(12):
        picture(f"images/{number}.png", (256, 256), (number, 0, 0))
        write(f"labels/{number}.txt", "0 .0625 .0625 .125 .0625\n1 .5 .5 .5 .5")
    return score(trial(".", size=(256, 256), **model), answering([detections(rows)] * 12)).card


SMALL = [0, 0.9, 0, 8, 32, 24]
LARGE = [1, 0.9, 64, 64, 192, 192]


def test_a_detector_is_judged_by_size_and_its_worst_pictures_keep_their_boxes():
    found = compare_cards(detector([SMALL, LARGE]), detector([LARGE]))
    assert worse(found) == {"overall", "class 0", "small objects"}
    sample = found.worst[0]
    assert [box.corners for box in sample.new.boxes] == [(0.25, 0.25, 0.75, 0.75)] and len(sample.old.boxes) == 2


def test_scores_that_sink_below_the_recipe_s_own_show_in_recall_though_map_holds():
    found = compare_cards(detector([SMALL, LARGE]), detector([[0, 0.2, *SMALL[2:]], LARGE]))
    assert {name: (each.old, each.new) for name, each in found.of_part(found.overall).items()} == {
        "mAP50-95": (1, 1),
        "precision": (1, 1),
        "recall": (1, 0.5),
        "F1": (1, pytest.approx(2 / 3)),
    }
    assert {each.metric for each in found.regressions} == {"recall", "F1"}


def test_a_class_that_is_no_longer_detected_at_all_is_a_regression():
    fewer = detector([LARGE], detect={"classes": [1]})
    assert worse(compare_cards(detector([SMALL, LARGE]), fewer)) == {"class 0"}
    assert compare_cards(fewer, detector([SMALL, LARGE])).not_judged == ["new classes: class 0"]


@dataclass(frozen=True)
class Largest(Measure):
    kind = "largest"

    def of_class(self, weights):
        return ((weights[:, self.counts["sample"]] > 0) * self.counts["amount"]).max(1)


def test_a_task_s_own_measure_is_stored_and_compared(tmp_path):
    def card(errors):
        plain = of_errors(errors)
        return replace(plain, figures=[Figure("largest", Largest(plain.figures[0].measure.counts), "m", False)])

    scorecard_file.save(card(np.ones(20)), tmp_path / "old.json.gz")
    found = compare_cards(scorecard_file.load(tmp_path / "old.json.gz", [Largest]), card(np.full(20, 3)))
    assert [each.drop for each in found.regressions] == [2]
    with pytest.raises(Error, match="cannot be read"):
        scorecard_file.load(tmp_path / "old.json.gz")
