"""The Python API. TensorRT-RTX is real; for standard TensorRT's releases a stand-in records what is set."""

import itertools
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from support.small_models import write_recipe
from trtbuild import UsageError
from trtbuild.board.builders import Request, bindings
from trtbuild.board.builders.configure import configure
from trtbuild.board.formats import manifest
from trtbuild.board.targets.machine import Machine


def settings(version, options=(), fp32=()):
    """The flags, the configuration, and the layers: `a` is unnamed and feeds `b`, which feeds `c`."""
    trt, config = MagicMock(), MagicMock()
    trt.BuilderFlag = type("Flags", (), {"__getattr__": lambda self, name: name})()
    tensors = [SimpleNamespace(name=name, dtype=trt.DataType.FLOAT, is_shape_tensor=False) for name in "xabc"]
    layers = [
        MagicMock(num_inputs=1, num_outputs=1, precision=None, get_input=[x].__getitem__, get_output=[y].__getitem__)
        for x, y in itertools.pairwise(tensors)
    ]
    network = SimpleNamespace(num_layers=3, get_layer=layers.__getitem__)
    graph = {"types": ["fp16", "int8"], "fp32": {"nodes": fp32, "tensors": fp32, "others": {*"xbc"} - {*fp32}}}
    request = Request(Machine("tensorrt", version), "", graph, [], dict(options), {}, [], [], "", "")
    configure(SimpleNamespace(api=trt), SimpleNamespace(num_DLA_cores=2), network, config, request)
    return [call.args[0] for call in config.set_flag.mock_calls], config, [bool(layer.precision) for layer in layers]


@pytest.mark.parametrize(
    ("version", "options", "flags"),
    [
        ("8.0.1.6", {}, ["FP16", "INT8", "STRICT_TYPES"]),
        ("8.6.13.3", {}, ["FP16", "INT8", "OBEY_PRECISION_CONSTRAINTS"]),
        ("10.3.0.30", {}, []),
        ("10.3.0.30", {"dla_core": 1}, ["FP16", "INT8", "PREFER_PRECISION_CONSTRAINTS"]),
        ("11.4.1.1", {"dla_core": 1, "gpu_fallback": True}, ["GPU_FALLBACK"]),
    ],
)
def test_weakly_typed_builds_are_held_to_the_graphs_types(version, options, flags):
    found, _, held = settings(version, options, fp32=["b"])
    assert found == flags
    assert held == ([True, True, False] if "FP16" in flags else [False] * 3)


def test_the_workspace_is_set_the_way_that_the_release_has():
    assert settings("8.2.1.8", {"workspace_mib": 3})[1].max_workspace_size == 3 << 20
    assert settings("8.4.1.5", {"workspace_mib": 3})[1].set_memory_pool_limit.call_args.args[1] == 3 << 20


def test_a_complaint_about_myelin_alone_does_not_cost_the_timing_cache():
    unused = "4: The timing cache will not be used!"
    assert not bindings._is_unreadable(["1: [myelinCache.h::deserializeFromBuffer::52] Error Code 1: Myelin", unused])
    assert bindings._is_unreadable(["1: Serialization (Serialization assertion magicTagRead failed)", unused])


def test_a_dla_core_that_is_not_there():
    with pytest.raises(UsageError, match="this machine has 2"):
        settings("8.6.13.3", {"dla_core": 2})


def test_rtx_takes_the_options_that_it_has_and_refuses_the_others(cli):
    options = {"workspace_mib": 256, "optimization_level": 1}
    cli(write_recipe(targets=[{"target": "rtx", "options": options}], checks=False))
    assert manifest.read("artifacts/small/rtx")["engine"]["options"] == options
    assert "dla_core" in cli(write_recipe(targets=[{"target": "rtx", "options": {"dla_core": 0}}]), code=2).stderr


def test_the_progress_monitor_is_one_that_tensorrt_accepts():
    """TensorRT-RTX has the interface of TensorRT 10."""
    script = """
import tensorrt_rtx as trt
from trtbuild.board.builders import bindings
bindings._SECONDS_BETWEEN_REPORTS = -1
builder = trt.Builder(trt.Logger(trt.Logger.INTERNAL_ERROR))
network, config = builder.create_network(), builder.create_builder_config()
x = network.add_input("x", trt.float32, (8,))
network.mark_output(network.add_activation(x, trt.ActivationType.RELU).get_output(0))
config.progress_monitor = monitor = bindings._monitor(trt, print)
assert builder.build_serialized_network(network, config)
"""
    assert ": 1 of " in subprocess.check_output([sys.executable, "-c", script], text=True)
