"""Inputs for checks and calibration: the recipe's pictures and arrays, or seeded ones."""

import itertools
import math
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from PIL import Image

from .. import pictures
from ..board.base.errors import UsageError
from ..board.base.limits import excess
from ..graph.constants import Array
from ..graph.outline import Signature
from ..pictures import frames
from ..recipe.profiles import show_shape

Feed = dict[str, Array]
Shapes = Mapping[str, Sequence[int]]


@dataclass(frozen=True)
class Sample:
    """One row of every batched input, and the whole of any other."""

    name: str
    feed: Feed


@dataclass(frozen=True)
class Samples:
    inputs: Signature
    outputs: Signature
    files: Sequence[Path]
    image: Mapping[str, Any]
    camera: frames.Camera | None = None
    smallest_batch: int = 1  # of all profiles; a model need not take less

    @property
    def batched(self) -> list[str]:
        """The inputs whose first axis counts samples."""
        dynamic = [x["name"] for x in self.inputs if x["shape"] is None or x["shape"][:1] == [-1]]
        return dynamic or ([x["name"] for x in self.inputs] if self.fixed_batch else [])

    @property
    def fixed_batch(self) -> int | None:
        """A first dimension of 1, or one that every input and output shares."""
        firsts = [x["shape"][0] if x["shape"] else -1 for x in self.inputs]
        shared = all(x["shape"] and x["shape"][0] == firsts[0] for x in self.outputs)
        return firsts[0] if len(set(firsts)) == 1 and firsts[0] > 0 and (shared or firsts[0] == 1) else None

    def batch_size(self, shapes: Shapes) -> int:
        return shapes[self.batched[0]][0] if self.batched else 1

    def stack(self, samples: Sequence[Sample]) -> Feed:
        batched = self.batched
        return {
            name: np.concatenate([sample.feed[name] for sample in samples]) if name in batched else value
            for name, value in samples[0].feed.items()
        }

    def alone(self, sample: Sample) -> Feed:
        return self.stack([sample] * (self.fixed_batch or self.smallest_batch))

    def stream(self, shapes: Shapes, seeded: int) -> Iterator[Sample]:
        """All of the recipe's samples, one in memory at a time, or else `seeded` seeded ones."""
        for path in self.files:
            yield from self._read(path, shapes)
        if not self.files:
            yield from (self._seeded(index, shapes) for index in range(seeded))

    def distinct(self, shapes: Shapes, count: int) -> list[Sample]:
        """`count` different samples of exactly these shapes: the recipe's where they fit, then seeded ones."""
        rows = {name: self._row_shape(name, shapes) for name in shapes}
        chosen: list[Sample] = []
        seeded = (self._seeded(index, shapes) for index in range(4 * count))
        for sample in itertools.chain(self.stream(shapes, 0), seeded):
            fits = all(value.shape == rows[name] for name, value in sample.feed.items())
            if fits and not any(all(np.array_equal(sample.feed[n], other.feed[n]) for n in rows) for other in chosen):
                chosen.append(sample)
            if len(chosen) == count:
                break
        return chosen

    def _row_shape(self, name: str, shapes: Shapes) -> tuple[int, ...]:
        return (1, *shapes[name][1:]) if name in self.batched else tuple(shapes[name])

    def _seeded(self, index: int, shapes: Shapes) -> Sample:
        random = np.random.default_rng(index)
        feed = {}
        for tensor in self.inputs:
            shape, dtype = self._row_shape(tensor["name"], shapes), np.dtype(tensor["dtype"])
            if self.camera or (pictures.channel_axis(shape) and (dtype.kind == "f" or dtype == np.uint8)):
                value = self._from_picture(pictures.seeded_picture(random), shape, dtype.name)
            elif dtype.kind == "f":
                value = random.random(shape).astype(dtype)
            else:  # 0 and 1 are valid as token ids, masks and segment ids alike; a mask must let something through
                value = random.integers(0, 256 if dtype == np.uint8 else 2, shape).astype(dtype)
                if value.ndim > 1 and shape[-1] > 1:
                    np.moveaxis(value, -1, 0)[0].fill(1)
            feed[tensor["name"]] = np.asarray(value)
        return Sample(f"seeded sample {index + 1}", feed)

    def _from_picture(self, picture: Image.Image, shape: Sequence[int], dtype: str) -> Array:
        if self.camera:
            return frames.encode(picture, self.camera).reshape(-1).view(dtype).reshape(1, *shape[1:])
        return pictures.to_input(picture, shape, dtype, self.image)[0]

    def _read(self, path: Path, shapes: Shapes) -> Iterator[Sample]:
        if path.suffix.lower() in pictures.SUFFIXES:
            name, dtype = self.inputs[0]["name"], self.inputs[0]["dtype"]
            if len(self.inputs) > 1 or not (self.camera or pictures.channel_axis(shapes[name])):
                raise self._misfit(path, "it is a picture, and the model does not take just one picture")
            yield Sample(path.name, {name: self._from_picture(pictures.open_picture(path), shapes[name], dtype)})
            return
        for number, arrays in enumerate(read_arrays(path, self.inputs[0]["name"])):
            feed = {tensor["name"]: self._conform(path, arrays, tensor) for tensor in self.inputs}
            counts = {len(feed[name]) for name in self.batched} or {1}
            if len(counts) > 1 or 0 in counts:
                raise self._misfit(path, "its arrays must hold the same number of samples, at least one")
            for row in range(counts.pop()):
                rows = {name: v[row : row + 1] if name in self.batched else v for name, v in feed.items()}
                loaded = {x["name"]: self._load(path, rows[x["name"]], x) for x in self.inputs}
                yield Sample(f"{path.name}[{number + row}]", loaded)

    def _conform(self, path: Path, arrays: Mapping[str, Array], tensor: Mapping[str, Any]) -> Array:
        name, shape = tensor["name"], tensor["shape"]
        if name not in arrays:
            raise self._misfit(path, f"it has no array '{name}', only {', '.join(arrays) or 'none'}")
        value = arrays[name]
        if shape is not None:
            wanted = [-1, *shape[1:]] if name in self.batched else shape
            value = value[None] if name in self.batched and value.ndim == len(shape) - 1 else value
            if value.ndim != len(wanted) or any(a not in (-1, b) for a, b in zip(wanted, value.shape, strict=True)):
                raise self._misfit(path, f"'{name}' has shape {list(arrays[name].shape)}")
        if (value.dtype.kind == "f") != (np.dtype(tensor["dtype"]).kind == "f") or value.dtype.kind not in "biuf":
            raise self._misfit(path, f"'{name}' is {value.dtype}")
        return value

    def _load(self, path: Path, value: Array, tensor: Mapping[str, Any]) -> Array:
        """One sample at a time, as an .npy is only mapped and may be larger than the memory."""
        _require_room(path, "one sample", value.nbytes)
        converted = np.array(value, tensor["dtype"])
        if value.dtype.kind != "f" and not np.array_equal(converted, value):
            raise self._misfit(path, f"'{tensor['name']}' has values outside {tensor['dtype']}")
        return converted

    def _misfit(self, path: Path, cause: str) -> UsageError:
        takes = ", ".join(f"'{x['name']}' {x['dtype']} {show_shape(x['shape'])}" for x in self.inputs)
        return UsageError(
            f"{path} does not fit the model", [("cause", cause), ("inputs", takes)], "save an .npz with those arrays"
        )


