"""What the table of limits asks about a node. A type or a shape that is not known meets no condition."""

import itertools
from collections.abc import Callable
from typing import Any

import onnx_graphsurgeon as gs

from ..graph import constants
from ..graph.types import fixed_shape, type_name
from ..graph.walk import all_nodes
from ..passes.lowerings import quantization
from ..passes.rewriting import given, length, name_of, rank, values

Condition = Callable[[gs.Node], object]  # may raise Inapplicable, which is no

INTEGERS = ("int32", "int64")
HALVES = ("float16", "bfloat16")


def always(_node: gs.Node) -> bool:
    return True


def both(*conditions: Condition) -> Condition:
    return lambda node: all(condition(node) for condition in conditions)


def either(*conditions: Condition) -> Condition:
    return lambda node: any(condition(node) for condition in conditions)


def has(name: str, *among: Any) -> Condition:
    return lambda node: name in node.attrs and (not among or node.attrs[name] in among)


def lacks(name: str) -> Condition:
    return lambda node: name not in node.attrs


def is_not(name: str, *allowed: Any) -> Condition:
    return lambda node: name in node.attrs and node.attrs[name] not in allowed


def has_input(*indices: int) -> Condition:
    return lambda node: any(given(node, index) is not None for index in indices)


def lacks_input(*indices: int) -> Condition:
    return lambda node: any(given(node, index) is None for index in indices)


def computed(*indices: int) -> Condition:
    return lambda node: any((x := given(node, n)) is not None and constants.as_constant(x) is None for n in indices)


def outputs_beyond(count: int) -> Condition:
    return lambda node: len(node.outputs) > count


def takes(*names: str, at: int = 0) -> Condition:
    return lambda node: at < len(node.inputs) and type_name(node.inputs[at]) in names


def gives(*names: str) -> Condition:
    return lambda node: any(type_name(y) in names for y in node.outputs)


def touches(*names: str) -> Condition:
    return lambda node: any(type_name(x) in names for x in [*node.inputs, *node.outputs])


def rank_outside(*allowed: int) -> Condition:
    return lambda node: rank(node.inputs[0]) not in allowed


def is_dynamic(*indices: int) -> Condition:
    return lambda node: any(node.inputs[n].shape is not None and fixed_shape(node.inputs[n]) is None for n in indices)


def too_many_axes(node: gs.Node) -> bool:
    return any(len(x.shape or ()) > 8 for x in [*node.inputs, *node.outputs])


def ends_with_absent_input(node: gs.Node) -> bool:
    return bool(node.inputs) and not node.inputs[-1].name


