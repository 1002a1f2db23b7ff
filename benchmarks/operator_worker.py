"""Builds packs of fitted operator tests for `operators.py`, and runs them if asked. Needs only TensorRT and NumPy.

It reads a request a line and answers a line, so that a crash of TensorRT costs one pack and not the run.
"""

import json
import os
import sys
from pathlib import Path

import numpy as np

TOLERANCES = {"fp32": 2e-3, "fp16": 2e-2}  # of the largest expected value
POINTWISE = ("ACTIVATION", "ELEMENTWISE", "PARAMETRIC_RELU", "UNARY")
SWITCH = "switch"


def has_pointwise(network: object) -> bool:
    layers = map(network.get_layer, range(network.num_layers))
    return any(each.type.name in POINTWISE and not each.get_output(0).is_shape_tensor for each in layers)


def difference(actual: dict, answers: dict, precision: str) -> str:
    """Nothing, if the outputs agree with one of the answers."""
    found = [
        next(filter(None, (_unlike(n, actual[n], x, precision) for n, x in each.items())), "")
        for each in answers.values()
    ]
    return found[0] if all(found) else ""


def _unlike(name: str, actual: np.ndarray, expected: np.ndarray, precision: str) -> str:
    if actual.shape != expected.shape:
        return f"{name} is {list(actual.shape)}, not {list(expected.shape)}"
    wide, wanted = actual.astype(np.float64), expected.astype(np.float64)
    share = TOLERANCES["fp16" if expected.dtype == np.float16 else precision] if expected.dtype.kind == "f" else 0
    allowed = share * max(np.abs(wanted[np.isfinite(wanted)]).max(initial=0), 1e-3)
    is_wrong = ~np.isclose(wide, wanted, rtol=0, atol=allowed, equal_nan=True)
    return f"{name} has {wide[is_wrong][:3]} for {wanted[is_wrong][:3]}" if is_wrong.any() else ""


