"""Scores the parity check itself: its verdict on changed models, with no labels, beside what they really lose.

Usage: verdicts.py WORK DATA IMAGENET [MODEL...]. DATA is the test data. IMAGENET holds a picture of each class, named
WNID_name.JPEG. WORK keeps every model's answers, so a second run only judges. DETR and ResNet need torch and
transformers, here or in BUILD_ENGINE_FRAMEWORK_PYTHON. Exits with 1 if a variant that loses over 3 points passes, or
one that loses under 0.3 fails. A lost class and clearly scaled scores have to fail, however little mAP shows of them.
"""

import functools
import itertools
import pickle
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from PIL import ImageOps
from verdict_variants import NEVER_RIGHT, OF_GRAPH, OF_RESULTS
from workbench import RECIPES, write_recipe

from trtbuild.accuracy.scoring import score_results
from trtbuild.board.differences.tolerance import tolerance_for
from trtbuild.board.parity.comparison import Comparison
from trtbuild.board.tasks.boxes.decoding import DEFAULTS
from trtbuild.board.tasks.registry import open_task
from trtbuild.graph.ranges import measure_ranges
from trtbuild.graph.session import Session
from trtbuild.passes.lift_constants import lift_constants
from trtbuild.passes.opset import convert_opset
from trtbuild.pictures import open_picture
from trtbuild.pipeline.setup import make_setup
from trtbuild.recipe.load import load_recipe
from trtbuild.stages.assembly import load_model
from trtbuild.stages.context import Context, Options
from trtbuild.stages.export.step import export
from trtbuild.stages.score.step import spec_of
from trtbuild.store.journal import Journal

FEW = 8  # samples
MUST_FAIL, MUST_PASS = 3, 0.3  # points


def models(work: Path, data: Path, imagenet: Path) -> dict[str, tuple[dict, Path | None, int | None]]:
    """Each one's recipe, its labelled data, and how many pictures of that count."""
    coco, darknet = data / "coco/data.yaml", data / "darknet/yolo-fastest-1.1"
    detector = {"labels": str(RECIPES / "coco-labels.txt"), "checks": {"samples": str(data / "images")}}
    yolox = {"source": {"kind": "onnx", "model": str(data / "onnx/yolox-nano.onnx")}, "head": "yolox"}
    fastest = {"source": {"kind": "darknet", "cfg": f"{darknet}.cfg", "weights": f"{darknet}.weights"}}
    twin = {"source": {"kind": "onnx", "model": str(data / "onnx/twinlitenet.onnx")}, "head": "semantic"}
    detr = {"kind": "pytorch", "model": "hf://facebook/detr-resnet-50", "inputs": {"pixel_values": [1, 3, 384, 512]}}
    resnet = {"source": {"kind": "pytorch", "model": "timm://resnet18.a1_in1k"}, "head": "classifier"}
    classes = class_folders(imagenet, work / "classes")
    resnet |= {"labels": sorted(path.name for path in classes.iterdir()), "checks": detector["checks"]}
    return {
        "yolox-nano": (yolox | detector, coco, None),
        "yolo-fastest": (fastest | detector, coco, None),
        "twinlitenet": (twin | {"checks": {"samples": str(with_mirrors(data / "roads", work / "roads"))}}, None, None),
        "resnet-18": (resnet, classes, 400),
        "detr": ({"source": detr, "head": "detr", "checks": detector["checks"]}, coco, 24),
    }


def class_folders(pictures: Path, folder: Path) -> Path:
    for picture in pictures.glob("*.JPEG") if not folder.exists() else ():
        (folder / picture.stem).mkdir(parents=True)
        (folder / picture.stem / picture.name).symlink_to(picture)
    return folder


def with_mirrors(pictures: Path, folder: Path) -> Path:
    folder.mkdir(exist_ok=True)
    for path in pictures.iterdir():
        (picture := open_picture(path)).save(folder / f"a-{path.stem}.bmp")
        ImageOps.mirror(picture).save(folder / f"b-{path.stem}.bmp")
    return folder


