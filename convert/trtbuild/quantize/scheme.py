"""All that is decided about a model's quantization, as the stages hand it on."""

import json
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from ..graph.constants import Array

_ARRAYS = ("factors", "levels", "shifts")


@dataclass(frozen=True)
class Site:
    """What is quantized, or left in FP16, as one: the layers that read a tensor, or an input that lets them fuse."""

    name: str
    reads: list[tuple[str, int, str]]  # a node's key, the position of its input, and that tensor
    nodes: list[str]  # the names of the layers; none for an input that lets others fuse
    macs: int  # of those layers
    gain: float  # the microseconds that its kernels save by the cost model, also for a site that has no layer
    needs: list[str] = field(default_factory=list)  # sites without which it is pointless
    values: int = 0  # that its layers read in one run
    sources: list[str] = field(default_factory=list)  # the sites whose layers make those

    @property
    def tensors(self) -> list[str]:
        return list(dict.fromkeys(tensor for _, _, tensor in self.reads))


@dataclass
class Scheme:
    precision: str
    sites: list[Site]  # each after those that it needs
    macs: int  # of the whole model
    groups: list[list[str]]  # tensors that share a scale
    limits: dict[str, dict[str, float]] = field(default_factory=dict)  # by tensor: each calibrator's range
    calibrators: dict[str, str] = field(default_factory=dict)  # by tensor: the one that counts
    factors: dict[str, Array] = field(default_factory=dict)  # by tensor: what equalises its channels
    unfolded: list[str] = field(default_factory=list)  # of those tensors, the ones for which that takes a kernel
    levels: dict[str, Array] = field(default_factory=dict)  # by layer: its weights, if not rounded to the nearest
    shifts: dict[str, Array] = field(default_factory=dict)  # by layer: the correction of its bias

    def limit(self, tensor: str) -> float:
        """The magnitude that maps to the type's largest value."""
        return self.limits[tensor][self.calibrators[tensor]]

    def without(self, left_out: Collection[str]) -> list[Site]:
        kept: dict[str, Site] = {}
        for site in self.sites:
            if site.name not in left_out and all(name in kept for name in site.needs):
                kept[site.name] = site
        return list(kept.values())

    def share(self, left_out: Collection[str]) -> float:
        return sum(site.macs for site in self.without(left_out)) / max(self.macs, 1)

    def save(self, path: Path) -> None:
        tables: dict[str, Mapping[str, Array]] = {name: getattr(self, name) for name in _ARRAYS}
        plain = {**vars(self), "sites": list(map(asdict, self.sites)), **{k: list(v) for k, v in tables.items()}}
        arrays = [array for table in tables.values() for array in table.values()]
        np.savez(path, np.frombuffer(json.dumps(plain).encode(), np.uint8), *arrays)

    @classmethod
    def load(cls, path: Path) -> "Scheme":
        with np.load(path) as file:
            arrays = (file[name] for name in file.files)
            plain = json.loads(next(arrays).tobytes())
            tables = {table: {name: next(arrays) for name in plain[table]} for table in _ARRAYS}
        return cls(**{**plain, **tables, "sites": [Site(**site) for site in plain["sites"]]})
