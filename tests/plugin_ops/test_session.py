import numpy as np
import onnx
import pytest

from support.plugin_cases import CASES, feeds_of
from support.plugin_projects import flawed_model
from trtbuild import UnavailableError
from trtbuild.plugin_ops import ReferenceSession

BRANCHING = """
<ir_version: 8, opset_import: ["": 13, "build_engine": 1]>
branching (float[N, 1, 2, 2] x, bool negate) => (float[N, 1, 1, 1, 1] y, float[N, 1, 2, 2] doubled)
<float[1, 1, 4] box = {0, 0, 8, 8}>
{
    doubled = Add(x, x)
    crop = build_engine.BuildEngineCropAndResize<crop_size = [1, 1], input_size = [8, 8]>(doubled, box)
    y = If(negate) <
        then_branch = a () => (float[N, 1, 1, 1, 1] minus) { minus = Neg(crop) },
        else_branch = b () => (float[N, 1, 1, 1, 1] same) { same = Identity(crop) }
    >
}
"""


def test_tensors_cross_between_plugins_weights_and_subgraphs():
    session = ReferenceSession(onnx.parser.parse_model(BRANCHING))
    x = np.float32([[[[1, 2], [3, 4]]]])
    for negate, expected in ((True, -5), (False, 5)):
        y, doubled = session.run(None, {"x": x, "negate": np.array(negate)})
        assert (y.item(), doubled.tolist()) == (expected, (2 * x).tolist())


def test_a_file_with_external_weights_runs_at_any_batch_size(tmp_path):
    onnx.save(CASES["faster-rcnn"]()[0], tmp_path / "model.onnx", save_as_external_data=True)
    session, frames = ReferenceSession(tmp_path / "model.onnx"), feeds_of("faster-rcnn", 3)["frame"]
    (together,) = session.run(["logits"], {"frame": frames})
    (alone,) = session.run(["logits"], {"frame": frames[2:]})
    assert together.shape == (3, 12, 5)
    np.testing.assert_allclose(together[2:], alone, atol=1e-5)


def test_a_foreign_plugin_is_undecided_not_failed():
    with pytest.raises(UnavailableError, match="Flawed version 1 has no reference"):
        ReferenceSession(flawed_model())
