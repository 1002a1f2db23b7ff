"""From a recipe to its quantized graph, on small models and in this process."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest

from support.graphs import built, manifest_of, normal, write_recipe
from support.quantized import X, quantized, scheme_of, weights
from trtbuild import Error, UsageError
from trtbuild.board.targets import Target
from trtbuild.checks.samples import Sample, Samples
from trtbuild.executors.destination import Destination
from trtbuild.graph import files
from trtbuild.pipeline.prepare import prepare
from trtbuild.quantize.search import Search
from trtbuild.recipe.load import load_recipe
from trtbuild.recipe.targets import TargetEntry
from trtbuild.stages.context import Context, Options
from trtbuild.stages.layers.step import suit_target
from trtbuild.stages.quantize import Point
from trtbuild.stages.quantize.step import Tried, walk
from trtbuild.store.journal import Journal

W = (16, 16, 1, 1)
IO = "net (float[N,16,8,8] x) => (float[N,16,8,8] y)"
INT8 = "precision: int8\ncalibration: samples.npy\n"
RANK = np.arange(16, dtype="f4") * 9  # a bias that leaves no doubt which channel is the largest


def context_of(more):
    return Context(load_recipe(write_recipe(more)), Options(cache=Path("cache").absolute()), Journal())


def frail():
    """`c` reads small differences on a large offset, which one scale cannot hold, and takes the offset away."""
    text = "{ a = Conv(x, w1)  b = Add(a, offset)  c = Conv(b, w2, back)  d = Relu(c)  y = Conv(d, w3, rank) }"
    w2 = normal(*W) / 4
    weights(
        IO + text,
        w1=W,
        offset=np.float32(200),
        w2=w2,
        back=-200 * w2.sum((1, 2, 3)),
        w3=W,
        rank=RANK,
    )
    np.save("samples.npy", normal(8, 16, 8, 8))


def test_the_one_frail_layer_goes_back_to_fp16_and_the_build_says_so(cli):
    frail()
    result = cli(write_recipe(INT8))
    record = manifest_of()["model"]["quantization"]
    assert record["share"] == pytest.approx(2 / 3, abs=1e-3)
    assert [row["layers"] for row in record["sensitivity"] if row["left_in_fp16"]] == [["c_node"]]
    whole, chosen = record["curve"][:2]
    assert chosen["chosen"] and chosen["check_loss"] < 0.025 < whole["calibration_loss"]
    assert "66.7% of the multiply-adds in int8" in result.stdout and "sensitive: c_node" in result.stdout
    assert "does not list INT8 convolutions" in result.stderr
    assert "built" not in {step["outcome"] for step in built(cli)["stages"].values()}
    cli("report", "artifacts", "--report", "r.html")
    assert "66.7% of the multiply-adds in int8" in (page := Path("r.html").read_text()) and "c_node" in page


def test_a_budget_that_cannot_be_met_fails_with_the_best_point():
    frail()
    with pytest.raises(Error, match=r"(?s)no mix with fp16 meets the budget.*33\.3%"):
        prepare(context_of(INT8 + "checks: {tolerance: 0.00001}"))


def test_keep_fp16_and_keep_fp32_take_layers_out():
    frail()
    prepared = prepare(context_of(INT8 + "keep_fp16: a_node\nkeep_fp32: [c_node, Add]"))
    nodes = {node.name: node for node in files.load(prepared.model.path).nodes}
    assert [nodes[name].inputs[1].dtype for name in ("a_node", "c_node")] == [np.float16, np.float32]
    assert prepared.decisions["quantized_nodes"] == 1
    with pytest.raises(UsageError, match=r"keep_fp16.*matches no node"):
        prepare(context_of(INT8 + "keep_fp16: Cnov"))


def test_samples_are_needed_and_unlike_ones_get_a_warning():
    weights(IO + "{ y = Conv(x, w) }", w=W)
    with pytest.raises(UsageError, match="int8 needs real samples"):
        prepare(context_of("precision: int8"))
    np.save("samples.npy", X * 3)
    for factor, is_warned in ((1, True), (2.8, False)):
        np.save("checked.npy", X * factor)
        prepare(context := context_of(INT8 + "checks: {samples: checked.npy}"))
        assert any("differ grossly" in text for text in context.journal.warnings) == is_warned


@pytest.mark.parametrize("precision", ["int8", "fp16", "fp32"])
def test_a_quantized_model_keeps_its_scales_and_is_recorded_as_int8(cli, precision):
    weights(IO + "{ a = Conv(x, w1)  b = Relu(a)  y = Conv(b, w2) }", w1=W, w2=W)
    files.save(quantized(scheme_of()), Path("given.onnx"), one_file=True)
    more = f"precision: {precision}\ntargets: [{{target: drive-agx-orin, without_board: kit}}]"
    assert "with the model's own scales" in cli(write_recipe(more, "{kind: onnx, model: given.onnx}")).stdout
    (kit,) = Path("artifacts/net").glob("*-kit")
    order = json.loads((kit / "kit.json").read_text())["order"]
    assert order["manifest"]["engine"]["precision"] == "int8"
    assert order["graph"]["types"] == ["fp16", "int8"][precision == "fp32" :]
    graph = onnx.load(kit / order["onnx"]).graph
    assert "Cast" not in {node.op_type for node in graph.node}

    def scales(of):
        values = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in of.initializer}
        return sorted(values[node.input[1]].tobytes() for node in of.node if node.op_type == "QuantizeLinear")

    assert scales(graph) == scales(onnx.load("given.onnx").graph)


def test_what_a_target_cannot_do_is_said_beforehand():
    weights(IO + "{ y = Conv(x, w) }", w=W)
    facts = {"types": ["fp16", "int8"], "fp32": {"nodes": ["nms"]}, "has_int8_convolutions": True}

    def suited(flavor, version, builder):
        target = Target("board", flavor, version, builder=builder)
        return suit_target(context_of(""), facts, Destination(target, TargetEntry(target="board", builder=builder)))

    with pytest.raises(Error, match=r"1\.4\.0\.76 cannot build INT8 convolutions"):
        suited("tensorrt-rtx", "1.4.0.76", "rtx")
    assert suited("tensorrt", "8.2.1", "trtexec")["types"] == ["int8"]
    assert suited("tensorrt", "8.5.2", "trtexec") == facts


@pytest.mark.parametrize(
    ("excesses", "first_loss", "tried", "chosen"),
    [
        ([0.5, 0, 0, 0, 0], 0, [0], 0),
        ([0.5, 0.4, 0, 0, 0], 0.02, [1], 1),  # in doubt, and cheap to pass over
        ([1.5, 0.9, 0.1, 0, 0], 0, [0, 1], 1),  # a margin would cost too much
        ([0.9, 1.2, 0.1, 0, 0], 0, [0, 1], 0),
        ([12, 6, 3, 0.7, 0], 0, [0, 3], 3),
        ([3, 3, 2, 1.5, 1.6], 0, [0, 1, 2, 3, 4], 3),
    ],
)
def test_the_walk_along_the_curve(excesses, first_loss, tried, chosen):
    shares = [1, 0.99, 0.9, 0.7, 0.1]
    points = [Point((), n, share, 0.5**n, None if n else first_loss) for n, share in enumerate(shares)]
    best, found = walk(points, 0.01, lambda point: Tried(excesses[point.layers], None, None, {}, {}))
    assert (list(found), best) == (tried, chosen)


def test_a_camera_and_text_of_any_length_go_through_the_search(shared_data):
    weights(
        "net (float[N,3,16,16] x) => (float[N,16,16,16] y) { a = Conv(x, w1)  y = Conv(a, w2, rank) }",
        w1=(16, 3, 1, 1),
        w2=W,
        rank=RANK,
    )
    camera = f"precision: int8\ncalibration: {shared_data / 'images'}\ncamera: {{format: nv12, width: 64, height: 48}}"
    assert prepare(context_of(camera)).decisions["quantization"]["share"] == 1
    text = """net (int64[N,T] x) => (float[N,T,32] y) {
        e = Gather(table, x)  s = Shape(e)  a = MatMul(e, w1)  b = Reshape(a, s)  c = MatMul(b, w2)
        y = Add(c, rank) }"""
    weights(text, table=(50, 16), w1=(16, 16), w2=(16, 32), rank=np.arange(32, dtype="f4") * 9)
    Path("tokens").mkdir()
    for length in (9, 20, 30):
        np.save(f"tokens/{length}.npy", np.random.default_rng(length).integers(0, 50, (1, length)))
    shapes = "profiles: {p: {shapes: {x: {min: [1, 4], opt: [1, 16], max: [2, 32]}}}}"
    assert prepare(context_of(f"precision: int8\ncalibration: tokens\n{shapes}")).decisions["quantized_nodes"] == 2


def test_a_graph_with_a_sequence_between_its_layers_still_builds():
    text = (
        "{ s = SplitToSequence(x)  a = Conv(x, w)  b = ConcatFromSequence<axis=0>(s)  c = Add(a, b)  y = Add(c, rank) }"
    )
    weights(IO + text, w=W, rank=RANK[:, None, None])
    np.save("samples.npy", X)
    assert prepare(context_of(INT8)).decisions["quantized_nodes"] == 1


@pytest.mark.parametrize(("size", "batch"), [("4", ""), ("N", "[2, 4, 4]")])
def test_a_model_that_takes_no_batch_of_1_is_quantized_like_one_that_does(size, batch, monkeypatch):
    """Its costs count the batch once, and the search sees every sample though it has room for few runs."""
    searches = []
    fit = Search.fit
    monkeypatch.setattr(Search, "fit", lambda search: searches.append(search) or fit(search))
    samples = normal(8, 16, 8, 8) * np.geomspace(1, 100, 16, dtype="f4")[:, None, None]
    np.save("samples.npy", samples)
    for rows, sizes in (("N", "[1, 4, 4]"), (size, batch)):
        weights(
            IO.replace("N", rows) + "{ a = Conv(x, w1)  b = Relu(a)  y = Conv(b, w2, rank) }", w1=W, w2=W, rank=RANK
        )
        prepare(context_of(INT8 + f"profiles: {{rig: {{batch: {sizes}}}}}" * bool(sizes)))
    free, bound = (search.scheme for search in searches)
    assert [(site.gain, site.values) for site in bound.sites] == [(site.gain, site.values) for site in free.sites]
    assert free.factors and bound.factors.keys() == free.factors.keys()
    for name, factors in free.factors.items():
        np.testing.assert_allclose(bound.factors[name], factors, rtol=1e-4)
    np.testing.assert_array_equal(np.concatenate([feed["x"] for feed in searches[1].feeds]), samples)


def test_samples_share_a_batch_only_with_those_of_their_size_and_settings():
    inputs = [{"name": "x", "dtype": "float32", "shape": [-1, -1]}, {"name": "gain", "dtype": "float32", "shape": []}]
    samples = Samples(inputs, [{"name": "y", "dtype": "float32", "shape": [-1, -1]}], [], {}, smallest_batch=2)
    given = [(3, 1), (3, 1), (3, 1), (5, 1), (5, 2), (5, 2)]
    rows = (Sample("", {"x": np.full((1, width), n), "gain": np.array(gain)}) for n, (width, gain) in enumerate(given))
    assert [list(feed["x"][:, 0]) for feed in samples.together(rows)] == [[0, 1], [2, 2], [3, 3], [4, 5]]
