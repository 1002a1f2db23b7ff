"""Finds where reduced precision goes wrong, and few nodes that mend FP16 by staying in FP32."""

import glob
import json
import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ..board.differences.tensors import relative_error
from ..graph.session import Session
from ..passes.fp16 import SUFFIX
from ..store.journal import progress
from .samples import Feed
from .subject import Subject

_AT_ONCE = 100  # tensors in memory, while looking for the first that diverges
_DIVERGES = {"fp16": 0.03, "int8": 0.25, "fp8": 0.25}  # the largest error, as a share of the tensor's range
_MOST_TRIALS = 80
_MOST_SECONDS = 180
_MARGIN = 0.5  # of the allowed loss, as the GPU rounds in another order
_SHORT = 4  # names; a longer list is shortened with wildcards


def first_divergence(subject: Subject, feed: Feed) -> str | None:
    """The first tensor at which a reduced-precision graph leaves its FP32 original."""
    assert subject.final_graph
    progress("looking for the first tensor that diverges")
    there = subject.final_graph(()).tensors()
    pairs = [
        (node.name or node.op, y.name, y.name + SUFFIX if y.name + SUFFIX in there else y.name)
        for node in subject.fp32_graph().nodes
        for y in node.outputs
        if y.name and (y.name in there or y.name + SUFFIX in there)
    ]
    for start in range(0, len(pairs), _AT_ONCE):
        chunk = pairs[start : start + _AT_ONCE]
        expected = Session(subject.fp32_graph(), also=[name for _, name, _ in chunk]).run(feed)
        actual = Session(subject.final_graph(()), also=[twin for _, _, twin in chunk]).run(feed)
        for node, name, twin in chunk:
            wanted = expected[name]
            comparable = isinstance(wanted, np.ndarray) and wanted.dtype.kind == "f" and np.isfinite(wanted).all()
            if comparable and relative_error(wanted, actual[twin]) > _DIVERGES.get(subject.precision, 1e-3):
                return f"'{name}', from node '{node}'"
    return None


def sets_to_keep(subject: Subject, excess: Callable[[Sequence[str]], float]) -> Iterator[list[str]]:
    """Patterns for `keep_fp32`, the smallest set first. `excess` is a set's loss, as a multiple of what is allowed.

    From all nodes in FP32, it gives back halves, then quarters and so on, as long as the loss stays small. So it has a
    set that works whenever its time is up.
    """
    nodes = _rounded_nodes(subject)
    kept = list(nodes)
    goal = _MARGIN * min(excess(()), 1)
    if not kept or excess(kept) > goal:
        return
    history = [kept]
    size = len(kept)
    trials = 0
    deadline = time.monotonic() + _MOST_SECONDS
    while size > 1:
        size = (min(size, len(kept)) + 1) // 2
        for chunk in [set(kept[start : start + size]) for start in range(0, len(kept), size)]:
            rest = [name for name in kept if name not in chunk]
            if rest and trials < _MOST_TRIALS and time.monotonic() < deadline:
                progress(f"looking for nodes to keep in FP32: {len(kept)} are enough")
                trials += 1
                if excess(rest) <= goal:
                    history.append(kept := rest)
    for index in sorted({len(history) - 1, len(history) // 2}, reverse=True):
        yield _shortened(history[index], nodes)


def _rounded_nodes(subject: Subject) -> dict[str, str]:
    """The pattern for each node that runs in FP16, with its operator. A node with no name goes by its operator."""
    assert subject.final_graph
    there = subject.final_graph(()).tensors()
    nodes = subject.bare_graph().nodes
    rounded = {y.name for node in nodes for y in node.outputs if y.name + SUFFIX in there}
    return {
        glob.escape(node.name or node.op): node.op
        for node in nodes
        if any(tensor.name in rounded or tensor.name + SUFFIX in there for tensor in [*node.inputs, *node.outputs])
    }


def _shortened(kept: list[str], nodes: dict[str, str]) -> list[str]:
    """Where all nodes of a scope or an operator are kept, one pattern stands for them."""
    if len(kept) <= _SHORT:
        return kept

    def patterns(name: str) -> list[str]:
        return [*(name[: index + 1] + "*" for index, letter in enumerate(name) if letter in "/."), nodes[name]]

    chosen = set(kept)
    too_wide = {pattern for name in nodes if name not in chosen for pattern in patterns(name)}
    return list(dict.fromkeys(next((p for p in patterns(name) if p not in too_wide), name) for name in kept))


def as_yaml(patterns: Sequence[str]) -> str:
    return json.dumps(list(patterns), ensure_ascii=False)
