"""A first recipe for a pillar network: its second file, its head, and as much of `lidar` as its shapes show."""

import difflib
import os
from dataclasses import replace
from pathlib import Path

import onnx_graphsurgeon as gs

from ..board.base.errors import Error
from ..graph import files, types
from ..graph.outline import Outline
from ..passes.lidar.exports import SCATTER, Parts, join_encoder, refuse_sparse_convolution, split_at_scatter
from ..passes.lidar.front_end import add_front_end
from ..passes.lidar.settings import fixed, settings_of, usual_columns
from ..recipe.flow import flow
from ..recipe.lidar import Lidar
from ..stages.export.step import Export
from ..tasks import families
from ..tasks.catalog import FAMILIES
from ..tasks.raw import Misfit, Output, RawModel
from ..tasks.registry import host_task, task_of_family
from .draft import Draft

_KITTI_GRID = [432, 496]
_KITTI = "range: [0, -39.68, -3, 69.12, 39.68, 1], cell: [0.16, 0.16]"
_UNKNOWN = "range: [X0, Y0, Z0, X1, Y1, Z1], cell: [X, Y]"
_FEWEST_CHANNELS = 8  # of a backbone's input; a picture has fewer
_ANY_SIDE = 64  # cells, for a backbone that takes any number
_MOST_NEIGHBOURS = 32


def with_other_file(draft: Draft, folder: Path) -> Draft:
    """A backbone's encoder, or an encoder's backbone, from beside it. Of several, the one with the most alike name."""
    path = folder / draft.source.get("model", "")
    if draft.source["kind"] != "onnx" or not path.is_file():
        return draft
    own = _outline(path)
    if not own or not (_is_encoder(own) or _is_backbone(own)):
        return draft
    pairs = []
    for other in sorted(path.parent.glob("*.onnx"))[:_MOST_NEIGHBOURS]:
        outline = _outline(other)
        if outline and (_belong_together(own, outline) or _belong_together(outline, own)):
            pairs.append((difflib.SequenceMatcher(a=path.name, b=other.name).ratio(), other.name))
    if not pairs:
        return draft
    both = [draft.source["model"], os.path.join(os.path.dirname(draft.source["model"]), max(pairs)[1])]
    backbone, encoder = both[::-1] if _is_encoder(own) else both
    return replace(draft, source={**draft.source, "model": backbone, "encoder": encoder})


def lidar_lines(export: Export) -> list[str] | None:
    """None for any other model."""
    if any(len(x["shape"] or ()) == 4 and x["shape"][1] < _FEWEST_CHANNELS for x in export.model.inputs):
        return None
    graph = files.load(export.model.path)
    refuse_sparse_convolution(graph)
    if not export.encoder and all(node.op != SCATTER for node in graph.nodes):
        return None
    parts = join_encoder(graph, files.load(export.encoder.path)) if export.encoder else split_at_scatter(graph)

    columns = usual_columns(parts.pillars.shape[2], is_one_file=not export.encoder)
    rest = f"columns: {flow(columns or ['x', 'y', 'z', '...'])}"
    if parts.grid == _KITTI_GRID and columns:
        lidar = f"lidar: {{{_KITTI}, {rest}}} # a guess: KITTI's, whose grid the model has"
    else:
        cells = ", for its {} by {} cells".format(*parts.grid) if all(map(fixed, parts.grid)) else ""
        lidar = f"# lidar: {{{_UNKNOWN}, {rest}}} # needed: as in training{cells}"
    lines = ["# The second file was found beside the first: check that they are of one model."] * bool(export.encoder)
    lines += [lidar, *_head_lines(RawModel(_outputs(graph, parts, is_one_file=not export.encoder), None))]
    return [*lines, "# labels: labels.txt # class names, one a line"]


def _outputs(graph: gs.Graph, parts: Parts, *, is_one_file: bool) -> list[Output]:
    """Their sizes may show only once the model is joined, which any range with the right grid does."""
    columns, rows = (fixed(side) or _ANY_SIDE for side in parts.grid)
    lidar = Lidar(range=[0, 0, 0, columns, rows, 1], cell=[1, 1])
    try:
        add_front_end(graph, parts, settings_of(lidar, parts, is_one_file))
    except Error:  # a build says what the recipe has to add
        return []
    return [Output(y.name, tuple(shape[1:])) for y in graph.outputs if (shape := types.fixed_shape(y))]


def _head_lines(raw: RawModel) -> list[str]:
    names = [name for name in FAMILIES if task_of_family(name).takes_cloud]
    for name in names:
        try:
            head = families.fit(name, raw)
        except Misfit as question:
            return [f"head: {name} # {question}"]
        if head:
            doubt = host_task({"head": head}).doubt_about_guess(raw)
            return [f"head: {name} # a guess from the outputs' names and shapes", *[f"# Check: {doubt}"] * bool(doubt)]
    return [f"# head: NAME # what the outputs mean: {', '.join(names)}"]


def _outline(path: Path) -> Outline | None:
    try:
        return types.describe(path, has_its_data=False)
    except Error:
        return None


def _is_encoder(model: Outline) -> bool:
    shapes = [tensor["shape"] or [] for tensor in model.inputs]
    takes_pillars = [len(shape) for shape in shapes] == [3] and usual_columns(shapes[0][2], is_one_file=False)
    return bool(takes_pillars) and len(model.outputs) == 1


def _is_backbone(model: Outline) -> bool:
    shapes = [tensor["shape"] or [] for tensor in model.inputs]
    return [len(shape) for shape in shapes] == [4] and shapes[0][1] >= _FEWEST_CHANNELS and shapes[0][3] not in (1, 3)


def _belong_together(encoder: Outline, backbone: Outline) -> bool:
    if not (_is_encoder(encoder) and _is_backbone(backbone)):
        return False
    return backbone.inputs[0]["shape"][1] in (encoder.outputs[0]["shape"] or [])[1:]
