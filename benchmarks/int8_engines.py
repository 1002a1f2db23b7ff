"""Builds the graphs that int8_speed.py wrote, and times them by turns. Run it with TensorRT's own interpreter.

Usage: int8_engines.py tensorrt|tensorrt-rtx build|time GRAPH...

All builds in one folder share a timing cache. Like layers then get like kernels, so that graphs are compared,
and not the luck of two searches. The time is that of a CUDA graph's launches, with no copies.
"""

import statistics
import sys
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "convert"))

from trtbuild.board.base import cuda
from trtbuild.board.base.trt import RTX, Library
from trtbuild.board.runtime.inspector import describe_layers, inspect_layers
from trtbuild.board.runtime.memory import Buffer
from trtbuild.board.runtime.stream import Event, Stream

TURNS, LAUNCHES = 7, 100


def build(library: Library, graphs: list[Path]) -> None:
    trt = library.api
    builder, flags = trt.Builder(library.logger), trt.NetworkDefinitionCreationFlag
    config, kept = builder.create_builder_config(), graphs[0].with_name("timing.cache")
    config.profiling_verbosity = trt.ProfilingVerbosity.DETAILED
    if library.flavor != RTX:
        config.set_tactic_sources(0)
        config.set_flag(trt.BuilderFlag.FP16)
        timings = config.create_timing_cache(kept.read_bytes() if kept.exists() else b"")
        config.set_timing_cache(timings, True)
    for graph in graphs:
        start = time.perf_counter()
        network = builder.create_network(
            1 << int(flags.STRONGLY_TYPED if library.flavor == RTX else flags.EXPLICIT_BATCH)
        )
        parser = trt.OnnxParser(network, library.logger)
        assert parser.parse_from_file(str(graph))
        if library.flavor != RTX:
            (config.clear_flag if graph.stem.endswith("fp16") else config.set_flag)(trt.BuilderFlag.INT8)
        if plan := builder.build_serialized_network(network, config):
            graph.with_suffix(".engine").write_bytes(plan)
        if library.flavor != RTX:
            kept.write_bytes(timings.serialize())
        print(f"{graph.stem}: {'built' if plan else 'FAILED'} in {time.perf_counter() - start:.0f} s", flush=True)


class Timed:
    def __init__(self, library: Library, runtime, path: Path, stream: Stream) -> None:
        self.api, self.stream, self.times = library.api, stream, []
        self.engine = runtime.deserialize_cuda_engine(path.read_bytes())
        self.context, self.buffers = self.engine.create_execution_context(), []
        for name in map(self.engine.get_tensor_name, range(self.engine.num_io_tensors)):
            shape = tuple(self.engine.get_tensor_shape(name))
            self.buffers.append(buffer := Buffer(size := 4 * int(np.prod(shape))))
            buffer.view(shape, np.float32)[...] = np.random.default_rng(0).random(shape, np.float32)
            stream.copy(buffer.device, buffer.host, size)
            self.context.set_tensor_address(name, buffer.device)
        self.enqueue()
        self.graph = stream.capture(self.enqueue)

    def enqueue(self) -> None:
        assert self.context.execute_async_v3(self.stream.number)

    def take_turn(self) -> None:
        self.stream.launch(self.graph)
        start = Event().record(self.stream.number)
        for _ in range(LAUNCHES):
            self.stream.launch(self.graph)
        end = Event().record(self.stream.number)
        self.stream.synchronize()
        self.times.append(end.milliseconds_since(start) / LAUNCHES)

    def layers(self) -> dict:
        times = {}
        report = {"report_layer_time": lambda _, name, ms: times.update({name: ms})}
        self.context.profiler = self.profiler = type("Profiler", (self.api.IProfiler,), report)()
        for _ in range(3):
            self.enqueue()
            self.stream.synchronize()
        return describe_layers(times, inspect_layers(self.api, self.engine, self.context))


def measure(library: Library, graphs: list[Path]) -> None:
    cuda.activate()
    runtime, stream = library.api.Runtime(library.logger), Stream()
    plans = [path for path in (graph.with_suffix(".engine") for graph in graphs) if path.exists()]
    engines = {path.stem: Timed(library, runtime, path, stream) for path in plans}
    for _ in range(TURNS):
        for each in engines.values():
            each.take_turn()
    for name, each in engines.items():
        print(
            f"{name}: {statistics.median(each.times):.4f} ms, {min(each.times):.4f} to {max(each.times):.4f}",
            flush=True,
        )
    for name, each in engines.items():
        found = each.layers()
        print(f"{name}: {len(found['layers'])} layers, {found['layer_ms']}")
        for layer in found["layers"]:
            print(
                f"  {layer['ms']:.4f} {'reformat' if layer['reformat'] else layer['precision']} {layer['name'][-120:]}"
            )


if __name__ == "__main__":
    {"build": build, "time": measure}[sys.argv[2]](Library(sys.argv[1]), [Path(word) for word in sys.argv[3:]])
