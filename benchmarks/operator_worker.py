"""Builds packs of fitted operator tests for `operators.py`, and runs them if asked. Needs only TensorRT and NumPy.

It reads a request a line and answers a line, so that a crash of TensorRT costs one pack and not the run.
"""

import json
import os
import sys
from pathlib import Path

import numpy as np

TOLERANCES = {"fp32": 2e-3, "fp16": 2e-2}  # of the largest expected value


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
        self.builder = self.library.api.Builder(self.library.logger)

    def parse(self, folder: Path, opset: int, names: list) -> tuple:
        trt = self.library.api
        flags = trt.NetworkDefinitionCreationFlag
        network = self.builder.create_network(1 << int(flags.STRONGLY_TYPED if self.is_rtx else flags.EXPLICIT_BATCH))
        parser = trt.OnnxParser(network, self.library.logger)
        parser.parse(
            b"".join((folder / name).read_bytes() for name in [f"{opset}.header", *(f"{n}.onnx" for n in names)])
        )
        return network, parser, "; ".join(parser.get_error(index).desc() for index in range(parser.num_errors))

    def answer(self, folder: str, opset: int, names: list, precision: str, run: bool) -> dict:
        """By case: its outcome and why. A case that is left out has to be tried in a smaller pack."""
        results = {name: ["unread", why] for name in names if (why := self.parse(Path(folder), opset, [name])[2])}
        names = [name for name in names if name not in results]
        if not names:
            return results
        self.library.errors.clear()
        network, _parser, why = self.parse(Path(folder), opset, names)
        has_shape_input = any(network.get_input(index).is_shape_tensor for index in range(network.num_inputs))
        plan = (
            None
            if why or has_shape_input
            else self.builder.build_serialized_network(network, self.config(network, precision, run, len(names) > 1))
        )
        if plan is None:
            why = why or "; ".join(self.library.errors) or "an input decides a shape"
            if len(names) == 1:
                return {**results, names[0]: ["unbuilt", why]}
            others = [name for name in names if f"{name}/" not in why]
            return {**results, **self.answer(folder, opset, others, precision, run)} if others != names else results
        if not run:
            return {**results, **{name: ["built", ""] for name in names}}
        return {**results, **self.compare(plan, Path(folder), names, precision)}

    def config(self, network: object, precision: str, run: bool, is_pack: bool) -> object:
        trt, config = self.library.api, self.builder.create_builder_config()
        if not self.is_rtx:
            if any(network.get_layer(n).type.name in ("NMS", "NON_ZERO") for n in range(network.num_layers)):
                profile = self.builder.create_optimization_profile()  # which it asks for, though no input is dynamic
                for x in map(network.get_input, range(network.num_inputs)):
                    profile.set_shape(x.name, x.shape, x.shape, x.shape)
                config.add_optimization_profile(profile)
            config.set_tactic_sources(0)
            config.clear_flag(trt.BuilderFlag.TF32)
            if is_pack and hasattr(trt, "IAlgorithmSelector"):  # compiling every kernel to time it would take hours
                methods = {"select_algorithms": lambda *_: [0], "report_algorithms": lambda *_: None}
                config.algorithm_selector = self.selector = type("First", (trt.IAlgorithmSelector,), methods)()
            if precision == "fp16":
                config.set_flag(trt.BuilderFlag.FP16)
        elif not run:
            config.num_compute_capabilities = 1
            config.set_compute_capability(trt.ComputeCapability.SM89, 0)
        return config

    def compare(self, plan: object, folder: Path, names: list, precision: str) -> dict:
        cases = {name: {} for name in names}
        for name, groups in cases.items():
            for key, value in np.load(folder / f"{name}.npz").items():
                groups.setdefault(key.split(" ")[0], {})[f"{name}/{key.split(' ', 1)[1]}"] = value
        outputs = self.execute(plan, {n: x for groups in cases.values() for n, x in groups.pop("feed", {}).items()})
        found = {name: difference(outputs, answers, precision) for name, answers in cases.items()}
        return {name: ["wrong" if why else "right", why] for name, why in found.items()}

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
