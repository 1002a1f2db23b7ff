import pytest

from support.graphs import write_model

RIG = "profiles: {rig: {batch: [1, 2, 4]}}"


@pytest.mark.parametrize(
    "call", ["ReduceMean<axes=[0]>(x)", "Slice(x, zero, one)", "ReduceMax<axes=[0], keepdims=0>(x)"]
)
def test_an_output_that_does_not_grow_with_the_batch_fails(refused, call):
    shape = "4" if "keepdims" in call else "1,4"
    write_model(f"net (float[N,4] x) => (float[{shape}] y) {{ y = {call} }}", zero=[0], one=[1])
    assert "'y' has no row for each sample" in str(refused(RIG))


def test_a_batch_on_another_axis_is_named_in_a_warning(checked):
    write_model("net (float[N,5] x) => (float[5,N] y) { y = Transpose(x) }")
    found = checked(RIG)
    assert found["batch-invariance"].status == "skipped" and "'y' is [5, 4] for a batch of 4" in found.warnings[0]
