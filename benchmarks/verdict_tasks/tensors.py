"""Outputs with no head."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from verdict_subjects import Damage, Model, Places, Results, Task, Trained, half_of, region_mask

from trtbuild.pictures import open_picture

PAIRS = 32
TRIES = 8


def plain(model: Path, samples: Path, **recipe: object) -> Trained:
    return Trained({"source": {"kind": "onnx", "model": str(model)}, "checks": {"samples": str(samples)}, **recipe})


def moved_pairs(places: Places, name: str, size: tuple[int, int], feed: Callable[..., Results]) -> Path:
    """Each picture beside itself as a sloping plane shows it after a step to the side."""
    folder = places.work / f"{name}-pairs"
    random = np.random.default_rng(0)
    for path in sorted((places.data / "coco/images/val").iterdir())[:PAIRS] if not folder.exists() else ():
        folder.mkdir(exist_ok=True)
        first = open_picture(path).resize(size)
        shear = (1, random.uniform(0.02, 0.12), random.uniform(0, 4), 0, 1, 0)
        second = first.transform(size, Image.Transform.AFFINE, shear, Image.Resampling.BILINEAR)
        np.savez(folder / f"{path.stem}.npz", **feed(first, second))
    return folder


def redtail(places: Places) -> Trained:
    def feed(*pictures: Image.Image) -> Results:
        left, right = (np.float32(picture).transpose(2, 0, 1)[None] / 255 for picture in pictures)
        return {"left": left, "right": right}

    pairs = moved_pairs(places, "stereo", (513, 257), feed)
    return plain(places.data / "tasks/stereo/redtail.onnx", pairs)._replace(graphs=("FP16",))


def nanoflownet(places: Places) -> Trained:
    def feed(*pictures: Image.Image) -> Results:
        greys = [np.float32(picture.convert("L"))[None, :, :, None] / 128 - 1 for picture in pictures]
        return {f"serving_default_input_{number}:0": grey for number, grey in enumerate(greys, 1)}

    return plain(places.data / "tasks/flow/nanoflownet.onnx", moved_pairs(places, "flow", (160, 112), feed))


def yunet(places: Places) -> Trained:
    model = places.data / "tasks/faces/yunet_n_320_320.onnx"
    return plain(model, places.data / "coco/images/val", image={"channels": "bgr", "scale": 1})


def nanotrack(places: Places) -> Trained:
    model = places.data / "tasks/nanotrack/nanotrack_backbone_sim.onnx"
    return plain(model, places.data / "coco/images/calibration", image={"scale": 1})


def local_damage(reference: list[Results], _: Model, random: np.random.Generator) -> Iterator[Damage]:
    """For a map of measurements. In half of the samples, a range reads further out, or a region reads zero."""
    name = next(iter(reference[0]))
    values = np.concatenate([results[name] for results in reference])
    if values.ndim != 4 or min(values.shape[1], values.shape[3]) > 2:
        return
    is_last = values.shape[3] <= 2
    for _ in range(TRIES):
        low, high = np.quantile(np.abs(values[:, ::3, ::3]), np.add(random.uniform(0.2, 0.8), [0, 0.15]))
        in_range = (low <= np.abs(values)) & (np.abs(values) < high)
        inside = region_mask(random, *(values.shape[1:3] if is_last else values.shape[2:]))
        for kind, damaged in (
            ("range", np.where(in_range, values * 1.25, values)),
            ("region", np.where(inside[..., None] if is_last else inside, 0, values)),
        ):
            taken = half_of(list(range(len(values))), random)
            rows = [damaged[n] if n in taken else values[n] for n in range(len(values))]
            yield Damage(kind, [{name: row[None].astype(values.dtype)} for row in rows])


TASK = Task(
    fitted={"redtail": redtail, "yunet": yunet, "nanoflownet": nanoflownet},
    held_out={"nanotrack": nanotrack},
    local_damage=local_damage,
)
