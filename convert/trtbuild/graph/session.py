"""Runs a graph on the CPU with ONNX Runtime."""

import hashlib
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import onnx_graphsurgeon as gs
import onnxruntime

from ..board.base.errors import Error
from ..board.base.limits import usable_cores
from ..board.formats.onnx_skeleton import skeleton_of
from ..plugin_ops import ReferenceSession, efficient_nms
from ..plugin_ops.nodes import DOMAIN
from . import constants, files, memory
from .constants import Array
from .rounding import quantize_weights, round_explicitly
from .settings import setting_inputs

_MOST_THREADS = 8
_QUIET = 4
_KEPT_BYTES = 64 << 20
_KEPT_ANSWERS = 64
_QUANTIZING = ("QuantizeLinear", "DequantizeLinear")


class CannotRun(Error):
    """ONNX Runtime does not know the model's operators. Its failing on given inputs is a plain Error."""


class Runner(Protocol):
    """Gives a model's outputs for its inputs, as a `Session` does."""

    def run(self, feeds: Mapping[str, Array]) -> dict[str, Array]: ...


class Session:
    """Takes over `graph`. Reduced precision is rounded as the graph says, and not optimised away.

    A `fast` session is for FP32 graphs that run many times: it fuses nodes, copies weights, and keeps no answers.
    Without `keeps`, no other session keeps any either.
    """

    def __init__(self, graph: gs.Graph, also: Sequence[str] = (), *, fast: bool = False, keeps: bool = True) -> None:
        tensors = graph.tensors()
        outputs = {output.name for output in graph.outputs}
        graph.outputs += [tensors[name] for name in also if name not in outputs]
        self.names = [output.name for output in graph.outputs]
        self._settings = setting_inputs(graph)
        self._answers: dict[object, dict[str, Array]] = {}
        self._room = _KEPT_BYTES if keeps and not fast else 0
        reduced = round_explicitly(graph) or any(node.op in _QUANTIZING for node in graph.nodes)
        quantize_weights(graph)
        constants.compute_late(graph)
        options = onnxruntime.SessionOptions()
        options.log_severity_level = _QUIET
        # It would start a spinning thread for each core of the host, also in a container and beside other builds.
        options.intra_op_num_threads = min(_MOST_THREADS, usable_cores())
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.enable_mem_reuse = False  # it goes by the names of dimensions, which exporters give to unequal ones
        options.enable_cpu_mem_arena = False
        options.execution_order = onnxruntime.ExecutionOrder.PRIORITY_BASED  # file order, which frees tensors early
        # Repacked weights would be a second copy of the model in memory; as they are, they stay mapped from the file.
        options.add_session_config_entry("session.disable_prepacking", "1")
        level = onnxruntime.GraphOptimizationLevel
        options.graph_optimization_level = level.ORT_DISABLE_ALL if reduced else level.ORT_ENABLE_BASIC
        if fast:
            options.graph_optimization_level = level.ORT_ENABLE_ALL
            options.add_session_config_entry("session.disable_quant_qdq", "1")  # its integer kernels saturate
        with tempfile.TemporaryDirectory(prefix="build-engine-") as folder:
            path = f"{folder}/model.onnx"
            files.save(graph, Path(path))
            self._skeleton = skeleton_of(path)
            try:
                with memory.capped():
                    if any(node.domain == DOMAIN or node.op == efficient_nms.OP for node in graph.nodes):
                        self._session: Any = ReferenceSession(path, options)
                    else:
                        self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
            except Exception as error:  # its exceptions share no other base
                if memory.is_out_of_memory(error):
                    raise memory.out_of_memory(self._skeleton, {}, _cause(error)) from error
                raise CannotRun(
                    "ONNX Runtime cannot load the model",
                    [("cause", _cause(error))],
                    "export it again with standard operators, or set `checks: false` to build it unchecked",
                ) from error

    def run(self, feeds: Mapping[str, Array]) -> dict[str, Array]:
        """Several checks ask about the same samples, so the first few answers are kept."""
        if not (self._room or self._answers):
            return self._run(feeds)
        key = tuple((name, x.shape, hashlib.sha256(x.tobytes()).digest()) for name, x in sorted(feeds.items()))
        if key in self._answers:
            return self._answers[key]
        answer = self._run(feeds)
        size = sum(getattr(value, "nbytes", 0) for value in answer.values())
        if size <= self._room and len(self._answers) < _KEPT_ANSWERS:
            self._answers[key] = answer
            self._room -= size
        return answer

    def _run(self, feeds: Mapping[str, Array]) -> dict[str, Array]:
        try:
            with memory.capped():
                return dict(zip(self.names, self._session.run(self.names, dict(feeds)), strict=True))
        except Exception as error:
            if memory.is_out_of_memory(error):
                given = {name: value.shape for name, value in feeds.items()}
                raise memory.out_of_memory(self._skeleton, given, _cause(error)) from error
            shapes = ", ".join(f"{name} {list(value.shape)}" for name, value in feeds.items())
            details = [("inputs", shapes), ("cause", _cause(error))]
            fix = "narrow the profile, export the model with those sizes dynamic, or add `free_batch` to `passes`"
            for name in (name for name in self._settings if name in feeds):
                details.append((name, f"decides sizes or branches inside the model, and was {feeds[name].tolist()}"))
                fix = f"make '{name}' a constant with `inputs.{name}.value`, as in inputs: {{{name}: {{value: N}}}}"
            raise Error("the model cannot run on inputs that the recipe allows", details, fix) from error


def _cause(error: Exception) -> str:
    return " ".join(str(error).split(" : ", 3)[-1].split())