class Subject:
    def __init__(self, work: Path, name: str, recipe: dict, data: Path | None, limit: int | None) -> None:
        self.folder, self.limit = work / name, limit
        self.folder.mkdir(exist_ok=True)
        context = Context(load_recipe(write_recipe(work, name, **recipe)), Options(cache=work / "cache"), Journal())
        self.setup = make_setup(context, export(context))
        self.spec = spec_of(context, self.setup, data) if data else None
        self.model = {**self.setup.network.description, "labels": self.setup.export.source_metadata.labels}
        self.task = self.model["head"]["task"]

    def kept(self, name: str, make: Callable[[], object]) -> object:
        path = self.folder / f"{name}.pickle"
        if not path.exists():
            path.write_bytes(pickle.dumps(make()))
        return pickle.loads(path.read_bytes())

    def graph(self) -> object:
        graph = load_model(self.setup.network)
        assert graph.opset >= 11 or not convert_opset(graph, 11)
        lift_constants(graph)
        return graph

    @functools.cached_property
    def ranges(self) -> dict[str, float]:
        return measure_ranges(self.graph(), itertools.islice(self.setup.samples.feeds(0), 4))

    def answers(self, name: str, change: Callable | None) -> tuple[list[dict], list[dict]]:
        """The final results of every picture, and the raw outputs of the first few."""

        def make() -> tuple[list[dict], list[dict]]:
            graph, results, raw = self.graph(), [], []
            if change:
                change(graph, self.ranges)
            session = Session(graph.cleanup().toposort())

            def predict(feeds: Iterator[dict]) -> Iterator[dict]:
                for outputs in map(session.run, feeds):
                    raw.extend([outputs] * (len(raw) < FEW))
                    results.append(open_task(self.model).results(outputs))
                    yield results[-1]

            score_results(self.spec, predict, self.limit) if self.spec else list(predict(self.setup.samples.feeds(0)))
            return results, raw

        return self.kept(name, make)

    def metric(self, name: str, results: list[dict], reference: list[dict]) -> float:
        if not self.spec:
            return mean_iou(reference, results)
        replay = lambda feeds: (answer for _, answer in zip(feeds, results, strict=True))  # noqa: E731
        return self.kept(f"{name}, scored", lambda: score_results(self.spec, replay, self.limit).value)

    def variants(self) -> Iterator[tuple[str, str, list[dict], list[dict]]]:
        for name, (precision, change) in OF_GRAPH.items():
            yield name, precision, *self.answers(name, change)
        person = [label.lower() for label in self.model["labels"]].index("person") if self.task == "detect" else 0
        reference = self.answers("FP32", None)[0]
        for name, change in OF_RESULTS[self.task].items():
            yield name, "int8", [change(results, person) for results in reference], []


def mean_iou(expected: list[dict], actual: list[dict]) -> float:
    pairs = (
        [np.concatenate([results[name] for results in side]) for side in (expected, actual)] for name in expected[0]
    )
    return np.mean([((a == c) & (b == c)).sum() / ((a == c) | (b == c)).sum() for a, b in pairs for c in np.unique(a)])


def judge(expected: list[dict], actual: list[dict], precision: str, model: dict | None) -> Comparison:
    comparison = Comparison(tolerance_for(precision), model)
    for number, pair in enumerate(zip(expected, actual, strict=False)):
        comparison.add(*pair, f"picture {number}")
    return comparison


def word(comparison: Comparison) -> str:
    return "fail" if comparison.problem else "skipped" if comparison.is_vacuous else "pass"


def rows(subject: Subject) -> Iterator[tuple[str, float, Comparison, Comparison, Comparison | None]]:
    reference, raw_reference = subject.answers("FP32", None)
    whole = subject.metric("FP32", reference, reference)
    print(f"\n{subject.folder.name}: {whole:.3f} on {len(reference)} pictures\n")
    print(
        f"| Variant | Points lost | Estimate | All samples | {FEW} samples | {FEW} samples, no head |\n"
        + "|---" * 6
        + "|"
    )
    decoded = {**subject.model, **{"detect": {"detect": DEFAULTS}, "semantic": {"segment": True}}.get(subject.task, {})}
    for name, precision, results, raw in subject.variants():
        verdicts = [judge(reference[:count], results, precision, decoded) for count in (None, FEW)]
        headless = judge(raw_reference, raw, precision, None) if raw else None
        yield name, 100 * (whole - subject.metric(name, results, reference)), *verdicts, headless


def main(work: Path, data: Path, imagenet: Path, names: list[str]) -> bool:
    work.mkdir(exist_ok=True)
    known, wrong, count = models(work, data, imagenet), [0, 0, 0], 0
    for model in names or known:
        for name, lost, *verdicts in rows(Subject(work, model, *known[model])):
            words = [word(each) if each else "" for each in verdicts]
            for column, found in enumerate(words):
                if found == (
                    "pass" if lost > MUST_FAIL or name in NEVER_RIGHT else "fail" if lost < MUST_PASS else None
                ):
                    wrong[column], words[column] = wrong[column] + 1, f"**{found}**"
            count += 1
            print(f"| {name} | {lost:.2f} | {100 * min(verdicts[0].loss, 1):.2f} | {' | '.join(words)} |", flush=True)
    print(
        f"\nWrong verdicts on {count} variants: {wrong[0]} on all samples, {wrong[1]} on {FEW}, {wrong[2]} with no head"
    )
    return not wrong[0]


if __name__ == "__main__":
    sys.exit(not main(*(Path(path).absolute() for path in sys.argv[1:4]), sys.argv[4:]))
