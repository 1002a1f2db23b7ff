"""What the shapes of a detector's outputs say of its grids."""

import itertools
from collections.abc import Iterator, Sequence

from ...board.tasks.boxes.layouts import Grid, grid_of
from ..raw import Misfit, Output, RawModel

_STRIDES = (4, 8, 16, 32, 64, 128)
_COARSEST_FIRST = 16
_BOXES_IN_A_CELL = (1, 2, 3)  # of a model without anchors


def strides_of(raw: RawModel, cells: int) -> list[int] | None:
    """Of two or more grids, each half as fine as the one before, that have this many cells together."""
    for strides in _pyramids():
        grids = [grid_of(raw.size or (0, 0), stride) for stride in strides]
        if cells == _boxes_in(grids):
            return strides
    return None


def has_anchors(raw: RawModel, rows: int) -> bool:
    """Whether there are several rows for each cell: three, unless the model was given more or fewer."""
    counts = (anchors for anchors in (3, 2, 4, 5, 6) if rows % anchors == 0)
    return any(strides_of(raw, rows // anchors) for anchors in counts) and not strides_of(raw, rows)


def map_grid(raw: RawModel, shape: Sequence[int]) -> Grid | None:
    """The grid over the picture that has this height and width."""
    grids = (grid_of(raw.size or (0, 0), stride) for stride in _STRIDES)
    return next((grid for grid in grids if (grid.rows, grid.columns) == tuple(shape)), None)


def grids_for(
    raw: RawModel, rows: int, strides: list[int] | None, anchors: list[list[float]] | None, *, is_one: bool
) -> list[Grid] | None:
    """Those that have this many boxes. `anchors` has widths and heights in turn, for each grid."""
    size = raw.size or (0, 0)
    singles = [[stride] for stride in _STRIDES]
    choices = [strides] if strides else singles if is_one else [*_pyramids(), *singles]
    if anchors:
        pairs = [list(zip(sizes[::2], sizes[1::2], strict=True)) for sizes in anchors]
        tried = (
            [grid_of(size, stride, own) for stride, own in zip(choice, pairs, strict=True)]
            for choice in choices
            if len(choice) == len(pairs)
        )
    else:
        tried = (
            [grid_of(size, stride, [(stride, stride)] * repeats) for stride in choice]
            for repeats in _BOXES_IN_A_CELL
            for choice in choices
        )
    return next((grids for grids in tried if _boxes_in(grids) == rows), None)


def prototypes_of(raw: RawModel) -> Output | None:
    """Of instance masks: a stack of maps, a quarter of the input's size or so."""
    sizes = [(raw.size[1] // stride, raw.size[0] // stride) for stride in (1, 2, 4, 8)] if raw.size else []
    return next((output for output in raw.floats(3) if output.shape[1:] in sizes and output.shape[0] > 3), None)


def the_one(raw: RawModel, fitting: Sequence[Output]) -> Output | None:
    """Of the outputs that fit a family, the only one, or the one that the recipe names."""
    names = [output.name for output in fitting]
    wanted = raw.options.get("output")
    if wanted and names and wanted not in names:
        raise Misfit(f"`output` names '{wanted}', and the head fits only {', '.join(map(repr, names))}")
    if names[1:] and not wanted:
        raise Misfit(
            f"the outputs {' and '.join(map(repr, names))} both fit; say which is meant by adding `output: NAME` to "
            f"`head`, as in `output: {names[-1]}`. YOLOv9 gives its auxiliary branch first, and its main one last"
        )
    return next((output for output in fitting if wanted in (None, output.name)), None)


def _pyramids() -> Iterator[list[int]]:
    for first, last in itertools.combinations(range(len(_STRIDES)), 2):
        if _STRIDES[first] <= _COARSEST_FIRST:
            yield list(_STRIDES[first : last + 1])


def _boxes_in(grids: Sequence[Grid]) -> int:
    return sum(grid.columns * grid.rows * len(grid.anchors) for grid in grids)