class Worker:
    def __init__(self, flavor: str) -> None:
        from trtbuild.board.base.trt import RTX, Library

        self.library, self.is_rtx = Library(flavor), flavor == RTX
        self.builder, self.timings = self.library.api.Builder(self.library.logger), None

    def parse(self, folder: Path, opset: int, names: list) -> tuple:
        trt = self.library.api
        flags = trt.NetworkDefinitionCreationFlag
        network = self.builder.create_network(1 << int(flags.STRONGLY_TYPED if self.is_rtx else flags.EXPLICIT_BATCH))
        parser = trt.OnnxParser(network, self.library.logger)
        parser.parse(
            b"".join((folder / name).read_bytes() for name in [f"{opset}.header", *(f"{n}.onnx" for n in names)])
        )
        return network, parser, "; ".join(parser.get_error(index).desc() for index in range(parser.num_errors))

    def answer(self, folder: str, opset: int, names: list, precision: str, run: bool, join: bool) -> dict:
        """By case: its outcome and why. A case that is left out has to be tried in a smaller pack."""
        results, joined = {}, []
        for name in names:
            network, _parser, why = self.parse(Path(folder), opset, [name])
            if why:
                results[name] = ["unread", why]
            elif join and len(names) > 1 and has_pointwise(network):
                joined.append(name)
        names = [name for name in names if name not in results]
        if not names:
            return results
        self.library.errors.clear()
        network, _parser, why = self.parse(Path(folder), opset, names)
        joined = [] if why else self.join(network, joined)
        has_shape_input = any(network.get_input(index).is_shape_tensor for index in range(network.num_inputs))
        plan = None
        if not (why or has_shape_input):
            config = self.rtx_config(run) if self.is_rtx else self.config(network, Path(folder), names, bool(joined))
            plan = self.builder.build_serialized_network(network, config)
        if plan is None:
            why = why or "; ".join(self.library.errors) or "an input decides a shape"
            if len(names) == 1 and not joined:
                return {**results, names[0]: ["unbuilt", why]}
            return results
        if not run:
            return {**results, **{name: ["built", ""] for name in names}}
        found = self.compare(plan, Path(folder), names, precision)
        return {**results, **{n: ["wrong" if found[n] else "right", found[n], n in joined] for n in names}}

    def join(self, network: object, names: list) -> list:
        """Passes those cases' results through a Select, and returns the cases that got one.

        TensorRT 8 then compiles all that leads there once. Otherwise it compiles each pointwise kernel up to 55 times.
        """
        trt = self.library.api
        outputs = [
            y
            for y in map(network.get_output, range(network.num_outputs))
            if y.name.split("/")[0] in names and y.dtype.name in ("FLOAT", "HALF", "INT32") and not y.is_shape_tensor
        ]
        switch = network.add_input(SWITCH, trt.DataType.BOOL, (1,)) if outputs else None
        cases = [y.name.split("/")[0] for y in outputs]
        for y in outputs:
            name, dtype, spread = y.name, y.dtype, network.add_shuffle(switch)
            spread.reshape_dims = (1,) * len(y.shape)
            network.unmark_output(y)
            y.name = f"{name} before"
            chosen = network.add_select(spread.get_output(0), y, y).get_output(0)
            network.mark_output(chosen)
            chosen.name = name
            if not self.is_rtx:
                chosen.dtype = dtype
        return cases

    def rtx_config(self, run: bool) -> object:
        config = self.builder.create_builder_config()
        if not run:
            config.num_compute_capabilities = 1
            config.set_compute_capability(self.library.api.ComputeCapability.SM89, 0)
        return config

    def config(self, network: object, folder: Path, names: list, is_joined: bool) -> object:
        """With the flags and constraints that the product gives such a graph."""
        from trtbuild.board.builders.configure import configure
        from trtbuild.board.builders.request import Request
        from trtbuild.board.targets.machine import Machine

        trt, config = self.library.api, self.builder.create_builder_config()
        graph_info = [json.loads((folder / f"{name}.json").read_text()) for name in names]
        held = {key: [name for each in graph_info for name in each["fp32"][key]] for key in graph_info[0]["fp32"]}
        machine, graph = Machine("tensorrt", self.library.version), {"types": graph_info[0]["types"], "fp32": held}
        request = Request(machine, "", graph, [], {"tactic_sources": []}, {}, [], [], "", "")
        configure(self.library, self.builder, network, config, request)
        config.clear_flag(trt.BuilderFlag.TF32)
        layers = list(map(network.get_layer, range(network.num_layers)))
        if is_joined and not request.needs_constraints:  # so that their FP32 kernels are neither compiled nor chosen
            config.set_flag(trt.BuilderFlag.PREFER_PRECISION_CONSTRAINTS)
            for layer in layers:
                if layer.type.name in POINTWISE and layer.get_output(0).dtype == trt.DataType.HALF:
                    layer.precision = trt.DataType.HALF
        if any(layer.type.name in ("NMS", "NON_ZERO") for layer in layers):
            profile = self.builder.create_optimization_profile()  # which it asks for, though no input is dynamic
            for x in map(network.get_input, range(network.num_inputs)):
                profile.set_shape(x.name, x.shape, x.shape, x.shape)
            config.add_optimization_profile(profile)
        self.timings = self.timings or config.create_timing_cache(b"")
        config.set_timing_cache(self.timings, False)
        return config

    def compare(self, plan: object, folder: Path, names: list, precision: str) -> dict:
        cases = {name: {} for name in names}
        for name, groups in cases.items():
            for key, value in np.load(folder / f"{name}.npz").items():
                groups.setdefault(key.split(" ")[0], {})[f"{name}/{key.split(' ', 1)[1]}"] = value
        feed = {n: x for groups in cases.values() for n, x in groups.pop("feed", {}).items()}
        outputs = self.execute(plan, {**feed, SWITCH: np.ones(1, bool)})
        return {name: difference(outputs, answers, precision) for name, answers in cases.items()}

    def execute(self, plan: object, feed: dict) -> dict:
        """Through the product's own runtime."""
        from trtbuild.board.base import cuda
        from trtbuild.board.base.errors import Error
        from trtbuild.board.runtime.context import Context
        from trtbuild.board.runtime.execution import IndexedExecution, NamedExecution, counts_bindings
        from trtbuild.board.runtime.signature import Signature
        from trtbuild.board.runtime.stream import Stream

        cuda.activate()
        trt = self.library.api
        runtime = trt.Runtime(self.library.logger)
        engine, tensors = runtime.deserialize_cuda_engine(plan), []
        for name in map(engine.get_tensor_name, range(engine.num_io_tensors)):
            dtype = engine.get_tensor_dtype(name).name.lower().replace("half", "float16")
            mode = engine.get_tensor_mode(name).name.lower()
            tensors.append({"name": name, "mode": mode, "dtype": "float32" if dtype == "float" else dtype})
        feed = {each["name"]: feed[each["name"]].astype(each["dtype"]) for each in tensors if each["mode"] == "input"}
        shapes = {name: dict.fromkeys(("min", "opt", "max"), x.shape) for name, x in feed.items()}
        signature = Signature({"tensors": tensors, "profiles": [{"name": "only", "shapes": shapes}]})
        kind = IndexedExecution if counts_bindings(engine) else NamedExecution
        execution = kind(trt, engine, engine.create_execution_context(), 0)

        def failure(message: str) -> Error:
            return Error(f"{message}: {self.library.errors}")

        return Context("only", signature, execution, Stream(), failure, lambda _shapes: None).infer(feed)


def main() -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # TensorRT prints too
    sys.path.insert(0, sys.argv[1])
    worker = Worker(sys.argv[2])
    print("ready", file=answers, flush=True)
    for line in sys.stdin:
        print(json.dumps(worker.answer(**json.loads(line))), file=answers, flush=True)


if __name__ == "__main__":
    main()
