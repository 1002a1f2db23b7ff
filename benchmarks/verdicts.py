"""Scores the checks themselves, on changed copies of trained models. docs/benchmarks.md has the method.

Usage: verdicts.py WORK DATA IMAGENET ULTRALYTICS [MODEL...]. DATA is the test data. IMAGENET holds a picture of each
class, named WNID_name.JPEG. ULTRALYTICS is examples/YOLOv8-STEdgeAI/stedgeai_models of stm32-hotspot/ultralytics. WORK
keeps every model's answers, so a second run only judges. Some models need torch, timm, transformers or TensorFlow, here
or in BUILD_ENGINE_FRAMEWORK_PYTHON. Exits with 1 if a goal is missed.
"""

import importlib
import pkgutil
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import verdict_tasks
from verdict_graphs import OF_GRAPH, ROUNDED
from verdict_subjects import REFERENCE, Model, Places, Results, Subject, Task

from trtbuild.accuracy.regression import compare_cards
from trtbuild.board.differences.tolerance import tolerance_for
from trtbuild.board.parity.comparison import Comparison

MUST_FAIL = 3  # points
MUST_PASS = 0.3
DRAWS = 200
DRAWN = (16, 32)  # the fewest and the most samples of a draw
MOST_REFUSED = 0.02
LENIENT = "int8"  # the precision whose limits judge damage


def judge(pairs: Iterable[tuple[Results, Results]], precision: str, model: Model) -> Comparison:
    comparison = Comparison(tolerance_for(precision), model)
    for number, (expected, actual) in enumerate(pairs):
        comparison.add(expected, actual, f"sample {number}")
    return comparison


def precision_of(variant: str) -> str:
    return OF_GRAPH[variant][0] if variant in OF_GRAPH else LENIENT


def draws(samples: int) -> Iterator[np.ndarray]:
    random = np.random.default_rng(0)
    for _ in range(DRAWS):
        yield np.sort(random.permutation(samples)[: random.integers(DRAWN[0], min(DRAWN[1], samples - 1) + 1)])


def marked(text: str, is_wrong: bool) -> str:
    return f"**{text}**" if is_wrong else text


def whole_changes(subject: Subject) -> Iterator[bool]:
    """Each verdict on all samples. A rounded model that passes there is sound, so no draw should refuse it."""
    print("| Variant | Points lost | Estimate | Verdict | Draws that refuse it |\n" + "|---" * 5 + "|")
    for variant in subject.variants:
        pairs = list(zip(subject.reference, subject.answers(variant), strict=True))
        comparison = judge(pairs, precision_of(variant), subject.model)
        verdict = "fail" if comparison.problem else "skipped" if comparison.is_vacuous else "pass"
        lost = subject.points_lost(variant)
        if variant in subject.task.never_right or (lost is not None and lost > MUST_FAIL):
            is_wrong = verdict == "pass"
        else:
            is_wrong = verdict == "fail" and (variant == "FP16" or (lost is not None and lost < MUST_PASS))
        yield not is_wrong
        refused = ""
        if variant in ROUNDED and verdict == "pass":
            drawn = ([pairs[number] for number in numbers] for numbers in draws(len(pairs)))
            count = sum(bool(judge(each, precision_of(variant), subject.model).problem) for each in drawn)
            refused = marked(str(count), count > MOST_REFUSED * DRAWS)
            yield count <= MOST_REFUSED * DRAWS
        points = "" if lost is None else f"{lost:.2f}"
        estimate = 100 * min(comparison.loss, 1)
        print(f"| {variant} | {points} | {estimate:.2f} | {marked(verdict, is_wrong)} | {refused} |", flush=True)


def local_damage(subject: Subject) -> Iterator[bool]:
    failures = defaultdict(list)
    for damage in subject.task.local_damage(subject.reference, subject.model, np.random.default_rng(0)):
        pairs = zip(damage.reference or subject.reference, damage.results, strict=False)
        failures[damage.kind].append(bool(judge(pairs, LENIENT, subject.model).problem))
    for kind, failed in failures.items():
        print(f"Local damage by {kind}: {marked(f'{sum(failed)} of {len(failed)}', not all(failed))} fail", flush=True)
        yield all(failed)


def against_fp16(subject: Subject) -> Iterator[bool]:
    """With labels: `compare` should see no regression from a model's FP16 copy to the model."""
    scored = [subject.scored(variant) for variant in ("FP16", REFERENCE)]
    if all(scored):
        pairs = ([each.card.of_samples(numbers) for each in scored] for numbers in draws(scored[0].card.samples))
        count = sum(bool(compare_cards(*pair).regressions) for pair in pairs)
        print(f"Called worse than its FP16 self: {marked(str(count), count > MOST_REFUSED * DRAWS)} of {DRAWS} draws")
        yield count <= MOST_REFUSED * DRAWS


def tasks() -> Iterator[Task]:
    for module in pkgutil.iter_modules(verdict_tasks.__path__):
        yield importlib.import_module(f"verdict_tasks.{module.name}").TASK


def main(places: Places, names: list[str]) -> bool:
    places.work.mkdir(exist_ok=True)
    known = {name: task for task in tasks() for name in task.fitted | task.held_out}
    goals = []
    for name in names or known:
        subject = Subject(name, known[name], places)
        role = "fitted" if name in subject.task.fitted else "held out"
        scored = subject.scored(REFERENCE)
        score = f", {scored.score.metric} {scored.value:.3f}" if scored else ""
        print(f"\n{name} ({role}): {len(subject.reference)} samples{score}\n")
        goals += [*whole_changes(subject), *local_damage(subject), *against_fp16(subject)]
    print(f"\n{goals.count(False)} of {len(goals)} goals are missed")
    return all(goals)


if __name__ == "__main__":
    sys.exit(not main(Places(*(Path(path).absolute() for path in sys.argv[1:5])), sys.argv[5:]))
