"""The work of the stage `calibrate`."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path

from ...checks.points import batches_at
from ...checks.samples import Feed
from ...graph import types
from ...graph.ranges import measure_ranges
from ...graph.session import Session
from ...passes.camera import inner_name
from ...quantize.calibration import calibrate
from ...quantize.layers import measure_shapes
from ...quantize.placement import place
from ...recipe.mistake import Mistake
from ...store.journal import warn
from ..assembly import fp32_graph, load_model
from ..network import Network, SampleSet
from ..precision import kept_nodes
from . import SCHEME, CalibrateInputs

_RANGE_SAMPLES = 8
_LARGE = 1000.0  # smaller values are far from overflowing FP16


def run(inputs: CalibrateInputs, folder: Path) -> dict[str, float]:
    """Returns the largest magnitude of the tensors that may not fit FP16."""
    network = inputs.network
    samples = inputs.calibration_samples
    graph = load_model(network)
    kept = kept_nodes(graph, inputs.keep_fp32, inputs.keep_fp16)
    types.infer(graph)
    shapes = measure_shapes(load_model(network), next(model_feeds(network, samples)))
    opened = samples.open()
    rows = opened.least_rows  # which `shapes` have already
    batch = opened.batch_size(samples.usual_shapes)
    scheme, is_faster = place(graph, shapes, network.precision, kept, math.ceil(batch / rows))
    if not scheme.sites:
        message = f"no Conv, Gemm or MatMul with FP32 weights is left to run in {network.precision}; choose fp16"
        raise Mistake(("precision",), message)
    if not is_faster:
        warn(f"every layer is too small to gain from {network.precision}; `precision: fp16` is likely to be faster")
    calibrate(lambda: load_model(network), scheme, lambda: model_feeds(network, samples), inputs.method, rows)
    scheme.save(folder / SCHEME)
    others = (batch.feed for shapes in inputs.other_shapes for batch in batches_at(opened, "", shapes))
    feeds = itertools.chain(itertools.islice(samples.feeds(0), _RANGE_SAMPLES), others)
    ranges = measure_ranges(fp32_graph(network), feeds)
    return {name: largest for name, largest in ranges.items() if largest > _LARGE}


def model_feeds(network: Network, samples: SampleSet) -> Iterator[Feed]:
    """What the model itself gets. With a `camera`, that is not what the engine gets."""
    if not network.camera:
        return samples.full_feeds()
    graph = fp32_graph(network)
    tensors = graph.tensors()
    names = {inner_name(x["name"], network.camera): x["name"] for x in network.model.inputs}
    graph.outputs = [tensors[inner] for inner in names]
    answers = map(Session(graph.cleanup()).run, samples.full_feeds())
    return ({name: answer[inner] for inner, name in names.items()} for answer in answers)
