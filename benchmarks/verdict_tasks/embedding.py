"""Re-identification. Each large person in the COCO pictures is an identity, seen in several crops and lights."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import yaml
from PIL import ImageEnhance, ImageOps
from verdict_graphs import OF_GRAPH
from verdict_subjects import Damage, Model, Places, Results, Task, Trained
from workbench import RECIPES

from trtbuild.board.tasks.embedding.task import EMBEDDING, unit_vectors
from trtbuild.pictures import open_picture

PEOPLE = 40
VIEWS = 4
TRIES = 12
GRAPHS = tuple(name for name in OF_GRAPH if name != "swapped channels")  # which expects the channels first


def write_people(coco: Path, folder: Path) -> None:
    """As Market-1501 lays them out. The first view of each is its query."""
    random = np.random.default_rng(0)
    boxes = [
        (path, row[1:])
        for path in sorted((coco / "labels/val").glob("*.txt"))
        for row in (np.float32(line.split()) for line in path.read_text().splitlines())
        if row[0] == 0 and row[4] > max(0.3, 1.5 * row[3])
    ]
    for identity, (path, box) in enumerate(boxes[:PEOPLE], 1):
        picture = open_picture(coco / f"images/val/{path.stem}.jpg")
        for view in range(VIEWS):
            centre = (box[:2] + box[2:] * random.normal(0, 0.1, 2)) * picture.size
            half = box[2:] * random.uniform(0.35, 0.65, 2) * picture.size
            crop = picture.crop((*centre - half, *centre + half))
            crop = ImageOps.mirror(crop) if view % 2 else crop
            crop = ImageEnhance.Brightness(crop).enhance(random.uniform(0.6, 1.4))
            part = folder / ("bounding_box_test" if view else "query")
            part.mkdir(parents=True, exist_ok=True)
            crop.save(part / f"{identity:04}_c{view}.png")


def person_reid(places: Places) -> Trained:
    folder = places.work / "people"
    if not folder.exists():
        write_people(places.data / "coco", folder)
    shipped = yaml.safe_load((RECIPES / "person-reid.yaml").read_text())
    recipe = {key: shipped[key] for key in ("source", "head", "image")}
    recipe |= {"embed": False, "checks": {"samples": str(folder / "query")}}
    return Trained(recipe, folder, graphs=GRAPHS)


def turned(results: Results, spread: float) -> Results:
    vectors = results[EMBEDDING]
    noise = np.random.default_rng(int(np.abs(vectors).sum() * 1e6)).normal(size=vectors.shape)
    return {EMBEDDING: unit_vectors(vectors + spread * unit_vectors(noise))}


def noise_of(spread: float) -> Callable[[Results, Model], Results]:
    return lambda results, _: turned(results, spread)


def half_zeroed(results: Results, _: Model) -> Results:
    vectors = results[EMBEDDING]
    return {EMBEDDING: unit_vectors(vectors * (np.arange(vectors.shape[1]) % 2))}


def local_damage(reference: list[Results], _: Model, random: np.random.Generator) -> Iterator[Damage]:
    """One sample in all gets the embedding of another person."""
    for own, other in (random.permutation(PEOPLE)[:2] - PEOPLE for _ in range(TRIES)):
        damaged = list(reference)
        damaged[own] = reference[other]
        yield Damage("sample", damaged)


TASK = Task(
    fitted={"person-reid": person_reid},
    held_out={},
    local_damage=local_damage,
    changes={**{f"noise of {x}": noise_of(x) for x in (0.05, 0.15, 0.5, 1)}, "every other value lost": half_zeroed},
    never_right=("every other value lost",),
    decoding={"embed": {"in_engine": True}},
)
