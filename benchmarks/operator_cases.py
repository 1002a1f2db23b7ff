"""ONNX's own operator tests as models that a recipe could name, fitted to a parser."""

import contextlib
import json
import random
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases
from onnx.backend.test.case.test_case import TestCase
from onnx.reference import ReferenceEvaluator
from operator_worker import difference

from trtbuild.board.base.errors import Error
from trtbuild.fitting.fit import Fitting
from trtbuild.fitting.releases import Parser
from trtbuild.graph import files, types
from trtbuild.graph.session import Session
from trtbuild.graph.walk import all_nodes, all_tensors
from trtbuild.passes.fp16 import convert_to_fp16
from trtbuild.passes.lift_constants import lift_constants
from trtbuild.stages.layers.work import precision_info

TYPES = ("float32", "float16", "int32", "int64", "bool", "uint8", "int8")
# The tests feed these as inputs. An exported model has them as constants.
SETTINGS = """B K M W axes axis bias block_shape constant_value depth dft_length ends frame_length frame_step
    image_shape iou_threshold k max_output_boxes_per_class output_shape pads ratio repeats roi scale scales
    score_threshold shape size sizes split starts steps training_mode window x_scale x_zero_point y_scale
    y_zero_point"""
# Its expected answer counts the overhang of the last window, which ONNX Runtime and ONNX's other tests do not.
DISPUTED = "averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
ALL_SETTINGS = ("ConstantOfShape", "MelWeightMatrix", "Range")
UNSIZED = ("NonMaxSuppression", "NonZero")
WITH_WEIGHTS = ("Conv", "ConvTranspose", "GRU", "InstanceNormalization", "LSTM", "RNN")


@dataclass
class Case:
    name: str
    model: onnx.ModelProto
    feed: dict
    expected: dict


def collect(sample: int | None = None, seed: int = 0) -> list[Case]:
    """Every test of a standard operator whose inputs and outputs an engine can have, and whose answer is not random."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tests = sorted(collect_testcases(), key=lambda test: test.name)
    cases = [case for test in tests if (case := as_case(test))]
    random.Random(seed).shuffle(cases)
    return cases[:sample]


def as_case(test: TestCase) -> Case | None:
    model = onnx.ModelProto.FromString(test.model.SerializeToString())
    graph, node = model.graph, model.graph.node[0]
    is_random = node.op_type.startswith(("Random", "Bernoulli")) or "training_dropout" in test.name
    values = [*graph.input, *graph.output]
    if "_expanded" in test.name or node.domain or is_random or not all(v.type.HasField("tensor_type") for v in values):
        return None
    arrays = (x for side in test.data_sets[0] for x in side)
    arrays = (onnx.numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else np.asarray(x) for x in arrays)
    named = dict(zip((value.name for value in values), arrays, strict=True))
    formal = onnx.defs.get_schema(node.op_type, model.opset_import[0].version).inputs
    settings = set(SETTINGS.split()) - (set() if node.op_type in WITH_WEIGHTS else {"B", "W"})
    settings -= {"K"} if "Attention" in node.op_type else set()
    for name, parameter in zip(node.input, formal, strict=False):
        if name and (parameter.name in settings or node.op_type in ALL_SETTINGS):
            graph.input.remove(next(value for value in graph.input if value.name == name))
            graph.initializer.append(onnx.numpy_helper.from_array(named.pop(name), name))
    if any(x.dtype.name not in TYPES or not x.size for x in named.values()):
        return None
    model.ir_version = min(max(model.ir_version, 4), 11)
    feed = {value.name: named.pop(value.name) for value in graph.input}
    return Case(test.name.removeprefix("test_"), model, feed, named)


def fit_case(case: Case, parser: Parser, precision: str, folder: Path) -> dict:
    """Leaves NAME.onnx, .npz and .json in `folder` if fitting accepts it. Every name in them starts with the case's.

    Cases of one `kind` can share a graph and its builder's settings.
    """
    path = folder / f"{case.name}.onnx"
    onnx.save(case.model, path)
    graph, answers = files.load(path), {"expected": case.expected}
    if case.name == DISPUTED:
        answers = {"expected": Session(files.load(path)).run(case.feed)}
    if precision == "fp16":
        lift_constants(graph)
        convert_to_fp16(graph)
        files.save(graph, path, one_file=False, data_name=f"{case.name}.data")
        try:  # an ArgMax or a Floor rightly changes with the rounding
            answers["rounded"] = Session(files.load(path)).run(case.feed)
        except Error:  # an opset that ONNX Runtime does not read yet
            with contextlib.suppress(Exception), np.errstate(all="ignore"):
                found = ReferenceEvaluator(str(path)).run(None, case.feed)
                answers["rounded"] = dict(zip(case.expected, map(np.asarray, found), strict=True))
    fitting = Fitting(graph, parser)
    if obstacles := fitting.run():
        path.unlink()
        return {"name": case.name, "outcome": "refused", "why": str(obstacles[0])}
    fitted = path.with_suffix(".fitted")
    files.save(graph, fitted, one_file=True)
    record = {"name": case.name, "outcome": "accepted", "opset": graph.opset, "rewritten": bool(fitting.rewrites)}
    types.infer(graph)
    if fitting.rewrites:
        try:
            record["on_cpu"] = difference(Session(files.load(fitted)).run(case.feed), answers, precision)
        except Error as error:
            record["not_on_cpu"] = dict(error.details)["cause"]
    for each in [*all_tensors(graph).values(), *all_nodes(graph)]:
        each.name = f"{case.name}/{each.name}" if each.name else ""
    graph_info = precision_info(graph)
    path.with_suffix(".json").write_text(json.dumps(graph_info))
    is_held = "fp16" in graph_info["types"] and bool(graph_info["fp32"]["nodes"])
    record["kind"] = [graph.opset, graph_info["types"], is_held, any(node.op in UNSIZED for node in all_nodes(graph))]
    files.save(graph, fitted, one_file=True)
    path.write_bytes(onnx.ModelProto(graph=onnx.load(fitted).graph).SerializeToString())
    fitted.unlink()
    groups = {"feed": case.feed, **answers}
    np.savez(path.with_suffix(".npz"), **{f"{kind} {n}": x for kind, group in groups.items() for n, x in group.items()})
    return record


def header(opset: int) -> bytes:
    """Protobuf merges messages that follow each other, so this and any cases' files together are one model."""
    return onnx.ModelProto(ir_version=8, opset_import=[onnx.helper.make_opsetid("", opset)]).SerializeToString()