def pads_each_end_differently(node: gs.Node) -> bool:
    pads = node.attrs.get("pads", [])
    return bool(pads[: len(pads) // 2] != pads[len(pads) // 2 :])


def is_not_last_axis(node: gs.Node) -> bool:
    return node.attrs.get("axis", -1) not in (-1, rank(node.inputs[0]) - 1)


def is_elaborate_einsum(node: gs.Node) -> bool:
    equation = node.attrs["equation"]
    terms = equation.replace(" ", "").partition("->")[0].split(",")
    return len(terms) > 2 or equation != equation.lower() or any(len(set(term)) < len(term) for term in terms)


def differs_by_direction(node: gs.Node) -> bool:
    lists = (node.attrs.get(name, []) for name in ("activations", "activation_alpha", "activation_beta"))
    is_both_ways = node.attrs.get("direction") == "bidirectional"
    return is_both_ways and any(each[: len(each) // 2] != each[len(each) // 2 :] for each in lists)


def _branch_shapes(node: gs.Node) -> list[tuple[Any, Any]]:
    pairs = zip(node.attrs["then_branch"].outputs, node.attrs["else_branch"].outputs, strict=False)
    return [(a.shape, b.shape) for a, b in pairs if a.shape is not None and b.shape is not None]


def branches_differ_in_rank(node: gs.Node) -> bool:
    return any(len(a) != len(b) for a, b in _branch_shapes(node))


def branches_differ_in_size(node: gs.Node) -> bool:
    sizes = (pair for a, b in _branch_shapes(node) for pair in zip(a, b, strict=False))
    return any(isinstance(a, int) and isinstance(b, int) and a != b for a, b in sizes)


def has_names_that_start_alike(node: gs.Node) -> bool:
    """Within one branch, as `Add` and `Add_1`."""
    lists = (sorted(map(name_of, all_nodes(branch))) for branch in node.subgraphs())
    return any(later.startswith(name) for names in lists for name, later in itertools.pairwise(names))


def collects_without_a_count(node: gs.Node) -> bool:
    """TensorRT then collects 1,024 steps, however many the loop takes."""
    is_endless = given(node, 0) is None or (not computed(0)(node) and values(node.inputs[0]).item() >= 2**31 - 1)
    return is_endless and len(node.outputs) > len(node.inputs) - 2


def has_zero_point(node: gs.Node) -> bool:
    return given(node, 2) is not None and bool(values(node.inputs[2]).astype(float).any())


def quantizes_to(*names: str) -> Condition:
    return lambda node: quantization.quantized_type(node) in names


def leaves_out_its_axis(node: gs.Node) -> bool:
    return "axis" not in node.attrs and rank(node.inputs[1]) == 1 and length(node.inputs[1], 0) > 1


def has_no_positive_scale(node: gs.Node) -> bool:
    return not (values(node.inputs[1]).astype(float) > 0).all()


def casts_bytes_directly(node: gs.Node) -> bool:
    pair = {type_name(node.inputs[0]), type_name(node.outputs[0])}
    return bool(pair & {"uint8", "int8"}) and not pair & {"float32", "float16", ""}


def reads_inner_bytes(node: gs.Node) -> bool:
    return bool(takes("uint8", "int8")(node)) and any(producer.op == "Cast" for producer in node.inputs[0].inputs)


def takes_more_than(most: int) -> Condition:
    return lambda node: (node.attrs["k"] if "k" in node.attrs else values(node.inputs[1]).max()) > most


def mixes_types(node: gs.Node) -> bool:
    return len({type_name(x) for x in node.inputs} - {""}) > 1


def is_complex(node: gs.Node) -> bool:
    return rank(node.inputs[0]) == 3 and length(node.inputs[0], 2) == 2


def is_partial_slice(node: gs.Node) -> bool:
    return len(node.inputs) > 3 or (len(node.inputs) == 3 and length(node.inputs[1], 0) != rank(node.inputs[0]))


def reduces_nothing(node: gs.Node) -> bool:
    return bool(node.attrs.get("noop_with_empty_axes")) and (given(node, 1) is None or not values(node.inputs[1]).size)


def is_training(node: gs.Node) -> bool:
    return given(node, 2) is not None and bool(values(node.inputs[2]).any())


def has_no_attention_kernel(node: gs.Node) -> bool:
    """TensorRT does not fall back on plain operators itself."""
    if not takes(*HALVES)(node) or node.inputs[0].shape is None or node.inputs[0].shape[-1] not in (32, 64, 128):
        return True
    is_usual = all(name in ("scale", "is_causal") or not value for name, value in node.attrs.items())
    has_one_shape = all(rank(x) == 4 for x in node.inputs[:4] if x.name) and not mixes_types(node)
    has_one_shape = has_one_shape and node.inputs[1].shape[3] == node.inputs[2].shape[3]
    has_two_masks = node.attrs.get("is_causal") and given(node, 3) is not None
    return not (is_usual and has_one_shape) or bool(has_two_masks) or len(node.inputs) > 4 or len(node.outputs) > 1


def is_vector_by_batch(node: gs.Node) -> bool:
    return rank(node.inputs[0]) == 1 and rank(node.inputs[1]) > 2


def has_computed_kernel(node: gs.Node) -> bool:
    """A dequantized one counts as constant."""
    kernel = node.inputs[1]
    while kernel.inputs and kernel.inputs[0].op in ("Cast", "Transpose"):
        kernel = kernel.inputs[0].inputs[0]
    return bool(computed(1)(node)) and not any(producer.op == "DequantizeLinear" for producer in kernel.inputs)


def has_negative_index(node: gs.Node) -> bool:
    return bool(values(node.inputs[1]).min(initial=0) < 0)


def has_absent_output(node: gs.Node) -> bool:
    """Two in one graph count as one name used twice."""
    return not all(y.name for y in node.outputs)


def has_empty_axes(node: gs.Node) -> bool:
    return not node.attrs.get("noop_with_empty_axes") and not values(given(node, 1)).size


def has_several_classes(node: gs.Node) -> bool:
    return length(node.inputs[1], 1) > 1
