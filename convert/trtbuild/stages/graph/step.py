"""What the recipe asks of the final graph."""

from ...recipe.profiles import profile_points
from ..context import Context
from ..network import QUANTIZED, Network
from ..setup import Setup
from . import GraphInputs


def is_calibrated(network: Network) -> bool:
    return network.precision in QUANTIZED and not network.model.quantized


def graph_inputs(context: Context, setup: Setup) -> GraphInputs:
    recipe = context.recipe
    network = setup.network
    must_run = "parity" not in recipe.checks.skip
    return GraphInputs(
        network,
        recipe.keep_fp32,
        recipe.keep_fp16,
        floats=recipe.precision if recipe.precision in ("fp32", "bf16") else "fp16",
        passes={index: step for index, step in enumerate(recipe.passes) if step.plugin},
        quantization=None,
        samples=None if is_calibrated(network) or network.precision == "fp32" else setup.samples,
        must_run=must_run,
        other_shapes=_other_shapes(setup) if network.precision != "fp32" and must_run else (),
    )


def _other_shapes(setup: Setup) -> tuple[dict[str, list[int]], ...]:
    """More rows make no value larger, unless an output is made of them all."""
    first = int(all((y["shape"] or [-1])[0] == -1 for y in setup.network.model.outputs))
    found: dict[str, dict[str, list[int]]] = {}
    for shapes in [setup.samples.usual_shapes, *(shapes for _, shapes in profile_points(setup.profiles))]:
        found.setdefault(str([shape[first * (len(shape) > 1) :] for shape in shapes.values()]), shapes)
    return tuple(found.values())[1:]
