"""Runs a bundle on pictures and arrays, or times it. The engine itself runs in a child process."""

import tempfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from ..board.base import cuda
from ..board.base.child import Json, run_job
from ..board.base.errors import UsageError
from ..board.formats import manifest
from ..board.results.detections import detections, limits_hit
from ..board.verify import verify
from .drawing import draw
from .feeds import Feed, Feeder

_DRAWN = ".detections.jpg"
_SAVED = ".outputs.npz"
_AT_ONCE = 256  # inputs on disk at a time


def _verified_bundle(path: Path) -> Path:
    """The bundle's folder. A damaged one is reported as that even where there is no GPU."""
    folder = path.parent if path.name == manifest.ENGINE else path
    if error := verify(str(folder), allow_untrained=True).error():
        raise error
    return folder


def bench(bundle: Path, profiles: Sequence[str], count: int, progress: Callable[[str], None]) -> Json:
    request = {"bundle": str(_verified_bundle(bundle)), "profiles": list(profiles), "count": count}
    cuda.current_gpu()
    timings = run_job("trtbuild.board.runtime.jobs:bench_job", request, "the benchmark", progress)
    return {"bundle": str(bundle), **timings}


def run_files(
    folder: Path, paths: Sequence[Path], out: Path, profile: str | None, progress: Callable[[str], None]
) -> Iterator[Json]:
    """One result per file. A detector's pictures go to `out` with their boxes drawn, and other outputs as .npz."""
    folder = _verified_bundle(folder)
    content = manifest.read(str(folder))
    if out.resolve().is_relative_to(folder.resolve()):
        raise UsageError(f"results would land inside the bundle {folder}", fix="choose another folder with --out")
    feeder = Feeder(content, profile)
    takes = feeder.samples(paths, (_DRAWN, _SAVED))
    files = [take[0] for take in takes]
    stems = _unique_stems(files)
    for start in range(0, len(files), _AT_ONCE):
        with tempfile.TemporaryDirectory(prefix="build-engine-") as scratch:
            pairs, placements = [], []
            for index, take in enumerate(takes[start : start + _AT_ONCE]):
                feed = feeder.read(take)
                pairs.append((f"{scratch}/{index}-in.npz", f"{scratch}/{index}-out.npz"))
                placements.append(Feed({}, feed.placement, feed.picture))
                np.savez(pairs[-1][0], *(feed.arrays[name] for name in _names(content, "input")))
            cuda.current_gpu()
            request = {"bundle": str(folder), "profile": profile, "files": pairs}
            run_job("trtbuild.board.runtime.jobs:infer_job", request, "the inference", progress)
            out.mkdir(parents=True, exist_ok=True)
            for index, ((_, written), feed) in enumerate(zip(pairs, placements, strict=True), start):
                with np.load(written) as arrays:
                    outputs = {name: arrays[f"arr_{n}"] for n, name in enumerate(_names(content, "output"))}
                yield {"file": str(files[index]), **present(content, feed, outputs, out / stems[index])}


def present(content: Json, feed: Feed, outputs: Json, stem: Path) -> Json:
    if content["model"]["detect"] and feed.placement and feed.picture:
        found = [
            {
                "class": category,
                "label": _label(content, category),
                "score": score,
                "box": feed.placement.to_picture(box),
            }
            for category, score, box in detections(outputs)
        ]
        written = stem.with_name(stem.name + _DRAWN)
        draw(feed.picture(), found).save(written, quality=92)
        return {"detections": found, "limits_hit": limits_hit(outputs), "written": str(written)}
    written = stem.with_name(stem.name + _SAVED)
    _save_arrays(written, outputs)
    summary: Json = {"outputs": {name: list(value.shape) for name, value in outputs.items()}, "written": str(written)}
    first = next(iter(outputs.values()))
    if feed.placement and first.ndim == 2 and first.dtype.kind == "f":
        best = np.argsort(-first[0])[:5].tolist()
        summary["top"] = [{"class": n, "label": _label(content, n), "score": float(first[0, n])} for n in best]
    return summary


def _names(content: Json, mode: str) -> list[str]:
    return [tensor["name"] for tensor in content["engine"]["tensors"] if tensor["mode"] == mode]


def _label(content: Json, category: int) -> str:
    labels = content["model"]["labels"] or []
    return str(labels[category]) if 0 <= category < len(labels) else f"class {category}"


def _unique_stems(files: Sequence[Path]) -> list[str]:
    stems: dict[str, None] = {}
    for file in files:
        stem, count = file.stem, 1
        while stem in stems:
            count += 1
            stem = f"{file.stem}-{count}"
        stems[stem] = None
    return list(stems)


def _save_arrays(path: Path, arrays: Json) -> None:
    """As numpy.savez, which cannot take an array named `file`."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, value in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, value)
