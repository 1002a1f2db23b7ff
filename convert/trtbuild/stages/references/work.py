"""The work of the stage `references`."""

from pathlib import Path

from ...board.formats.samples_file import REFERENCES
from ...board.job.gpu_checks.references import WHOLE_BATCH, Case, References, points
from ...board.parity.check import SEEDED
from ...checks.points import samples_at
from ...checks.samples import Feed, Sample
from ...graph.session import Session
from ...store.journal import progress
from ..assembly import reference_graph
from . import ReferencesInputs

_FEWEST = 3
_MOST = 8


def run(inputs: ReferencesInputs, folder: Path) -> None:
    samples = inputs.samples.open()
    session = Session(reference_graph(inputs.network))
    batched = samples.batched if inputs.by_row else []

    def case(name: str, feed: Feed) -> Case:
        progress(f"reference for {name}")
        answer = session.run(feed)
        return Case(name, feed, {tensor["name"]: answer[tensor["name"]] for tensor in inputs.final_model.outputs})

    def row(sample: Sample) -> Case:
        whole = case(sample.name, samples.alone(sample))
        size = samples.fixed_batch or samples.smallest_batch
        return Case(sample.name, sample.feed, {n: y[:1] if size > 1 else y for n, y in whole.expected.items()})

    groups: dict[str, list[Case]] = {}
    for _, _, shapes in points(inputs.profiles):
        key = str({name: shape[name in batched :] for name, shape in shapes.items()})
        size = samples.batch_size(shapes)
        if key in groups:
            continue
        chosen = samples_at(samples, shapes, min(max(len(samples.files), _FEWEST), _MOST))
        if batched:
            groups[key] = list(map(row, chosen))
        elif size == 1:
            groups[key] = [case(sample.name, samples.alone(sample)) for sample in chosen]
        else:
            name = f"{SEEDED}s as a batch" if chosen[0].seeded else WHOLE_BATCH
            groups[key] = [case(name, samples.stack([chosen[n % len(chosen)] for n in range(size)]))]
    References(batched, list(groups.values())).write(str(folder / REFERENCES))
