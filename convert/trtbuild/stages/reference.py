"""Opens the reference of a network; see `checks/reference.py`."""

from collections.abc import Sequence

import numpy as np
import onnx_graphsurgeon as gs

from ..checks.reference import Splice, SplicedModel, WholeNumbers, remove_casts
from ..graph.session import CannotRun, Runner, Session
from ..passes.camera import inner_name
from ..store.journal import warn
from .assembly import complete, fp32_graph, load_model
from .network import Network


def open_reference(network: Network, also: Sequence[str] = (), *, fast: bool = False) -> Runner:
    """Takes the engine's inputs and gives its outputs, and the tensors `also`. `fast` is as for a `Session`."""
    given = network.given
    fast = fast and not network.model.quantized
    if given is None:
        return Session(fp32_graph(network), also, fast=fast)
    lineage = given.lineage
    whole_numbers = remove_casts(load_model(network), lineage)

    def make_graph() -> tuple[gs.Graph, dict[str, gs.Variable]]:
        graph = load_model(network)
        remove_casts(graph, lineage)
        tensors = graph.tensors()  # taken now, as decoding renames some
        replaced = {name: tensors[lineage.values[name]] for name in lineage.replaceable}
        return complete(network, graph, np.float32, plugins=False), replaced

    if given.has_passes and lineage.replaceable and not given.lost_inputs:
        taken_from = {own: inner_name(name, network.camera) for own, name in lineage.inputs.items()}
        splice = Splice(given.model.path, given.model.inputs, taken_from)
        try:
            return WholeNumbers(SplicedModel(splice, make_graph, also, fast=fast), whole_numbers)
        except CannotRun as error:
            edited = Session(make_graph()[0], also, fast=fast)
            warn(f"the model does not run before its passes, so the edited one is the reference: {error.details[0][1]}")
            return WholeNumbers(edited, whole_numbers)
    return WholeNumbers(Session(make_graph()[0], also, fast=fast), whole_numbers)
