"""The search where a whole model takes minutes to build. Builds and times are made up."""

import pytest

from support.graphs import normal, write_model
from trtbuild.board.base.json_digest import digest_of
from trtbuild.board.job.tuning.request import OUT_OF_TIME, Measurement, Variant
from trtbuild.graph import files, types
from trtbuild.tuning.search import Plan, Search

TEXT = """net (float[1,3,16,16] x) => (float[1,13,8,8] y) {
    a = Conv<strides=[2,2], pads=[1,1,1,1]>(x, w1)  r = Relu(a)  y = Conv(r, w2) }"""


class Board:
    """A cold build takes 300 s, another whole model 100 s and a region 2 s. Only SpaceToDepth changes the speed."""

    builds_quickly = False

    def __init__(self, in_region, in_whole):
        self.points = [{"x": [1, 3, 16, 16]}]
        self.wholes = 0
        self._factors = {True: in_region, False: in_whole}
        self._clock = 0
        self._built = {}

    def whole(self, graph, choices, like=()):
        return self.region(graph, repr(choices), {})

    def region(self, graph, identity, options):
        return Variant(digest_of(identity), " ".join(node.op for node in graph.nodes), {}, [], options, [])

    def time(self, groups, seconds):
        end = self._clock + seconds
        return {group.key: [self._measure(group, each, end) for each in group.variants] for group in groups}

    def _measure(self, group, variant, end):
        if variant.key not in self._built:
            if self._built and self._clock >= end:
                return Measurement([], OUT_OF_TIME)
            self._built[variant.key] = 2 if group.is_region else 100 if self._built else 300
            self._clock += self._built[variant.key]
            self.wholes += not group.is_region
        ms = self._factors[group.is_region] if "SpaceToDepth" in variant.onnx else 1.0
        return Measurement([[ms] * 10], seconds=self._built[variant.key])

    def now(self):
        return self._clock


@pytest.mark.parametrize(
    ("in_region", "in_whole", "seconds", "kept", "wholes"),
    [
        (0.5, 0.8, 1800, ["space to depth"], 2),
        (0.5, 1.1, 1800, [], 2),  # the whole model has to confirm what a region promises
        (1.1, 0.8, 1800, [], 1),
        (0.5, 0.8, 500, ["space to depth"], 2),  # which would not last for a second cold build
        (0.5, 0.8, 350, [], 1),
    ],
)
def test_only_what_gains_in_a_region_is_built_whole(in_region, in_whole, seconds, kept, wholes):
    graph = files.load(write_model(TEXT, w1=normal(8, 3, 3, 3), w2=normal(13, 8, 1, 1)).absolute())
    types.infer(graph)
    board = Board(in_region, in_whole)
    plan = Plan(seconds, rounds=3, fixes_shapes=False, settings=[], tries_routes=False, prunes=True)
    search = Search(graph, board, plan, print)
    search.run()
    assert (search.board.best.choices.parts, board.wholes) == (kept, wholes)
    assert board.now() <= seconds


class SlowBoard(Board):
    """A region takes 150 s. Only padding the last convolution gains, and other places come first in the profile."""

    def region(self, graph, identity, options):
        is_padded = any(node.name.startswith("y/aligned_filters") for node in graph.nodes)
        return Variant(digest_of(identity), "SpaceToDepth" * is_padded, {}, [], options, [])

    def _measure(self, group, variant, end):
        is_new = variant.key not in self._built
        found = super()._measure(group, variant, end)
        self._clock += 148 * bool(group.is_region and is_new and found.times)
        return found._replace(layers=[{"name": "a_node", "ms": 0.9}, {"name": "y_node", "ms": 0.1}])


def test_regions_that_a_round_had_no_time_for_are_timed_though_the_first_gained_nothing():
    graph = files.load(write_model(TEXT, w1=normal(8, 3, 3, 3), w2=normal(13, 8, 1, 1)).absolute())
    types.infer(graph)
    board = SlowBoard(0.5, 0.8)
    plan = Plan(1400, rounds=3, fixes_shapes=False, settings=[], tries_routes=False, prunes=True)
    search = Search(graph, board, plan, print)
    search.run()
    assert search.board.best.choices.parts == ["aligned filters"]
    assert board.now() <= 1400


class FlatteningBoard(Board):
    """Only the opset changes the speed."""

    def region(self, graph, identity, options):
        return Variant(digest_of(identity), "SpaceToDepth" * (graph.opset >= 13), {}, [], options, [])


@pytest.mark.parametrize(
    ("shape", "opset", "rounds", "kept", "wholes"),
    [
        ("1,8,8", 12, 3, ["unflattened softmax"], 2),
        ("1,8,8", 13, 3, [], 1),
        ("8,8", 12, 3, [], 1),  # there is nothing to flatten
        ("1,8,8", 12, 0, [], 1),  # as for a DLA
    ],
)
def test_a_newer_softmax_is_kept_though_no_region_gains(shape, opset, rounds, kept, wholes):
    text = f"""net (float[{shape}] x) => (float[{shape}] y) {{
        s = MatMul(x, x)  p = Softmax<axis=-1>(s)  y = MatMul(p, x) }}"""
    graph = files.load(write_model(text, opset=opset).absolute())
    types.infer(graph)
    board = FlatteningBoard(0.8, 0.8)
    board.points = [{"x": list(graph.inputs[0].shape)}]
    plan = Plan(1800, rounds=rounds, fixes_shapes=False, settings=[], tries_routes=False, prunes=True)
    search = Search(graph, board, plan, print)
    search.run()
    assert (search.board.best.choices.parts, board.wholes) == (kept, wholes)


class QuickBoard(Board):
    """As TensorRT-RTX builds. Aligned branches gain less alone than aligned filters, and most before them."""

    builds_quickly = True

    def whole(self, graph, choices, like=()):
        return Variant(digest_of(repr(choices)), ", ".join(choices.parts), {}, [], {}, [])

    def _measure(self, group, variant, end):
        ms = {"aligned filters": 0.8, "aligned branches": 0.9, "aligned branches, aligned filters": 0.5}
        return Measurement([[ms.get(variant.onnx, 1.0)] * 10])


def test_a_broad_rewrite_leaves_a_finer_one_its_places_though_it_gains_more_alone():
    text = """net (float[1,8,4,4] x) => (float[1,5,4,4] y) {
        a = Conv(x, w1)  r = Relu(a)  b = Conv(r, w2)  c = Conv(r, w2)  s = Add(b, c)  t = Relu(s)
        d = Conv(t, w3)  y = Relu(d) }"""
    graph = files.load(
        write_model(text, w1=normal(5, 8, 1, 1), w2=normal(5, 5, 1, 1), w3=normal(5, 5, 1, 1)).absolute()
    )
    types.infer(graph)
    plan = Plan(1800, rounds=1, fixes_shapes=False, settings=[], tries_routes=False, prunes=False)
    search = Search(graph, QuickBoard(1, 1), plan, print)
    search.run()
    assert search.board.best.choices.parts == ["aligned branches", "aligned filters"]
