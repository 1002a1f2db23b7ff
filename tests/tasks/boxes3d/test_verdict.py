"""Which changes of boxes in space fail a model with no labels, and what the verdict names."""

import math

import numpy as np
import pytest

from trtbuild.board.differences.tolerance import tolerance_for
from trtbuild.board.parity.comparison import Comparison

SETTINGS = {"score": 0.1, "iou": 0.01, "radius": None, "across_classes": True, "max_detections": 30}
MODEL = {"head": {"task": "detect3d", "layout": "anchors"}, "detect3d": SETTINGS, "labels": ["car", "bus", "child"]}
CLASS, SCORE, X, Y, Z, YAW, VELOCITY = 0, 1, 2, 3, 4, 8, 9


def objects_of(seed):
    """Most are near, and a child is rare. A row is the class, the score, the box and the velocity."""
    random = np.random.default_rng(seed)
    distances = np.append(np.linspace(12, 48, 19), 65 if seed % 10 == 0 else 52)
    bearings = np.arange(20) * 2.4 + random.uniform(0, 6)
    rows = np.tile([0, 0, 0, 0, -1, 4, 1.8, 1.5, 0, 5, 0], (20, 1)).astype(float)
    rows[:, CLASS] = random.integers(0, 2, 20)
    rows[3, CLASS] = 2 if seed % 10 == 1 else 0
    rows[:, SCORE] = random.uniform(0.6, 0.95, 20)
    rows[:, X] = distances * np.cos(bearings)
    rows[:, Y] = distances * np.sin(bearings)
    return rows


def outputs_of(rows):
    table = np.zeros((1, 30, 11), np.float32)
    table[0, : len(rows)] = rows
    return {
        "num_detections": np.int32([[len(rows)]]),
        "classes": table[..., CLASS].astype(np.int32),
        "scores": table[..., SCORE],
        "boxes_3d": table[..., X:VELOCITY],
        "velocities": table[..., VELOCITY:],
        "limits_hit": np.int32([[0]]),
    }


def verdict(change, precision, source=lambda rows: rows):
    comparison = Comparison(tolerance_for(precision), MODEL)
    for seed in range(80):
        comparison.add(outputs_of(source(objects_of(seed))), outputs_of(change(objects_of(seed))), f"cloud {seed}")
    return comparison


def adding(column, amount):
    return lambda rows: rows + amount * (np.arange(11) == column)


@pytest.mark.parametrize("precision", ["fp16", "int8"])
@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda rows: rows[np.hypot(rows[:, X], rows[:, Y]) < 60], "60 or more metres away: 8 of 8"),
        (lambda rows: rows[rows[:, CLASS] != 2], "class 2 (child)"),
        (lambda rows: np.column_stack([rows[:, CLASS] % 2, rows[:, 1:]]), "class 2 (child)"),
        (lambda rows: rows[np.abs(np.degrees(np.arctan2(rows[:, Y], rows[:, X])) - 22.5) > 7.5], "15 to 30 degrees"),
        (lambda rows: rows.repeat([2] * 5 + [1] * 15, axis=0), "extra"),
        (adding(YAW, math.pi), "turned by 180 degrees"),
        (adding(VELOCITY, 2), "velocity differs by 2.0 m/s"),
        (adding(Z, 0.3), "IoU 0.67"),
        (adding(SCORE, -0.2), "score"),
    ],
)
def test_damage_fails_and_is_named(change, named, precision):
    assert named in verdict(change, precision).problem


def test_rounding_passes():
    random = np.random.default_rng(0)
    found = verdict(lambda rows: rows + random.normal(0, 0.01, rows.shape) * (np.arange(11) > 0), "fp16")
    assert (found.problem, found.is_vacuous) == (None, False)
    assert found.summary().startswith("1600 of 1600 objects are found again")


def test_a_whole_turn_and_objects_at_the_threshold_pass():
    weak = np.array([[0, 0.11, 3, 0, -1, 1, 1, 1, 0, 0, 0]])
    assert verdict(adding(YAW, math.tau), "fp16", lambda rows: np.vstack([rows, weak])).problem is None


def test_finding_nothing_proves_nothing():
    assert verdict(lambda rows: rows[:0], "fp16", lambda rows: rows[:0]).is_vacuous
