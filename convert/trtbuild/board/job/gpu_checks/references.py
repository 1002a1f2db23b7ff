"""Samples with the FP32 model's answers, and the batches that are made of them. Needs NumPy.

The file is an .npz. Its `index` is JSON: `inputs`, `outputs`, `batched` (the inputs whose samples are single rows, to
be stacked) and `groups`, each a list of the names of samples of one shape. Array `G.S.N` is the Nth input or output of
sample S of group G. Samples go by their numbers, since a file's name is private and the checks' messages ship.

For a model with state, the index also has `timelines`. Each gives the `inputs` and `outputs` that are no state, its
number of `frames`, and the `steps` that have an answer. Arrays `tT.fF.N` and `tT.sS.N` belong to timeline T.
"""

import io
import json
import zipfile
from typing import Any, Dict, Iterator, List, Mapping, NamedTuple, Optional, Sequence, Tuple

import numpy as np

from ...base.json_types import Json
from ...parity.check import SEEDED

Arrays = Dict[str, Any]

_POINTS = ("min", "opt", "max")
WHOLE_BATCH = "a whole batch"


class Case(NamedTuple):
    name: str
    feed: Arrays
    expected: Arrays


class Run(NamedTuple):
    profile: str
    where: str
    feed: Arrays
    cases: Sequence[Case]  # one for each row, or one for the whole; none if there is no reference for these shapes


class Timeline(NamedTuple):
    frames: Sequence[Arrays]  # fed in order, and again from the first, with no reset
    answers: Mapping[int, Arrays]  # at some of the steps, which count from 1
    is_seeded: bool

    def described(self) -> Json:
        names = {"inputs": list(self.frames[0]), "outputs": list(next(iter(self.answers.values())))}
        return {**names, "frames": len(self.frames), "steps": list(self.answers), "is_seeded": self.is_seeded}

    def arrays(self, prefix: str) -> Arrays:
        sets = {f"f{number}": frame for number, frame in enumerate(self.frames)}
        sets.update((f"s{step}", answer) for step, answer in self.answers.items())
        return {f"{prefix}.{key}.{n}": x for key, each in sets.items() for n, x in enumerate(each.values())}

    @classmethod
    def of(cls, described: Json, arrays: Mapping[str, Any], prefix: str) -> "Timeline":
        def read(key: str, side: str) -> Arrays:
            return {name: arrays[f"{prefix}.{key}.{n}"] for n, name in enumerate(described[side])}

        frames = [read(f"f{number}", "inputs") for number in range(described["frames"])]
        return cls(frames, {step: read(f"s{step}", "outputs") for step in described["steps"]}, described["is_seeded"])


class References(NamedTuple):
    batched: Sequence[str] = ()
    groups: Sequence[Sequence[Case]] = ()
    timelines: Sequence[Timeline] = ()

    def write(self, path: str) -> None:
        first = self.groups[0][0]
        names = [[_public_name(case.name, s) for s, case in enumerate(group)] for group in self.groups]
        index = {"inputs": list(first.feed), "outputs": list(first.expected), "batched": self.batched, "groups": names}
        over_time = {"timelines": [each.described() for each in self.timelines]} if self.timelines else {}
        arrays = {"index": np.frombuffer(json.dumps({**index, **over_time}).encode(), np.uint8)}
        for t, timeline in enumerate(self.timelines):
            arrays.update(timeline.arrays(f"t{t}"))
        for g, group in enumerate(self.groups):
            for s, case in enumerate(group):
                values = [*(case.feed[n] for n in first.feed), *(case.expected[n] for n in first.expected)]
                arrays.update((f"{g}.{s}.{n}", value) for n, value in enumerate(values))
        with zipfile.ZipFile(path, "w") as archive:
            for name, value in arrays.items():
                data = io.BytesIO()
                np.save(data, value, allow_pickle=False)
                archive.writestr(zipfile.ZipInfo(name + ".npy"), data.getvalue(), zipfile.ZIP_DEFLATED, 1)

    @classmethod
    def read(cls, path: Optional[str]) -> "References":
        if path is None:
            return cls()
        with np.load(path, allow_pickle=False) as arrays:
            index = json.loads(arrays["index"].tobytes().decode())
            split = len(index["inputs"])

            def case(g: int, s: int, name: str) -> Case:
                values = [arrays[f"{g}.{s}.{n}"] for n in range(split + len(index["outputs"]))]
                feed = dict(zip(index["inputs"], values))
                return Case(_public_name(name, s), feed, dict(zip(index["outputs"], values[split:])))

            groups = [[case(g, s, name) for s, name in enumerate(names)] for g, names in enumerate(index["groups"])]
            timelines = [Timeline.of(each, arrays, f"t{t}") for t, each in enumerate(index.get("timelines", ()))]
        return cls(index["batched"], groups, timelines)

    def runs(self, engine: Json) -> Iterator[Run]:
        """Every profile of the manifest's `engine` at min, opt and max, with every sample, smallest batches first."""
        types = {x["name"]: x["dtype"] for x in engine["tensors"] if x["mode"] == "input"}
        for profile, where, shapes in sorted(points(engine["profiles"]), key=lambda point: self._size(point[2])):
            wanted = {n: (1, *shape[1:]) if n in self.batched else tuple(shape) for n, shape in shapes.items()}
            group = next((g for g in self.groups if {n: x.shape for n, x in g[0].feed.items()} == wanted), None)
            if group is None:
                yield Run(profile, where, {n: _made_up(shapes[n], dtype) for n, dtype in types.items()}, ())
                continue
            for picks in _batches(len(group), self._size(shapes)):
                cases = [group[pick] for pick in picks]
                feed = {**cases[0].feed, **{n: np.concatenate([c.feed[n] for c in cases]) for n in self.batched}}
                yield Run(profile, where, {n: feed[n].astype(dtype, copy=False) for n, dtype in types.items()}, cases)

    def _size(self, shapes: Mapping[str, Sequence[int]]) -> int:
        return shapes[self.batched[0]][0] if self.batched else 1


def _public_name(name: str, position: int) -> str:
    return name if name.startswith(SEEDED) or name == WHOLE_BATCH else f"sample {position + 1}"


def points(profiles: Sequence[Json]) -> Iterator[Tuple[str, str, Json]]:
    for profile in profiles:
        seen = []
        for point in _POINTS:
            shapes = {name: ranges[point] for name, ranges in profile["shapes"].items()}
            if shapes not in seen:
                seen.append(shapes)
                yield profile["name"], f"{point} of profile {profile['name']}", shapes


def _batches(count: int, size: int) -> List[List[int]]:
    """Every sample at least once. In a real batch, also with other neighbours and in another row."""
    straight = [[(start + row) % count for row in range(size)] for start in range(0, count, size)]
    shuffled = np.random.RandomState(size).permutation(size)
    return straight + ([[(int(row) + 1) % count for row in shuffled]] if size > 1 else [])


def _made_up(shape: Sequence[int], dtype: str) -> Any:
    values = np.random.RandomState(0).random_sample(tuple(shape))
    return np.asarray(values if np.dtype(dtype).kind == "f" else values > 0.5).astype(dtype)
