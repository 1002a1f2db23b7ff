"""Depth, disparity and flow in C++, from the tensors that the stand-in engine gives."""

import json

import numpy as np
import pytest

from support.echo_bundles import echo_bundle
from trtbuild.board.tasks.dense.decoding import UNITS, UNSEEN


def typed(stand_in, outputs, dense):
    np.zeros(2, np.float32).tofile("input")
    bundle = echo_bundle({"x": ("float32", [-1, 1])}, {"dense": dense}, outputs)
    return [json.loads(line) for line in stand_in("typed", bundle, 2, "x=input").stdout.splitlines()]


@pytest.mark.parametrize("kind", UNITS)
def test_each_row_under_its_own_kind_alone(stand_in, kind):
    values = np.random.default_rng(0).normal(size=(2, 3, 5, 2) if kind == "flow" else (2, 3, 5)).astype(np.float32)
    values[:, :, 0] = UNSEEN
    for got, row in zip(typed(stand_in, {kind: values}, {"output": kind}), values, strict=True):
        assert (got["kind"], got["size"]) == (kind, [5, 3])
        np.testing.assert_array_equal(np.float32(got["values"]), np.where(row < -1e9, np.nan, row).ravel())


def test_a_models_own_output_of_that_name_is_not_taken_for_metres(stand_in):
    assert typed(stand_in, {"depth": np.ones((2, 3, 5), np.float32)}, None) == []
