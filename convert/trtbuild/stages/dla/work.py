"""The work of the stage `dla`."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import onnx_graphsurgeon as gs

from ...board.base.errors import Error
from ...board.base.json_types import Json
from ...board.differences.tolerance import tolerance_for
from ...board.parity.comparison import Comparison
from ...dla import plain, scales
from ...dla.placement import predict, working_nodes
from ...dla.rewrites import rewrite
from ...dla.rules import Dla
from ...graph import files, types
from ...graph.ops import Ops
from ...graph.session import Session
from ...passes.lift_constants import lift_constants
from ...sources.exported import MODEL
from ...store.journal import warn
from ..network import SampleSet
from ..reference import open_reference
from . import DlaInputs, DlaResult

_EXACT = {"float32": 1e-4, "float16": 1e-2}  # of a tensor's largest value


def run(inputs: DlaInputs, folder: Path) -> DlaResult:
    graph = files.load(inputs.fitted_model.path)
    dla = Dla(inputs.is_orin, inputs.release)
    graph_info = inputs.graph_info
    is_typed = dla.release >= (11,)
    path = folder / MODEL
    declared = {x.name: x.shape and list(x.shape) for x in [*graph.inputs, *graph.outputs]}
    lift_constants(graph)
    _name_nodes(graph)
    _infer(graph, inputs)
    in_fp32 = set(graph_info["fp32"]["tensors"] if "fp16" in graph_info["types"] else ())
    held = {node.name for node in graph.nodes if any(y.name in in_fp32 for y in node.outputs)}
    if not is_typed:
        plain.widen(graph)
    plain.drop_copies(graph)
    found, readers = ({}, []) if is_typed else plain.remove_pairs(graph)
    quantized = {node.name for node in readers if node.op in scales.WEIGHTED}
    _carry(graph, found)

    _save(graph, declared, before := folder / "before.onnx")
    _infer(graph, inputs)
    rewrites = rewrite(graph, dla, held, found)
    _save(graph, declared, path)
    _infer(graph, inputs)
    if inputs.samples and rewrites:
        _check_rewrites(inputs.samples, before, path, _evidence(files.load(before), graph, rewrites))
    for file in folder.glob(before.name + "*"):
        file.unlink()

    predicted = {**predict(graph, dla, held), "rewrites": list(rewrites.values())}
    graph_info = {**graph_info, "dla": predicted}
    if not is_typed:
        graph_info |= {"types": ["fp16"], "fp32": _held(graph, held)}
    if found:
        found = _complete(inputs, graph, path, found, quantized)
        graph_info |= {
            "types": ["fp16", "int8"],
            "scales": found,
            "precisions": _precisions(graph, found, quantized, held),
        }
        predicted["in_int8"] = [name for name in predicted["on_dla"] if name not in graph_info["precisions"]["fp16"]]
    return DlaResult(types.describe(path), graph_info)


def _name_nodes(graph: gs.Graph) -> None:
    """TensorRT's log and its precision settings go by these names."""
    ops = Ops(graph)
    seen = {""}
    for node in graph.nodes:
        node.name = ops.name(node.op) if node.name in seen else node.name
        seen.add(node.name)


def _infer(graph: gs.Graph, inputs: DlaInputs) -> None:
    """With each size that all profiles agree on."""
    for x in graph.inputs:
        sizes = zip(*(profile["shapes"][x.name]["opt"] for profile in inputs.profiles), strict=True)
        x.shape = [each[0] if len(set(each)) == 1 else f"{x.name}:{axis}" for axis, each in enumerate(sizes)]
    types.forget_shapes(graph)
    types.infer(graph)


def _save(graph: gs.Graph, declared: Json, path: Path) -> None:
    """The engine's tensors stay as they are without a DLA."""
    for x in graph.inputs:
        x.shape = declared[x.name]
    types.forget_shapes(graph)
    for y in graph.outputs:
        y.shape = declared[y.name]
    files.save(graph, path)


