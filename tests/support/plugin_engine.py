"""Builds and runs engines that hold plugins. A script, for whichever Python has the TensorRT under test.

    plugin_engine.py version | build | run  FLAVOR  FOLDER  [LIBRARY]...

`build` turns each NAME.onnx into NAME.engine. `run` answers each NAME.*.in.npz with NAME.*.out.npz.
"""

import ctypes
import importlib
import subprocess
import sys
from pathlib import Path

LARGEST_BATCH = 4


def call(action, flavor, folder, libraries=(), under=()):
    from trtbuild.board.base.child import tensorrt_python

    command = [*under, tensorrt_python(), __file__, action, flavor, str(folder), *libraries]
    return subprocess.run(command, capture_output=True, text=True, timeout=600)


def build(trt, folder):
    api = trt.api
    builder = api.Builder(trt.logger)
    for path in sorted(folder.glob("*.onnx")):
        network = builder.create_network(1 if trt.version.startswith("8.") else 0)  # explicit batch
        parser = api.OnnxParser(network, trt.logger)
        assert parser.parse(path.read_bytes()), path
        config, profile = builder.create_builder_config(), builder.create_optimization_profile()
        if trt.flavor == "tensorrt":
            config.set_tactic_sources(0)
            config.clear_flag(api.BuilderFlag.TF32)
        else:
            config.num_compute_capabilities = 1
            config.set_compute_capability(api.ComputeCapability.SM86, 0)
        for tensor in map(network.get_input, range(network.num_inputs)):
            profile.set_shape(tensor.name, *([batch, *tensor.shape[1:]] for batch in (1, 2, LARGEST_BATCH)))
        config.add_optimization_profile(profile)
        plan = builder.build_serialized_network(network, config)
        assert plan is not None, path
        path.with_suffix(".engine").write_bytes(bytes(plan))


def run(trt, folder):
    import numpy as np

    runtime = trt.api.Runtime(trt.logger)
    for path in sorted(folder.glob("*.engine")):
        engine = runtime.deserialize_cuda_engine(path.read_bytes())
        context = engine.create_execution_context()
        for given in sorted(folder.glob(path.stem + ".*.in.npz")):
            outputs = infer(trt, engine, context, dict(np.load(given)))
            np.savez(folder / given.name.replace(".in.", ".out."), **outputs)


def infer(trt, engine, context, feeds):
    """Runs plainly and then as a CUDA graph, which no allocation or wait survives. Both must give the same bits."""
    import numpy as np

    from trtbuild.board.base import cuda

    cuda.activate()
    for name, array in feeds.items():
        context.set_input_shape(name, array.shape)
    names = [name for name in map(engine.get_tensor_name, range(engine.num_io_tensors)) if name not in feeds]
    types = {trt.api.float32: np.float32, trt.api.int32: np.int32}
    outputs = {n: np.empty(tuple(context.get_tensor_shape(n)), types[engine.get_tensor_dtype(n)]) for n in names}
    addresses = {name: ctypes.c_uint64() for name in [*feeds, *outputs]}
    for name, array in {**feeds, **outputs}.items():
        cuda.call("cuMemAlloc_v2", ctypes.byref(addresses[name]), ctypes.c_size_t(array.nbytes))
        context.set_tensor_address(name, addresses[name].value)
    stream, graph, replay = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
    cuda.call("cuStreamCreate", ctypes.byref(stream), 0)

    def results(work):
        for array in outputs.values():
            array.view(np.uint8)[...] = 0x7F
        for name, array in {**feeds, **outputs}.items():
            host = ctypes.c_void_p(array.ctypes.data)
            cuda.call("cuMemcpyHtoD_v2", addresses[name], host, ctypes.c_size_t(array.nbytes))
        work()
        cuda.call("cuStreamSynchronize", stream)
        for name, array in outputs.items():
            host = ctypes.c_void_p(array.ctypes.data)
            cuda.call("cuMemcpyDtoH_v2", host, addresses[name], ctypes.c_size_t(array.nbytes))
        return [array.tobytes() for array in outputs.values()]

    def enqueue():
        assert context.execute_async_v3(stream.value)

    plain = results(enqueue)
    cuda.call("cuStreamBeginCapture_v2", stream, 0)
    enqueue()
    cuda.call("cuStreamEndCapture", stream, ctypes.byref(graph))
    cuda.call("cuGraphInstantiateWithFlags", ctypes.byref(replay), graph, ctypes.c_uint64(0))
    assert results(lambda: cuda.call("cuGraphLaunch", replay, stream)) == plain
    return outputs


def mount_board():
    """As a child process does: this interpreter need have none of the package's dependencies."""
    package = sys.modules["trtbuild"] = type(sys)("trtbuild")
    package.__path__ = [str(Path(__file__).resolve().parents[2] / "convert" / "trtbuild")]
    return importlib.import_module("trtbuild.board.toolchain.loading")


if __name__ == "__main__":
    del sys.path[0]
    action, flavor, folder, *libraries = sys.argv[1:]
    with mount_board().tensorrt_with_plugins(flavor, libraries) as tensorrt:
        print(tensorrt.version, flush=True)
        if action != "version":
            {"build": build, "run": run}[action](tensorrt, Path(folder))
