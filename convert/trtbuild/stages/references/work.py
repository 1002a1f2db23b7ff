"""The work of the stage `references`."""

import hashlib
from dataclasses import replace
from pathlib import Path

from ...board.differences.tolerance import TOLERANCES
from ...board.formats.samples_file import REFERENCES
from ...board.job.gpu_checks.references import WHOLE_BATCH, Case, References, points
from ...board.parity.check import SEEDED
from ...board.parity.comparison import Comparison
from ...checks.points import samples_at
from ...checks.samples import Feed, Sample, Samples, Shapes
from ...checks.selection import FEWEST, Shown, choose, room_for
from ...graph.session import Runner
from ...store.journal import progress
from ..reference import open_reference
from . import ReferencesInputs
from .sequences import timelines


def run(inputs: ReferencesInputs, folder: Path) -> str | None:
    samples = inputs.samples.open()
    reference = open_reference(inputs.network)
    batched = samples.batched if inputs.by_row else []

    def case(name: str, feed: Feed) -> Case:
        progress(f"reference for {name}")
        answer = reference.run(feed)
        return Case(name, feed, {tensor["name"]: answer[tensor["name"]] for tensor in inputs.final_model.outputs})

    def row(sample: Sample) -> Case:
        whole = case(sample.name, samples.alone(sample))
        size = samples.least_rows
        return Case(sample.name, sample.feed, {n: y[:1] if size > 1 else y for n, y in whole.expected.items()})

    def group(among: Samples, shapes: Shapes, count: int) -> list[Case]:
        chosen = samples_at(among, shapes, count)
        size = samples.batch_size(shapes)
        if batched:
            return list(map(row, chosen))
        if size == 1:
            return [case(sample.name, samples.alone(sample)) for sample in chosen]
        name = f"{SEEDED}s as a batch" if chosen[0].seeded else WHOLE_BATCH
        batches = [[chosen[(start + n) % len(chosen)] for n in range(size)] for start in range(0, len(chosen), size)]
        return [case(name, samples.stack(rows)) for rows in batches]

    kinds: dict[str, Shapes] = {}
    for _, _, shapes in points(inputs.profiles):
        kinds.setdefault(str({name: shape[name in batched :] for name, shape in shapes.items()}), shapes)
    count = FEWEST
    among = samples
    if samples.files:
        size = sum(_bytes_of_one(samples, reference, shapes) for shapes in kinds.values())
        among = _chosen(inputs, samples, reference, room_for(size))
        count = max(len(among.only or ()), FEWEST)
    groups = [group(among, shapes, count) for shapes in kinds.values()]
    References(batched, groups, timelines(inputs) if inputs.steps else ()).write(str(folder / REFERENCES))
    return _why_vacuous(inputs, groups)


def _bytes_of_one(samples: Samples, reference: Runner, shapes: Shapes) -> int:
    feed = samples.alone(samples_at(samples, shapes, 1)[0])
    return sum(x.nbytes for x in [*feed.values(), *reference.run(feed).values()])


def _chosen(inputs: ReferencesInputs, samples: Samples, reference: Runner, count: int) -> Samples:
    task = inputs.network.task.board
    shown: dict[int, Shown] = {}  # by position, of the samples that are not copies
    seen = set()
    for position, sample in enumerate(samples.stream(inputs.samples.usual_shapes, 0)):
        digest = hashlib.sha256(b"".join(x.tobytes() for x in sample.feed.values())).digest()
        if digest not in seen:
            seen.add(digest)
            progress(f"choosing samples for the GPU checks: {sample.name}")
            shown[position] = task.classes_shown(reference.run(samples.alone(sample))) if task.name else {}
    positions = list(shown)
    return replace(samples, only={positions[pick] for pick in choose(list(shown.values()), count)})


def _why_vacuous(inputs: ReferencesInputs, groups: list[list[Case]]) -> str | None:
    """As the GPU checks would put it of an engine that gave exactly these answers."""
    cases = [case for group in groups for case in group]
    comparison = Comparison(TOLERANCES["fp16"], inputs.network.description)
    for case in [case for case in cases if not case.name.startswith(SEEDED)] or cases:
        comparison.add(case.expected, case.expected, case.name)
        if not comparison.is_vacuous:
            return None
    return comparison.summary()
