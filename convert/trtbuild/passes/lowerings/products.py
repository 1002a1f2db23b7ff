"""Matrix products and convolutions as the parsers want them, and other operators in terms of those."""

import string

import numpy as np
import onnx_graphsurgeon as gs

from ...graph.ops import Ops
from ..rewriting import Results, again, dtype_of, given, length, like, rank, require, shape, values

_LONGEST_DFT = 4096  # its matrix grows with the square


def _terms(node: gs.Node) -> tuple[list[str], str]:
    """The subscripts of the inputs and of the result, with letters for the ellipsis."""
    left, arrow, right = node.attrs["equation"].replace(" ", "").partition("->")
    terms = left.split(",")
    spare = "".join(sorted(set(string.ascii_letters) - set(left)))
    widths = [rank(x) - len(term.replace("...", "")) for x, term in zip(node.inputs, terms, strict=True)]
    spare = spare[: max(widths)]
    if not arrow:
        right = "..." + "".join(sorted(letter for letter in set(left) - set(".,") if left.count(letter) == 1))
    terms = [term.replace("...", spare[len(spare) - width :]) for term, width in zip(terms, widths, strict=True)]
    return terms, right.replace("...", spare)


def _arranged(ops: Ops, x: gs.Tensor, term: str, wanted: str) -> gs.Tensor:
    """With its axes in the order of `wanted`, and of size 1 for the letters that it lacks."""
    order = [term.index(letter) for letter in wanted if letter in term]
    x = x if order == sorted(order) else ops("Transpose", x, perm=order)
    missing = [axis for axis, letter in enumerate(wanted) if letter not in term]
    return ops.along("Unsqueeze", x, missing) if missing else x


def _summed(ops: Ops, x: gs.Tensor, term: str, needed: str) -> tuple[gs.Tensor, str]:
    axes = [axis for axis, letter in enumerate(term) if letter not in needed]
    return ops.reduce("ReduceSum", x, axes) if axes else x, "".join(filter(needed.__contains__, term))


def _diagonal(ops: Ops, x: gs.Tensor, term: str) -> tuple[gs.Tensor, str]:
    letters = "".join(dict.fromkeys(term))
    if letters == term:
        return x, term
    sizes = [length(x, axis) for axis in range(rank(x))]
    places = np.einsum(f"{term}->{letters}", np.arange(np.prod(sizes)).reshape(sizes))
    return ops("Gather", ops("Reshape", x, ops.integers(-1)), ops.constant(places, np.int64)), letters


def einsum(ops: Ops, node: gs.Node) -> Results:
    terms, result = _terms(node)
    (a, left), *rest = (_diagonal(ops, x, term) for x, term in zip(node.inputs, terms, strict=True))
    for index, (b, right) in enumerate(rest):
        needed = result + "".join(term for _, term in rest[index + 1 :])
        (a, left), (b, right) = _summed(ops, a, left, needed + right), _summed(ops, b, right, needed + left)
        inner = "".join(letter for letter in left if letter not in needed)
        kept = "".join(letter for letter in dict.fromkeys(left + right) if letter in needed)
        if not inner:
            a = ops("Mul", _arranged(ops, a, left, kept), _arranged(ops, b, right, kept))
            left = kept
            continue
        # A side with no axis of its own gets one of size 1, named by a digit, to be the product's rows or columns.
        rows = next((letter for letter in reversed(left) if letter not in right), "0")
        columns = next((letter for letter in reversed(right) if letter not in left), "1")
        batch = "".join(letter for letter in kept if letter not in rows + columns)
        flat = ops.integers(*[0] * (len(batch) + 1), -1)
        a = ops("Reshape", _arranged(ops, a, left, batch + rows + inner), flat)
        b = ops("Reshape", _arranged(ops, b, right, batch + columns + inner), flat)
        product = ops("MatMul", a, _arranged(ops, b, batch + columns + "2", batch + "2" + columns))
        a, left = _summed(ops, product, batch + rows + columns, needed)
    return _arranged(ops, *_summed(ops, a, left, result), result)


