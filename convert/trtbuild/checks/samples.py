"""Inputs for checks and calibration: the recipe's pictures, recordings, clouds and arrays, or seeded ones."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from .. import pictures
from ..board.base.errors import UsageError
from ..board.base.media import CLOUDS, PICTURES, VIDEOS, is_bag, is_recording
from ..board.base.picture_inputs import batched_inputs, fixed_batch, is_state
from ..board.clouds.sample import sample_of, seeded_sample
from ..board.runtime.array_files import require_room
from ..clouds.columns import model_columns
from ..clouds.files import read_cloud
from ..graph.constants import Array
from ..graph.outline import Signature
from ..pictures import frames, sample_groups
from ..pictures.files import PictureReader
from ..pictures.names import in_natural_order
from ..pictures.rig import Rig
from ..recipe.profiles import show_shape
from ..recipe.topics import Topics
from ..recordings import FRAMES_CHOSEN, Frame, Sensors, read_frames
from ..recordings.bags.files import bags_among
from ..store.journal import warn
from .arrays import read_arrays

Feed = dict[str, Array]
Shapes = Mapping[str, Sequence[int]]

_MOST_VIEWS = 64  # an input that would take more seeded pictures holds something else


@dataclass(frozen=True)
class Sample:
    """One row of every batched input, and the whole of any other."""

    name: str
    feed: Feed
    file: Path | None = None  # the first of those that it came from
    picture: Image.Image | None = None  # the first of those that it was made of, if `Samples` keeps them

    @property
    def seeded(self) -> bool:
        return self.name.startswith("seeded sample ")


@dataclass(frozen=True)
class Samples:
    inputs: Signature
    outputs: Signature
    files: Sequence[Path]
    image: Mapping[str, Any]
    camera: frames.Camera | None = None
    smallest_batch: int = 1  # of all profiles; a model need not take less
    has_batch: bool = True  # without one, a file of arrays is one sample
    only: Collection[int] | None = None  # the positions of those that count, if not all do
    lidar: Mapping[str, Any] | None = None
    topics: Topics = field(default_factory=Topics)
    state: Mapping[str, str] = field(default_factory=dict)  # each input that holds some, and the output that feeds it
    steps: Sequence[Path] = ()  # frames of `files` with the states that they met, which take their place
    sequence: Sequence[Path] = ()  # of `files`: only these are read, in this order, and every frame of a recording
    keeps_pictures: bool = False  # in each `Sample`

    @property
    def batched(self) -> list[str]:
        """The inputs whose first axis counts samples."""
        return batched_inputs(self.inputs, self.outputs) if self.has_batch else []

    @property
    def fixed_batch(self) -> int | None:
        return fixed_batch(self.inputs, self.outputs) if self.has_batch else 1

    @property
    def least_rows(self) -> int:
        """Of a batch that the model takes."""
        return self.fixed_batch or self.smallest_batch

    def batch_size(self, shapes: Shapes) -> int:
        return shapes[self.batched[0]][0] if self.batched else 1

    def stack(self, samples: Sequence[Sample]) -> Feed:
        batched = self.batched
        return {
            name: np.concatenate([sample.feed[name] for sample in samples]) if name in batched else value
            for name, value in samples[0].feed.items()
        }

    def alone(self, sample: Sample) -> Feed:
        return self.stack([sample] * self.least_rows)

    def together(self, samples: Iterable[Sample]) -> Iterator[Feed]:
        """In batches of `least_rows`. Samples repeat only where too few in a row can share one."""
        batched = self.batched

        def kind(sample: Sample) -> object:
            return {name: x.shape if name in batched else (x.shape, x.tobytes()) for name, x in sample.feed.items()}

        for _, alike in itertools.groupby(samples, kind):
            while rows := list(itertools.islice(alike, self.least_rows if batched else 1)):
                yield self.stack(list(itertools.islice(itertools.cycle(rows), self.least_rows)))

    def stream(self, shapes: Shapes, seeded: int) -> Iterator[Sample]:
        """All of the recipe's samples, one in memory at a time, or else `seeded` seeded ones."""
        if self.only is None:
            return self._stream(shapes, seeded)
        wanted = itertools.islice(self._stream(shapes, seeded), max(self.only) + 1)
        return (sample for position, sample in enumerate(wanted) if position in self.only)

    def made_up_inputs(self, shapes: Shapes) -> list[str]:
        """Those for which seeded values stand in beside all of the recipe's pictures."""
        rig = self._rig(shapes)
        if self.lidar or not self.files or not all(map(_is_seen, self.files)):
            return []
        return [x["name"] for x in self.inputs if x["name"] in rig.others and not self._is_state(x)]

    def _stream(self, shapes: Shapes, seeded: int) -> Iterator[Sample]:
        if self.steps:
            yield from (sample for path in self.steps for sample in self._read(path, self.inputs))
            return
        rig = self._rig(shapes)
        groups = {
            sample_files[0]: sample_files for kind in (PICTURES, VIDEOS) for sample_files in self._takes(kind, rig)
        }
        groups |= {bag_files[0]: bag_files for bag_files in self._bags(rig)}
        known = set(self.files) if rig.others else set()
        beside = {
            first: sample_groups.arrays_beside(sample_files, known.__contains__)
            for first, sample_files in groups.items()
        }
        unseen = [x["name"] for x in self.inputs if x["name"] in rig.others and not self._is_state(x)]
        if unseen and not self.lidar and None in beside.values():
            warn(f"the pictures come with no {', '.join(unseen)}, so seeded values stand in; see docs/camera.md")
        partners = set(beside.values())
        reader = PictureReader(self.files, rig.bits, warn)
        most = None if self.sequence else FRAMES_CHOSEN
        for index, path in enumerate(self.sequence or self.files):
            if path in groups and self.lidar:
                for frame in self._frames(groups[path], rig, reader, most):
                    cloud = model_columns(frame.cloud or {}, self.lidar["columns"], frame.name)
                    yield Sample(frame.name, sample_of(cloud, self.lidar), path)
            elif path in groups:
                others = self._others(beside[path], rig, index)
                for frame in self._frames(groups[path], rig, reader, most):
                    feed = self._ordered(frame.feed(rig, "stretch")[0] | others)
                    yield Sample(frame.name, feed, path, frame.pictures[0] if self.keeps_pictures else None)
            elif self.lidar and path.suffix.lower() in CLOUDS:
                yield Sample(path.name, sample_of(read_cloud(path, self.lidar), self.lidar), path)
            elif not _is_seen(path) and path not in partners:
                yield from self._read(path, self.inputs)
        if not self.files:
            yield from (self._seeded(index, rig) for index in range(seeded))

    def distinct(self, shapes: Shapes, count: int) -> list[Sample]:
        """`count` different samples of exactly these shapes: the recipe's where they fit, then seeded ones."""
        rig = self._rig(shapes)
        rows = rig.shapes
        chosen: list[Sample] = []
        seeded = (self._seeded(index, rig) for index in range(4 * count))
        for sample in itertools.chain(self.stream(shapes, 0), seeded):
            fits = all(value.shape == rows[name] for name, value in sample.feed.items())
            if fits and not any(all(np.array_equal(sample.feed[n], other.feed[n]) for n in rows) for other in chosen):
                chosen.append(sample)
            if len(chosen) == count:
                break
        return chosen

    def _rig(self, shapes: Shapes) -> Rig:
        model = {"image": self.image, "camera": self.camera, "has_batch": self.has_batch, "state": self.state}
        return Rig(self.inputs, self.outputs, model, shapes)

    def _ordered(self, feed: Feed) -> Feed:
        return {tensor["name"]: feed[tensor["name"]] for tensor in self.inputs}

    def _is_state(self, tensor: Mapping[str, Any]) -> bool:
        return tensor["name"] in self.state if self.state else is_state(tensor, self.inputs, self.outputs)

    def _seeded(self, index: int, rig: Rig) -> Sample:
        random = np.random.default_rng(index)
        feed = seeded_sample(index, self.lidar) if self.lidar else {}
        holds_pixels = self.camera or all(rig.dtypes[name].startswith(("float", "uint8")) for name in rig.views)
        views = []
        if holds_pixels and 0 < rig.count <= _MOST_VIEWS:
            views = [pictures.seeded_picture(random) for _ in range(rig.count)]
            feed = rig.feed(views, "stretch")[0]
        feed |= {name: _noise(random, rig, name) for name in rig.dtypes if name not in feed}
        picture = views[0] if views and self.keeps_pictures else None
        return Sample(f"seeded sample {index + 1}", self._ordered(feed), picture=picture)

    def _takes(self, suffixes: Sequence[str], rig: Rig) -> list[list[Path]]:
        files = [path for path in self.files if path.suffix.lower() in suffixes]
        if not files:
            return []
        if not rig.count:
            raise self._misfit(files[0], "it holds pictures, and no input takes one; `image.inputs` can name one")
        if suffixes == VIDEOS and rig.is_consecutive:
            return [[path] for path in files]
        is_one_video = suffixes == VIDEOS and len(files) == 1
        groups = [files] if is_one_video else rig.group(in_natural_order(files), warn)
        if not (lacking := rig.count - len(groups[-1])):
            return groups
        warn(f"{groups[-1][0].name} has no file for each of the {rig.count} cameras, so other frames stand in")
        if suffixes == VIDEOS:
            return [[path] for path in files]
        groups[-1] += itertools.islice(itertools.cycle(files), lacking)
        return groups

    def _bags(self, rig: Rig) -> list[list[Path]]:
        bags = bags_among(self.files)
        if bags and not (rig.count or self.lidar):
            raise self._misfit(bags[0][0], "a bag gives pictures or point clouds, and no input takes either")
        return bags

    def _frames(
        self, sample_files: Sequence[Path], rig: Rig, reader: PictureReader, most: int | None
    ) -> Iterator[Frame]:
        """A recording's only camera stands in for several with frames that follow each other."""
        if not is_recording(sample_files[0]):
            yield Frame(0, sample_files[0].name, [reader.open(path) for path in sample_files])
            return
        recent: list[Image.Image] = []
        for frame in read_frames(sample_files, Sensors.of(rig, self.topics, self.lidar), warn, most):
            if len(frame.pictures) == rig.count:
                yield frame
                continue
            if not recent and is_bag(sample_files[0]):
                warn(f"{frame.name} has no topic for each of the {rig.count} cameras, so other frames stand in")
            recent = [*(recent or [*frame.pictures] * rig.count), *frame.pictures][-rig.count :]
            yield replace(frame, pictures=recent, camera_frames=())

    def _others(self, path: Path | None, rig: Rig, index: int) -> Feed:
        """The inputs that are no pictures: those in the file, and seeded ones for the rest."""
        random = np.random.default_rng(index)
        feed = {name: _noise(random, rig, name) for name in rig.others}
        if path:
            held = read_arrays(path, "")[0]
            given = [x for x in self.inputs if x["name"] in feed and (x["name"] in held or not self._is_state(x))]
            feed |= next(self._read(path, given)).feed
        return feed

    def _read(self, path: Path, tensors: Signature) -> Iterator[Sample]:
        for number, arrays in enumerate(read_arrays(path, self.inputs[0]["name"])):
            feed = {tensor["name"]: self._conform(path, arrays, tensor) for tensor in tensors}
            counts = {len(feed[name]) for name in self.batched if name in feed} or {1}
            if len(counts) > 1 or 0 in counts:
                raise self._misfit(path, "its arrays must hold the same number of samples, at least one")
            for row in range(counts.pop()):
                rows = {name: v[row : row + 1] if name in self.batched else v for name, v in feed.items()}
                loaded = {x["name"]: self._load(path, rows[x["name"]], x) for x in tensors}
                yield Sample(f"{path.name}[{number + row}]", loaded, path)

    def _conform(self, path: Path, arrays: Mapping[str, Array], tensor: Mapping[str, Any]) -> Array:
        name = tensor["name"]
        shape = tensor["shape"]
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
        require_room(path, "one sample", value.nbytes)
        converted = np.array(value, tensor["dtype"])
        if value.dtype.kind != "f" and not np.array_equal(converted, value):
            raise self._misfit(path, f"'{tensor['name']}' has values outside {tensor['dtype']}")
        return converted

    def _misfit(self, path: Path, cause: str) -> UsageError:
        described = ", ".join(f"'{x['name']}' {x['dtype']} {show_shape(x['shape'])}" for x in self.inputs)
        return UsageError(
            f"{path} does not fit the model",
            [("cause", cause), ("inputs", described)],
            "save an .npz with those arrays",
        )


def _is_seen(path: Path) -> bool:
    """Whether a sensor took it. Any other file holds arrays."""
    return path.suffix.lower() in PICTURES or is_recording(path)


def _noise(random: np.random.Generator, rig: Rig, name: str) -> Array:
    shape = rig.shapes[name]
    dtype = np.dtype(rig.dtypes[name])
    if dtype.kind == "f":
        return np.asarray(random.random(shape), dtype)
    # 0 and 1 are valid as token ids, masks and segment ids alike; a mask must let something through.
    value = np.asarray(random.integers(0, 256 if dtype == np.uint8 else 2, shape), dtype)
    if value.ndim > 1 and shape[-1] > 1:
        np.moveaxis(value, -1, 0)[0].fill(1)
    return value
