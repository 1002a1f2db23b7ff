"""What the engine really returns is compared with the source."""

import numpy as np
import pytest

from support.graphs import normal, run_file, write_model

TWO = "net (float[N,16] x) => (float[N,4] steer, float[N,4] brake) { steer = MatMul(x, a)\n brake = MatMul(x, b) }"
NEGATE = "graph.tensors()['b'].values = -graph.tensors()['b'].values"
RENAMES = {
    "in place": "graph.outputs[1].name = 'brake_out'",
    "by a new tensor": "graph.nodes[1].outputs[0] = graph.outputs[1] = gs.Variable('brake_out', np.float32, ['N', 4])",
    "with the input": "graph.outputs[1].name, graph.inputs[0].name = 'brake_out', 'sensors'",
}


@pytest.fixture
def two_outputs():
    write_model(TWO, a=normal(16, 4), b=normal(16, 4, seed=1))


def test_halved_scores_beside_pixels_fail_by_channel(refused, with_pass):
    text = """net (float[1,3,16,16] x) => (float[1,6,256] y) {
        a = Conv(x, wb)\n b = Sigmoid(a)\n box = Mul(b, px)
        c = Conv(x, ws)\n d = Sigmoid(c)\n s = Mul(d, one)
        both = Concat<axis=1>(box, s)\n y = Reshape(both, shape)
    }"""
    weights = {"wb": normal(4, 3, 1, 1) * 3, "ws": -abs(normal(2, 3, 1, 1)), "shape": [1, 6, 256]}
    write_model(text, **weights, px=np.float32(640), one=np.float32(1))
    error = refused(with_pass("graph.tensors()['one'].values = np.array(0.5, np.float32)"))
    assert "source-parity" in error.message and "channels 4, 5 of axis 1" in str(error)


@pytest.mark.parametrize("rename", RENAMES)
def test_a_renamed_output_is_followed(two_outputs, checked, refused, with_pass, rename):
    assert checked(with_pass(RENAMES[rename]))["source-parity"].status == "pass"
    assert "'brake' differs" in str(refused(with_pass(NEGATE, RENAMES[rename])))


def test_an_output_with_no_counterpart_is_not_compared(two_outputs, checked, refused, with_pass):
    append = [
        "y = gs.Variable('chance', np.float32, ['N', 4])",
        "graph.nodes.append(gs.Node('Sigmoid', inputs=[graph.outputs[1]], outputs=[y]))",
        "graph.outputs = [y]",
    ]
    found = checked(with_pass(*append))
    assert found["source-parity"].status == "skipped" and "chance: not compared" in found.warnings[0]
    assert "'brake' differs" in str(refused(with_pass(NEGATE, *append)))


def test_a_cut_is_compared_with_the_inner_tensor(checked, refused, with_pass):
    write_model("net (float[N,16] x) => (float[N,4] y) { h = MatMul(x, b)\n y = Relu(h) }", b=normal(16, 4))
    assert checked("outputs: {h: features}")["source-parity"].status == "pass"
    assert "'h' differs" in str(refused(with_pass(NEGATE) + "outputs: {h: features}"))


@pytest.mark.parametrize(
    ("dtype", "factor", "holds"),
    [("float16", 100, True), ("float16", 1e6, False), ("uint8", 255, True), ("uint8", 1, False), ("uint8", 900, False)],
)
def test_a_cast_has_to_hold_the_values(checked, refused, dtype, factor, holds):
    write_model("net (float[N,50] x) => (float[N,50] y) { y = Mul(x, k) }", k=np.float32(factor))
    recipe = f"outputs: {{y: {{dtype: {dtype}}}}}"
    assert checked(recipe)["source-parity"].status == "pass" if holds else "does not hold" in str(refused(recipe))


def test_an_edit_that_is_right_only_at_opt(refused, with_pass):
    write_model(
        "net (float[1,L,4] x) => (float[1,?,4] y) { y = Slice(x, zero, end, one) }", zero=[0], end=[999], one=[1]
    )
    profile = "profiles: {p: {shapes: {x: {min: [1, 2, 4], opt: [1, 8, 4], max: [1, 64, 4]}}}}"
    assert "max of profile p" in str(refused(with_pass("graph.tensors()['end'].values = np.array([32])") + profile))


NMS = """net (float[1,1000,4] b, float[1,1,1000] s) => (int32[n,3] y) {
    kept = NonMaxSuppression(b, s, most, iou, floor)\n y = Cast<to=6>(kept)
}"""


def test_a_limit_of_nms_that_loses_objects_fails_and_can_be_raised(checked, refused):
    """600 boxes on one object fill the candidates, and 20 weaker objects lie apart."""
    write_model(NMS, most=[50], iou=np.float32([0.5]), floor=np.float32([0.1]))
    places = np.r_[np.zeros(600), np.arange(1, 21) * 20, np.zeros(380)]
    scores = np.r_[np.linspace(0.9, 0.8, 600), np.linspace(0.6, 0.5, 20), np.zeros(380)]
    feed = {"b": np.float32(places[:, None] + [0, 0, 10, 10])[None], "s": np.float32(scores)[None, None]}
    np.savez("crowd.npz", **feed)
    error = refused("passes: [fixed_nms]\nchecks: {samples: crowd.npz}")
    assert "`candidates` of `fixed_nms`, and keeps 1 of the original's 21 boxes" in str(error)
    raised = checked("passes: [{use: fixed_nms, candidates: 1024}]\nchecks: {samples: crowd.npz}")
    assert raised["source-parity"].status == "pass" and run_file(raised.model, **feed)["num_selected"] == [21]
    unchecked = checked("passes: [fixed_nms]\nchecks: {samples: crowd.npz, skip: source-parity}")
    assert "crowd.npz[0] reaches `candidates` of `fixed_nms`" in unchecked.warnings[0]
    assert "go with `use: fixed_nms`" in str(refused("passes: [{use: free_batch, rounds: 3}]"))


def test_padded_rows_are_followed_through_a_branch(checked):
    text = """net (float[1,30,4] b, float[1,1,30] s, bool c) => (int64[n,3] y) {
        kept = NonMaxSuppression(b, s, most, iou, floor)
        y = If(c) <then_branch = t () => (int64[n,3] p) { p = Identity(kept) },
                   else_branch = e () => (int64[n,3] q) { q = Add(kept, kept) }>
    }"""
    write_model(text, most=[50], iou=np.float32([0.5]), floor=np.float32([0.1]))
    assert checked("passes: [fixed_nms]")["source-parity"].status != "fail"