def _evidence(before: gs.Graph, after: gs.Graph, rewrites: dict[str, str]) -> dict[str, str]:
    """For each rewrite, the first tensors from its node on that both graphs have."""
    kept = after.tensors()
    pending = dict(rewrites)
    found: dict[str, str] = {}
    for node in before.nodes:
        if cause := next((pending[x.name] for x in [*node.outputs, *node.inputs] if x.name in pending), None):
            for y in node.outputs:
                pending.pop(y.name, None)
                (found if y.name in kept else pending)[y.name] = cause
    return found


def _check_rewrites(samples: SampleSet, before: Path, after: Path, rewrites: dict[str, str]) -> None:
    feed = next(samples.feeds(1))
    names = list(rewrites)
    expected, actual = (Session(files.load(path), also=names).run(feed) for path in (before, after))
    for name in names:
        limit = _EXACT[expected[name].dtype.name] * max(np.abs(expected[name]).max(initial=0), 1)
        if expected[name].shape != actual[name].shape or not np.allclose(actual[name], expected[name], 0, limit):
            raise Error(
                "a rewrite for the DLA changed the model's values",
                [("tensor", name), ("rewrite", rewrites[name])],
                "name that node in `keep_fp32`, which leaves it as it is, on the GPU",
            )


def _data(graph: gs.Graph) -> set[str]:
    tensors = [*graph.inputs, *(y for node in working_nodes(graph) for y in node.outputs)]
    return {x.name for x in tensors if types.type_name(x) in _EXACT}


def _carry(graph: gs.Graph, found: dict[str, float]) -> None:
    scales.carry(working_nodes(graph), _data(graph), found, {y.name for y in graph.outputs})


def _complete(
    inputs: DlaInputs, graph: gs.Graph, path: Path, found: dict[str, float], quantized: Collection[str]
) -> dict[str, float]:
    """The gaps are measured on the calibration samples, and kept only if the model still passes with them rounded."""
    data = _data(graph)
    found = {name: scale for name, scale in found.items() if name in data}
    _carry(graph, found)
    gaps = sorted(scales.gaps(working_nodes(graph), quantized, found, {y.name for y in graph.outputs}) & data)
    if not (gaps and inputs.calibration_samples and inputs.samples):
        return found
    more = {**found, **scales.measure(files.load(path), gaps, inputs.calibration_samples.feeds(1))}
    network = inputs.network
    # Not widened for `accuracy.max_drop`: the labelled score on the CPU does not see these roundings.
    comparison = Comparison(tolerance_for("int8", inputs.tolerance), network.description)
    reference = open_reference(network)
    rounded = Session(scales.simulate(files.load(path), more))
    for feed in (inputs.samples if inputs.samples.files else inputs.calibration_samples).feeds(1):
        comparison.add(reference.run(feed), rounded.run(feed), "a sample")
    if not comparison.problem and not comparison.is_vacuous:
        return more
    why = comparison.problem or "the samples cannot show that it is harmless"
    warn(f"the DLA keeps the layers around {len(gaps)} tensors in FP16; with those rounded too, {why}")
    return found


def _held(graph: gs.Graph, held: Collection[str]) -> Json:
    """As the stage `layers` lists them, with the names that they have now."""
    working = working_nodes(graph)
    nodes = [node for node in working if node.name in held]
    return {
        "nodes": [node.name for node in nodes],
        "float_nodes": [node.name for node in nodes if all(types.type_name(y) == "float32" for y in node.outputs)],
        "tensors": [y.name for node in nodes for y in node.outputs],
        "others": [x.name for x in graph.inputs] + [y.name for n in working if n.name not in held for y in n.outputs],
    }


def _precisions(graph: gs.Graph, found: Collection[str], quantized: Collection[str], held: Collection[str]) -> Json:
    """Left alone, TensorRT would round any layer that has scales, also one that was kept in FP16 on purpose."""
    data = _data(graph)
    listed = {"int8": list[str](), "fp16": list[str]()}
    for node in working_nodes(graph):
        tensors = [x.name for x in [*node.inputs, *node.outputs] if x.name in data]
        if node.name in held or node.domain or not all(y.name in data for y in node.outputs):
            continue
        if not all(name in found for name in tensors) or (node.op in scales.WEIGHTED and node.name not in quantized):
            listed["fp16"].append(node.name)
        elif node.name in quantized:
            listed["int8"].append(node.name)
    return listed
