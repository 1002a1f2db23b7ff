"""Depth, disparity and flow. The stereo pair is Middlebury's motorcycle, which needs scikit-image."""

from collections.abc import Callable, Iterator
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import onnx
import onnx_graphsurgeon as gs
from PIL import Image, ImageOps
from verdict_graphs import OF_GRAPH
from verdict_subjects import Damage, Model, Places, Results, Task, Trained, half_of, region_mask

from trtbuild.accuracy.records import Score
from trtbuild.graph.ops import Ops
from trtbuild.pictures import open_picture

SAMPLES = 24
TRIES = 16
FOCAL_TIMES_BASELINE = 192.0  # in pixels and metres
DISPARITY_OFFSET = 31.0  # between the two cameras' principal points
GRAPHS = tuple(name for name in OF_GRAPH if name != "swapped channels")  # which one picture of a grey pair lacks


def motorcycle_views(folder: Path) -> Path:
    """Parts of the pair at the model's own size, with their true disparity and depth."""
    files = distribution("scikit-image").locate_file("skimage/data")
    left, right = (np.asarray(open_picture(files / f"motorcycle_{side}.png")) for side in ("left", "right"))
    (disparity,) = np.load(files / "motorcycle_disp.npz").values()
    random = np.random.default_rng(0)
    for name in ("left", "right", "disparity", "depth"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for number in range(SAMPLES):
        top, start = random.integers(0, np.subtract(disparity.shape, (257, 513)))
        part = np.s_[top : top + 257, start : start + 513]
        Image.fromarray(left[part]).save(folder / f"left/{number:03}.bmp")
        Image.fromarray(right[part]).save(folder / f"right/{number:03}.bmp")
        np.save(folder / f"disparity/{number:03}.npy", disparity[part])
        np.save(folder / f"depth/{number:03}.npy", FOCAL_TIMES_BASELINE / (disparity[part] + DISPARITY_OFFSET))
    return folder


def moving_pictures(pictures: Path, folder: Path) -> Path:
    """Each picture, and what a camera sees of it after moving and turning a little. So the flow is known."""
    random = np.random.default_rng(0)
    size = (320, 224)
    pixels = np.dstack(np.meshgrid(*(np.arange(side) + 0.5 for side in size)))
    for name in ("images", "flow"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for number, path in enumerate(sorted(pictures.iterdir())):
        second = ImageOps.fit(open_picture(path), size)
        linear = np.eye(2) + random.normal(0, 0.03, (2, 2))
        shift = random.normal(0, 6, 2) + (np.eye(2) - linear) @ size / 2
        matrix = np.column_stack([linear, shift]).ravel().tolist()
        first = second.transform(size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)
        first.save(folder / f"images/{number:03}_10.bmp")
        second.save(folder / f"images/{number:03}_11.bmp")
        np.save(folder / f"flow/{number:03}_10.npy", pixels @ linear.T + shift - pixels)
    return folder


def labelled(model: Path, head: dict[str, object], image: dict[str, object], data: Path, pictures: Path) -> Trained:
    source = {"kind": "onnx", "model": str(model)}
    recipe = {"source": source, "head": head, "dense": False, "image": image, "checks": {"samples": str(pictures)}}
    return Trained(recipe, data, graphs=GRAPHS)


def pairs_alone(places: Places) -> Path:
    """The views without their labels, which would be taken for samples."""
    folder = places.work / "motorcycle-pairs"
    folder.mkdir(exist_ok=True)
    for side in ("left", "right"):
        if not (folder / side).is_symlink():
            (folder / side).symlink_to(places.work / "motorcycle" / side)
    return folder


def redtail(places: Places) -> Trained:
    data = motorcycle_views(places.work / "motorcycle")
    head = {"name": "stereo", "unit": "pixels"}
    return labelled(places.data / "tasks/stereo/redtail.onnx", head, {}, data, pairs_alone(places))


def redtail_depth(places: Places) -> Trained:
    """The same network, with its disparity turned into metres."""
    graph = gs.import_onnx(onnx.load(places.data / "tasks/stereo/redtail.onnx"))
    ops = Ops(graph, "metres")
    disparity = graph.outputs.pop()
    depth = ops("Div", FOCAL_TIMES_BASELINE, ops("Add", disparity, DISPARITY_OFFSET))
    ops.output(depth, "depth", np.float32, disparity.shape)
    model = places.work / "redtail-depth.onnx"
    onnx.save(gs.export_onnx(graph.cleanup().toposort()), model)
    data = motorcycle_views(places.work / "motorcycle")
    trained = labelled(model, {"name": "depth", "unit": "metres"}, {}, data, pairs_alone(places))
    return trained._replace(graphs=("FP16", "INT8, last 90%"))


def nanoflownet(places: Places) -> Trained:
    data = moving_pictures(places.data / "coco/images/calibration", places.work / "moving")
    head = {"name": "flow", "unit": "pixels", "factor": 1 / 4.8}
    image = {"scale": 1, "mean": 128, "std": 128}
    return labelled(places.data / "tasks/flow/nanoflownet.onnx", head, image, data, data / "images")


def of_map(change: Callable[[np.ndarray], np.ndarray]) -> Callable[[Results, Model], Results]:
    return lambda results, _: {name: change(values).astype(np.float32) for name, values in results.items()}


def clipped(values: np.ndarray) -> np.ndarray:
    limit = 0.6 * np.percentile(np.abs(values), 95)
    return values.clip(-limit, limit)


def local_damage(reference: list[Results], _: Model, random: np.random.Generator) -> Iterator[Damage]:
    """The values of a region, or of the largest fifth, fall to a third in half of the samples."""
    (name,) = reference[0]
    maps = [results[name][0] for results in reference]
    sizes = [np.linalg.norm(np.atleast_3d(values), axis=2) for values in maps]
    for number in range(TRIES):
        kind = "region" if number % 4 else "range"
        inside = region_mask(random, *sizes[0].shape)
        masks = [inside if kind == "region" else size > np.percentile(size, 80) for size in sizes]
        taken = half_of(list(range(len(maps))), random)
        damaged = [values.copy() for values in maps]
        for sample in taken:
            damaged[sample][masks[sample]] /= 3
        yield Damage(kind, [{name: values[None]} for values in damaged])


def share_right(score: Score) -> float:
    """Of the pixels, by delta1, D1 or Fl-all."""
    metrics = score.metrics
    return metrics["delta1"] if "delta1" in metrics else 1 - metrics.get("D1", metrics.get("Fl-all"))


CHANGES = {
    "a tenth larger": of_map(lambda values: 1.1 * values),
    "upside down": of_map(lambda values: values[:, ::-1]),
    "the largest values clipped": of_map(clipped),
}
TASK = Task(
    fitted={"redtail-stereo": redtail, "nanoflownet-flow": nanoflownet},
    held_out={"redtail-depth": redtail_depth},
    local_damage=local_damage,
    changes=CHANGES,
    never_right=(*CHANGES, "calibrated 4 times too narrow"),
    decoding={"dense": True},
    share=share_right,
)
