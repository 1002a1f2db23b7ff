import numpy as np
import pytest

from trtbuild.board.differences.slices import Slices
from trtbuild.board.differences.slicing import REGIONS, Categories, Ranges, centres
from trtbuild.board.differences.tolerance import tolerance_for

CLASSES = Categories("category", "class {}".format)
DISTANCE = Ranges("distance", [10, 20, 40], "{} metres away")
SLICINGS = [(CLASSES,), (DISTANCE,), (CLASSES, DISTANCE), *REGIONS]


def objects(count, seed=0):
    random = np.random.default_rng(seed)
    places = {"x": random.random(count), "y": random.random(count), "distance": random.uniform(0, 80, count)}
    return {"category": random.integers(20, size=count), **places}


def verdict(is_damaged, values, precision="int8"):
    slices = Slices(tolerance_for(precision), "objects", "are lost", SLICINGS)
    slices.add(is_damaged, **values)
    return "".join(one.text for one in slices.discrepancies())


@pytest.mark.parametrize(
    ("damage", "name"),
    [
        (lambda v: v["category"] == 7, "class 7"),
        (lambda v: v["distance"] < 10, "under 10 metres away"),
        (lambda v: (v["category"] == 3) & (v["distance"] >= 40), "class 3, 40 or more metres away"),
        (lambda v: v["x"] >= 0.9, "in the right 10% of the input"),
        (
            lambda v: (v["y"] < 0.2) & (abs(v["x"] - 0.5) < 0.1),
            "40% to 60% from the left of the input, in the top 20% of the input",
        ),
    ],
)
def test_the_damaged_slice_is_named_with_its_own_counts(damage, name):
    values = objects(2000)
    lost = damage(values)
    assert verdict(lost, values) == f"{name}: {lost.sum()} of {lost.sum()} objects are lost"


def test_every_lost_class_is_named():
    values = objects(2000)
    text = verdict(np.isin(values["category"], [1, 3]), values)
    assert "class 1:" in text and "class 3:" in text


def test_half_of_ten_fails_however_many_slices_there_are():
    values = objects(20000)
    values["category"][:10] = 900
    assert verdict(np.arange(20000) < 5, values) == "class 900: 5 of 10 objects are lost"


@pytest.mark.parametrize(("precision", "chance"), [("fp16", 0.005), ("int8", 0.02)])
@pytest.mark.parametrize("count", [40, 4000])
def test_scattered_damage_is_not_taken_for_a_slice(precision, chance, count):
    random = np.random.default_rng(1)
    assert sum(bool(verdict(random.random(count) < chance, objects(count, n), precision)) for n in range(100)) <= 1


@pytest.mark.parametrize(("samples", "fails"), [(1, False), (4, True)])
def test_the_pixels_of_one_map_are_not_independent(samples, fails):
    slices = Slices(tolerance_for("int8"), "pixels", "are wrong", REGIONS)
    for _ in range(samples):
        slices.add(np.tile(np.arange(100) < 10, (50, 1)), patch=10, x=centres(100), y=centres(50)[:, None])
    expected = ["in the left 10% of the input: 2,000 of 2,000 pixels are wrong"]
    assert [one.text for one in slices.discrepancies()] == expected * fails
