"""Class masks."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import onnx_graphsurgeon as gs
from PIL import ImageOps
from verdict_subjects import Damage, Model, Places, Results, Task, Trained, half_of, region_mask

from trtbuild.graph.ops import Ops
from trtbuild.pictures import open_picture

TRIES = 16
SEEN = 0.002  # of a mask's pixels; so much of a class in a region is one confident result


def with_views(pictures: Path, folder: Path) -> Path:
    """Each picture, its lower left part, and the mirror images of both."""
    for path in sorted(pictures.iterdir()) if not folder.exists() else ():
        folder.mkdir(exist_ok=True)
        picture = open_picture(path)
        part = picture.crop((0, picture.height // 4, 3 * picture.width // 4, picture.height))
        for number, view in enumerate((picture, part)):
            view.save(folder / f"{path.stem}-{number}.bmp")
            ImageOps.mirror(view).save(folder / f"{path.stem}-{number}-mirror.bmp")
    return folder


def twinlitenet(places: Places) -> Trained:
    source = {"kind": "onnx", "model": str(places.data / "onnx/twinlitenet.onnx")}
    samples = with_views(places.data / "roads", places.work / "views")
    return Trained({"source": source, "head": "semantic", "checks": {"samples": str(samples)}})


def portrait(places: Places) -> Trained:
    """As on a video's first frame, where there is no last mask."""
    graph = gs.import_onnx(onnx.load(places.data / "tasks/state/portrait_video.onnx"))
    ops = Ops(graph, "still")
    picture = gs.Variable("picture", np.float32, [1, 224, 224, 3])
    scaled = ops("Mul", ops("Sub", picture, ops.constant(np.float32([103.94, 116.78, 123.68]))), ops.constant(0.017))
    fed = ops("Concat", scaled, ops.constant(np.zeros((1, 224, 224, 1))), axis=3)
    for node in list(graph.inputs[0].outputs):
        node.inputs = [fed if x is graph.inputs[0] else x for x in node.inputs]
    graph.inputs = [picture]
    lead = ops("Sub", graph.outputs[0], ops.constant(0.5))
    graph.outputs = [ops("Reshape", lead, ops.integers(1, 1, 224, 224))]
    graph.outputs[0].to_variable(np.float32, [1, 1, 224, 224])
    onnx.save(gs.export_onnx(graph.cleanup().toposort()), places.work / "portrait.onnx")
    source = {"kind": "onnx", "model": str(places.work / "portrait.onnx")}
    image = {"channels": "bgr", "scale": 1, "resize": "stretch"}
    samples = {"samples": str(places.data / "coco/images/calibration")}
    return Trained({"source": source, "head": "semantic", "image": image, "checks": samples})


def mean_iou(expected: list[Results], actual: list[Results]) -> float:
    ious = []
    for name in expected[0]:
        wanted, found = (np.concatenate([results[name] for results in side]) for side in (expected, actual))
        for category in range(wanted.max() + 1):
            first, second = wanted == category, found == category
            ious.append((first & second).sum() / (first | second).sum())
    return float(np.mean(ious))


def last_class_lost(results: Results, _: Model) -> Results:
    last = list(results)[-1]
    return {**results, last: np.zeros_like(results[last])}


def shifted_masks(results: Results, _: Model) -> Results:
    return {name: np.roll(mask, 2, axis=-1) for name, mask in results.items()}


def local_damage(reference: list[Results], _: Model, random: np.random.Generator) -> Iterator[Damage]:
    """A class is lost in a region, in half of the samples that have it there."""
    for _ in range(TRIES):
        name = random.choice(list(reference[0]))
        inside = region_mask(random, *reference[0][name].shape[-2:])
        shares = [np.mean((results[name] == 1) & inside) for results in reference]
        members = [number for number, share in enumerate(shares) if share >= SEEN]
        if len(members) >= 10:
            taken = half_of(members, random)
            blind = [{**results, name: np.where(inside, 0, results[name])} for results in reference]
            yield Damage("region", [blind[n] if n in taken else reference[n] for n in range(len(reference))])


TASK = Task(
    fitted={"twinlitenet": twinlitenet},
    held_out={"portrait": portrait},
    local_damage=local_damage,
    changes={"a class of the masks lost": last_class_lost, "masks shifted 2 px": shifted_masks},
    never_right=("a class of the masks lost",),
    likeness=mean_iou,
    decoding={"segment": True},
)
