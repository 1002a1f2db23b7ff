"""How far rounding has moved the results of a user's task, for the search for INT8."""

import numpy as np
import onnx_graphsurgeon as gs

from ...board.tasks.user.task import UserTask
from ...quantize.distortion import Distortion, Errors, Outputs

_LARGEST = 1e3  # times the limit; an infinite loss would hide all others


def distortion_by_loss(graph: gs.Graph, task: UserTask) -> Distortion:
    """By the task's own loss. The tensors' error counts too, as a loss of 0 or 1 hardly notices one layer."""
    names = [y.name for y in graph.outputs]
    of_tensors = Distortion(graph, names)

    def errors(expected: Outputs, actual: Outputs) -> Errors:
        wanted, found = (task.rows({name: side[name] for name in names}) for side in (expected, actual))
        losses = [
            task.loaded.loss(task.decode(one), task.decode(other), "calibration")
            for one, other in zip(wanted, found, strict=True)
        ]
        shares = np.minimum(np.divide(losses, task.loaded.limit or 1), _LARGEST)
        return np.array([np.square(shares).mean(), of_tensors([expected], [actual])]), np.ones(2)

    return Distortion(graph, names, of_results=errors)
