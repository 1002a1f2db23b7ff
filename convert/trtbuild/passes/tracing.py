"""Follows the exported model's tensors through the recipe's edits, so that each output finds its counterpart."""

from collections.abc import Collection, Mapping

import onnx_graphsurgeon as gs

from ..graph import types
from ..graph.lineage import Lineage
from ..graph.walk import downstream
from ..recipe.graph import Output


class Tracer:
    def __init__(self, graph: gs.Graph) -> None:
        self._inputs = [x.name for x in graph.inputs]
        self._outputs = [y.name for y in graph.outputs]
        self._origins = {name: name for name in graph.tensors()}  # present name: exported name
        self._padded: set[str] = set()
        self._counts: dict[str, str] = {}
        self._ours: set[str] = set()

    def after_pass(self, before: Collection[gs.Variable], graph: gs.Graph, renamed: Mapping[str, str]) -> None:
        """A name means what it meant. A new name means the tensor that got it, or else a like output that is gone."""
        self._origins |= {
            new: self._origins[old] for new, old in renamed.items() if old in self._origins and new not in self._origins
        }
        new = [y for y in graph.outputs if y.name not in self._origins]
        if not new:
            return
        types.infer(graph)
        present = {self._origins[name]: name for name in graph.tensors() if name in self._origins}
        former = {self._origins[y.name]: y for y in before if y.name in self._origins}
        appended = downstream(graph, [present[name] for name in former if name in present])
        gone = {name: y for name, y in former.items() if name not in present}
        for output in (y for y in new if y.name not in appended):
            if name := next((name for name, y in gone.items() if _is_like(y, output)), None):
                self._origins[output.name] = name
                del gone[name]

    def after_nms(self, before: Collection[gs.Variable], graph: gs.Graph, counts: Mapping[str, str]) -> None:
        """`counts` has each padded result, with the output that counts its rows."""
        self._padded |= downstream(graph, counts)
        self._counts |= {self._origins[name]: count for name, count in counts.items() if name in self._origins}
        self._ours |= {y.name for y in graph.outputs} - {y.name for y in before}

    def finish(
        self, graph: gs.Graph, ends: list[str], inner: Mapping[str, str], asked: Mapping[str, Output]
    ) -> Lineage:
        """`ends` are the outputs before `interface.adapt`, and `inner` is what it returned."""
        there = graph.tensors()
        present = {
            origin: inner.get(name, name) for name, origin in self._origins.items() if inner.get(name, name) in there
        }
        values = {name: present[name] for name in self._outputs if name in present}
        values |= {self._origins[name]: inner.get(name, name) for name in ends if name in self._origins}
        final = {name: y.name for name, y in zip(ends, graph.outputs, strict=True)}
        return Lineage(
            inputs={name: present[name] for name in self._inputs if name in present},
            values=values,
            converted={final[name]: inner[name] for name in ends if inner.get(name, final[name]) != final[name]},
            transposed=[final[name] for name in ends if name in asked and asked[name].layout],
            padded=sorted({self._origins[name] for name in self._padded if name in self._origins} & set(values)),
            counts={name: count for name, count in self._counts.items() if count in there},
            unknown=[final[name] for name in ends if name not in self._origins and name not in self._ours],
        )


def _is_like(old: gs.Variable, new: gs.Variable) -> bool:
    if old.dtype != new.dtype or old.shape is None or new.shape is None:
        return bool(old.dtype == new.dtype)
    sizes = zip(old.shape, new.shape, strict=False)
    return len(old.shape) == len(new.shape) and all(
        a == b for a, b in sizes if isinstance(a, int) and isinstance(b, int)
    )
