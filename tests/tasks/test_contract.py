"""What every task does, for each of its families. A new family is tested here once `task_examples` can write it."""

import json
from pathlib import Path

import numpy as np
import pytest

from support.frameworks import open_recipe
from support.needs import ROOT
from support.small_models import write_recipe
from support.task_examples import examples_of
from trtbuild.board.base.errors import UnavailableError
from trtbuild.board.differences.tolerance import tolerance_for
from trtbuild.board.parity.comparison import Comparison
from trtbuild.board.tasks.base import View
from trtbuild.board.tasks.registry import FOLDERS, open_task
from trtbuild.feeds import Feeder
from trtbuild.pipeline.evaluate import evaluate_recipe
from trtbuild.pipeline.preview import preview
from trtbuild.running.presenting import present
from trtbuild.tasks.catalog import FAMILIES, SECTIONS
from trtbuild.tasks.registry import host_task

every_family = pytest.mark.parametrize("family", FAMILIES)


class Example:
    """A family's model on the CPU, with its answers to a few samples."""

    def __init__(self, family, count=1, **changes):
        self.writer = examples_of(family)
        self.context = open_recipe(write_recipe(**{**self.writer.keys_for(family), **changes}))
        self.content, infer = preview(self.context)
        self.task = host_task(self.content["model"])
        self.samples = [self.writer.write_sample(number) for number in range(count)]
        self.feeds = [Feeder(self.content, None).read(files) for files in self.samples]
        self.answers = [infer(feed.arrays) for feed in self.feeds]

    def predictions(self):
        for feed, answer in zip(self.feeds, self.answers, strict=True):
            where = feed.placement
            yield self.task.board.predict(answer, where and View(where.size, where.scale, where.offset))

    def compared_with(self, answers):
        comparison = Comparison(tolerance_for("fp16"), self.content["model"])
        for number, (expected, actual) in enumerate(zip(self.answers, answers, strict=True)):
            comparison.add(expected, actual, f"sample {number}")
        return comparison


@every_family
@pytest.mark.parametrize("changes", [{}, dict.fromkeys(SECTIONS, False)], ids=["decoded", "raw"])
def test_it_passes_its_own_answers_and_fails_those_of_other_samples(family, changes):
    example = Example(family, 4, **changes)
    same = example.compared_with(example.answers)
    assert (same.problem, same.is_vacuous, same.loss) == (None, False, pytest.approx(0, abs=1e-6))
    assert example.compared_with(example.answers[::-1]).problem


@every_family
def test_run_describes_prints_and_draws_a_result(family):
    example = Example(family)
    result = present(example.content, example.feeds[0], example.answers[0], Path("first"))
    assert json.loads(json.dumps(result, allow_nan=False)).keys() == result.keys()
    assert example.task.table(result)
    if example.feeds[0].picture or example.task.canvas(example.feeds[0].arrays):
        assert Path(result["drawn"]).is_file()


@every_family
def test_run_describes_a_sample_that_is_given_as_arrays(family):
    example = Example(family)
    np.savez("arrays.npz", **example.feeds[0].arrays)
    feed = Feeder(example.content, None).read([Path("arrays.npz")])
    result = present(example.content, feed, example.answers[0], Path("first"))
    described = example.task.board.describe(example.task.board.predict(example.answers[0]))
    assert described and described.items() <= result.items()
    assert np.load(result["written"]).keys() == example.answers[0].keys()


@every_family
def test_a_report_draws_from_the_record_what_it_draws_from_the_answer(family):
    task = (example := Example(family)).task
    prediction = task.board.predict(example.answers[0])
    record = json.loads(json.dumps(task.board.to_record(prediction), allow_nan=False))
    if getattr(example.writer, "IS_PRIVATE", False):
        overlay = task.overlay(prediction)
        assert record is None and overlay.legend
        return
    direct, recorded = task.overlay(prediction), task.overlay(task.from_record(record))
    assert [marker.box for marker in recorded.markers] == [pytest.approx(x.box, abs=0.01) for x in direct.markers]
    assert (recorded.count, sorted(recorded.legend)) == (direct.count, sorted(direct.legend))
    layers = [np.asarray(overlay.layer((320, 180), 1 / 2), float) for overlay in (direct, recorded)]
    assert np.abs(layers[0] - layers[1]).mean() < 8
    assert direct.markers or direct.legend or layers[0].any()


@every_family
def test_its_own_answers_as_labels_give_the_best_score(family):
    example = Example(family, 3)
    data = example.writer.write_labels(example.task, example.samples, list(example.predictions()))
    figures, _ = evaluate_recipe(example.context, Path(data))
    assert figures.samples == 3
    assert figures.value == pytest.approx(getattr(example.writer, "BEST_SCORE", 1), abs=0.03)


@pytest.mark.parametrize("folder", sorted(set(FOLDERS.values())))
def test_it_has_a_page(folder):
    assert (ROOT / f"docs/tasks/{folder}.md").read_text().startswith("# ")


@pytest.mark.parametrize("open_it", [open_task, host_task])
def test_an_unknown_task_is_not_taken_for_another(open_it):
    with pytest.raises(UnavailableError, match="does not know the model's task, 'occupancy'"):
        open_it({"head": {"task": "occupancy", "outputs": ["y"]}, "detect": {"score": 0.25}})
