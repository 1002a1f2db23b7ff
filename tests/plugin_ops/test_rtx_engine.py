"""TensorRT-RTX builds real engines around our V3 plugins with no GPU."""

import onnx

from support import plugin_engine
from support.plugin_cases import CASES
from trtbuild.plugin_ops import needed_creators


def test_an_engine_is_built_with_each_plugin(our_library, tmp_path):
    models = {name: CASES[name]()[0] for name in ("yolo", "faster-rcnn", "voxelize")}
    for name, model in models.items():
        onnx.save(model, tmp_path / f"{name}.onnx")
    result = plugin_engine.call("build", "tensorrt-rtx", tmp_path, [our_library.path])
    assert result.returncode == 0, result.stderr
    assert "BuildEngine" not in result.stderr
    saved = set()
    for name, model in models.items():
        plan = (tmp_path / f"{name}.engine").read_bytes()
        saved |= {creator.name for creator in needed_creators(model) if creator.name.encode() in plan}
    assert saved == {creator["name"] for creator in our_library.record["creators"]}


def test_a_head_of_the_wrong_shape_stops_the_build(our_library, tmp_path):
    model = CASES["yolo"]()[0]
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_value = 31
    onnx.save(model, tmp_path / "wrong.onnx")
    result = plugin_engine.call("build", "tensorrt-rtx", tmp_path, [our_library.path])
    assert "BuildEngineYoloDetect: input 0 has shape" in result.stderr
    assert not (tmp_path / "wrong.engine").exists()
