"""The work of the stage `lidar`."""

from pathlib import Path

from ...graph import files, types
from ...passes.functions import inline_functions
from ...passes.lidar.exports import join_encoder, refuse_sparse_convolution, split_at_scatter
from ...passes.lidar.front_end import add_front_end
from ...passes.lidar.settings import settings_of
from ...sources.exported import MODEL
from ...store.journal import warn
from . import LidarInputs, LidarResult

_NVIDIAS_FEATURES = 10


def run(inputs: LidarInputs, folder: Path) -> LidarResult:
    graph = files.load(inputs.model.path)
    refuse_sparse_convolution(graph)
    if inputs.encoder:
        encoder = files.load(inputs.encoder.path)
        refuse_sparse_convolution(encoder)
        inline_functions(encoder)
        parts = join_encoder(graph, encoder)
    else:
        parts = split_at_scatter(graph)
    settings = settings_of(inputs.lidar, parts, is_one_file=not inputs.encoder)
    features = parts.pillars.shape[2]
    if not inputs.lidar.columns and (inputs.encoder or features != _NVIDIAS_FEATURES):
        guess = f"`columns: [{', '.join(settings['columns'])}]`"
        warn(f"the model's {features} features suggest {guess}; write that in `lidar`, or those of its training")
    add_front_end(graph, parts, settings)
    files.save(graph, folder / MODEL)
    return LidarResult(types.describe(folder / MODEL), settings)
