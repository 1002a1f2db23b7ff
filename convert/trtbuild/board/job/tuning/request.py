"""What a search asks a target to time, and what the target answers."""

import os
from typing import Dict, List, NamedTuple, Optional, Sequence

from ...base.json_types import Json
from ...targets import Target
from ..request import PluginEntry, target_of

OUT_OF_TIME = "out of time"


class Variant(NamedTuple):
    """One engine to build."""

    key: str  # a digest of all that decides the engine
    onnx: str
    graph: Json  # as a builder's request has it
    profiles: List[Json]
    options: Json
    like: Sequence[str] = ()  # the keys of variants that have most of its kernels
    plan: Optional[str] = None  # in place of `onnx`, if it is built already


class Group(NamedTuple):
    """Variants that are timed in turns. Times from two groups cannot be compared."""

    key: str
    variants: List[Variant]  # the first is the one to beat; those at the end are left out if time runs out
    points: List[Dict[str, List[int]]]  # the input shapes to time them at
    is_region: bool = False  # a few layers: each variant has to give the first one's answer, and none is profiled
    required: int = 0  # how many of the variants are timed however late it is


class Measurement(NamedTuple):
    """Of one variant."""

    times: List[List[float]]  # for each point, the milliseconds of each recording; empty if there is an error
    error: Optional[str] = None
    seconds: float = 0.0  # that it took to build
    layers: Sequence[Json] = ()
    clocks: Optional[Json] = None
    routes: Sequence[str] = ()  # the build routes that differ from this TensorRT's usual one in one setting


Measurements = Dict[str, List[Measurement]]  # by a group's key, for each of its variants


class TuningRequest(NamedTuple):
    target: Target
    plugins: List[PluginEntry]
    groups: List[Group]  # those that promise most come first
    seconds: float  # no build starts after that

    def to_json(self) -> Json:
        groups = [{**group._asdict(), "variants": [each._asdict() for each in group.variants]} for group in self.groups]
        plugins = [entry.to_json() for entry in self.plugins]
        return {**self._asdict(), "target": self.target.to_json(), "plugins": plugins, "groups": groups}

    @classmethod
    def from_json(cls, data: Json) -> "TuningRequest":
        groups = [
            Group(**{**group, "variants": [Variant(**each) for each in group["variants"]]}) for group in data["groups"]
        ]
        plugins = list(map(PluginEntry.from_json, data["plugins"]))
        return cls(**{**data, "target": target_of(data["target"]), "plugins": plugins, "groups": groups})

    def within(self, folder: str) -> "TuningRequest":
        """With every path made absolute."""

        def placed(variant: Variant) -> Variant:
            plan = variant.plan and os.path.join(folder, variant.plan)
            return variant._replace(onnx=os.path.join(folder, variant.onnx), plan=plan)

        groups = [group._replace(variants=list(map(placed, group.variants))) for group in self.groups]
        return self._replace(groups=groups, plugins=[entry.within(folder) for entry in self.plugins])


def measurements_from_json(data: Json) -> Measurements:
    return {key: [Measurement(*each) for each in found] for key, found in data.items()}