def dft(ops: Ops, node: gs.Node) -> Results:
    x = node.inputs[0]
    last = rank(node.inputs[0]) - 1
    default = node.attrs.get("axis", 1) if ops.graph.opset < 20 else -2
    axis = (default if given(node, 2) is None else int(values(node.inputs[2]).item())) % rank(x)
    size = length(x, axis)
    parts = length(x, last)
    count = None if given(node, 1) is None else int(values(node.inputs[1]).item())
    require(max(size, count or 0) <= _LONGEST_DFT)
    basis = np.kron(np.eye(size), np.array([[1], [1j]])[:parts])
    if node.attrs.get("inverse") and node.attrs.get("onesided"):
        matrix = np.fft.irfft(basis, count)[..., None]
    else:
        spectrum = (np.fft.ifft if node.attrs.get("inverse") else np.fft.fft)(basis, count)
        spectrum = spectrum[:, : spectrum.shape[1] // 2 + 1] if node.attrs.get("onesided") else spectrum
        matrix = np.stack([spectrum.real, spectrum.imag], axis=-1)
    order = [*(at for at in range(last) if at != axis), axis, last]
    leading = [0] * (last - 1)
    rows = ops("Reshape", ops("Transpose", x, perm=order), ops.integers(*leading, -1))
    y = ops("MatMul", rows, like(ops, x, matrix.reshape(len(basis), -1)))
    y = ops("Reshape", y, ops.integers(*leading, *matrix.shape[1:]))
    return ops("Transpose", y, perm=np.argsort(order).tolist())


def stft(ops: Ops, node: gs.Node) -> Results:
    x = node.inputs[0]
    step = int(values(node.inputs[1]).item())
    x, parts = (x, length(x, 2)) if rank(x) == 3 else (ops.along("Unsqueeze", x, [2]), 1)
    window = np.ones(int(values(given(node, 3)).item())) if given(node, 2) is None else values(node.inputs[2])
    require(len(window) <= _LONGEST_DFT)
    spectrum = np.fft.fft(np.diag(window))[:, : len(window) // 2 + 1 if node.attrs.get("onesided", 1) else None].T
    by_part = np.stack([spectrum, spectrum * 1j][:parts], axis=1)
    kernels = np.stack([by_part.real, by_part.imag], axis=1).reshape(-1, parts, len(window))
    weights = ops.constant(kernels, dtype_of(node.inputs[0]))
    y = ops("Conv", ops("Transpose", x, perm=[0, 2, 1]), weights, strides=[step])
    return ops.reshape(ops("Transpose", y, perm=[0, 2, 1]), 0, -1, 2)


def affine_grid(ops: Ops, node: gs.Node) -> Results:
    theta = node.inputs[0]
    sizes = values(node.inputs[1])[2:]
    reach = [1 if node.attrs.get("align_corners") else 1 - 1 / size for size in sizes]
    axes = np.meshgrid(*(np.linspace(-end, end, size) for end, size in zip(reach, sizes, strict=True)), indexing="ij")
    points = np.stack([*reversed(axes), np.ones(sizes)], axis=-1).reshape(1, -1, len(sizes) + 1)
    grid = ops("MatMul", like(ops, theta, points), ops("Transpose", theta, perm=[0, 2, 1]))
    return ops.reshape(grid, *sizes, len(sizes))


def vector_as_matrix(ops: Ops, node: gs.Node) -> Results:
    vector, matrices = node.inputs
    (product,) = again(ops, node, [ops.along("Unsqueeze", vector, [0]), matrices])
    return ops.along("Squeeze", product, [rank(matrices) - 2])


def bias_apart(ops: Ops, node: gs.Node) -> Results:
    by_channel = ops.integers(1, -1, *[1] * (rank(node.inputs[1]) - 2))
    return ops("Add", *again(ops, node, node.inputs[:2]), ops("Reshape", node.inputs[2], by_channel))


def with_kernel_shape(ops: Ops, node: gs.Node) -> Results:
    return again(ops, node, kernel_shape=shape(node.inputs[1])[2:])
