"""A batch gives what a plain session gives, whatever mixes its rows, and the trunk runs once for each different row."""

import numpy as np
import pytest

from support.graphs import graph_of, normal
from trtbuild.graph.rowwise import batch_session
from trtbuild.graph.session import Session

MIDDLES = [
    "Relu(a)",
    "Add(a, per_row)",
    "Concat<axis=0>(a, a)",
    "Concat<axis=-4>(a, a)",
    "Softmax<axis=0>(a)",
    "Resize(a, , wider)",
    "Resize(a, , more_rows)",
    "Conv(a, a)",
    "Transpose<perm=[1,0,2,3]>(a)",
]


def network(middle):
    text = f"net (float[N,4,6,6] x) => (float[?,?,?,?] y) {{ a = Conv(x, w)\n b = {middle}\n y = Conv(b, w) }}"
    scales = {"wider": np.float32([1, 1, 2, 2]), "more_rows": np.float32([2, 1, 1, 1])}
    return lambda: graph_of(text, w=normal(4, 4, 1, 1), per_row=normal(4, 1, 1, 1), **scales).cleanup()


@pytest.mark.parametrize("middle", MIDDLES)
def test_the_answers_are_those_of_the_whole_batch(middle):
    feed = {"x": normal(3, 4, 6, 6)[[0, 1, 0, 2]]}
    expected = Session(network(middle)(), ["a"]).run(feed)
    actual = batch_session(network(middle), ["a"]).run(feed)
    assert list(actual) == list(expected)
    for name in expected:
        np.testing.assert_allclose(actual[name], expected[name], atol=1e-4)


def test_a_row_is_computed_once(monkeypatch):
    rows = []
    run = Session._run
    monkeypatch.setattr(Session, "_run", lambda self, feeds: rows.append(len(feeds["x"])) or run(self, feeds))
    session = batch_session(network("Relu(a)"))
    for picks in ([0], [1, 0, 1, 2], [2] * 8):
        session.run({"x": normal(3, 4, 6, 6)[picks]})
    assert rows == [1, 1, 1]