def read_arrays(path: Path, first_input: str) -> list[Mapping[str, Array]]:
    try:
        if path.suffix.lower() == ".json":
            from polygraphy.json import from_json

            feeds = from_json(path.read_text(encoding="utf-8-sig"))
            return [{name: np.asarray(value) for name, value in feed.items()} for feed in feeds]
        loaded = np.load(path, mmap_mode="r")
        if isinstance(loaded, np.ndarray):
            return [{first_input: loaded}]
        with loaded:
            _require_room(path, "by its headers, its content", sum(_claims(loaded.zip)), copies=2)
            return [dict(loaded)]
    except (ValueError, EOFError, AttributeError, TypeError, KeyError, MemoryError, zipfile.BadZipFile) as error:
        raise UsageError(
            f"cannot read arrays from {path}",
            [("cause", str(error))],
            "save it with numpy.save, numpy.savez or `polygraphy run --save-inputs`",
        ) from error


def _claims(archive: zipfile.ZipFile) -> Iterator[int]:
    """NumPy allocates what an array's header claims, before it reads the first value."""
    for member in archive.infolist():
        with archive.open(member) as file:
            if not file.peek().startswith(npy.MAGIC_PREFIX):  # type: ignore[attr-defined]
                yield member.file_size
                continue
            read = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
            shape, _, dtype = read(file)
            yield abs(math.prod(shape)) * dtype.itemsize


def _require_room(path: Path, what: str, size: int, copies: int = 4) -> None:
    if problem := excess(what, size, copies):
        raise UsageError(f"{path}: {problem}", fix="if the file is not damaged, split it into smaller ones")
