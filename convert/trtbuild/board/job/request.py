"""A job's build request, and its result."""

import os
from typing import Dict, List, NamedTuple, Optional, Sequence

from ..base.json_types import Json
from ..targets import Installation, Target
from ..toolchain.spec import Plugin, PluginSpec, unoptimised_spec


class Timing(NamedTuple):
    """Asks for the engine to be timed after the GPU checks."""

    budgets: Dict[str, float]  # milliseconds, by profile


class PluginEntry(NamedTuple):
    spec: PluginSpec
    name: str  # as the recipe has its source
    code: str  # a digest of our own code that compiles and audits it
    differential: bool
    sanitize: bool

    def to_json(self) -> Json:
        return {**self._asdict(), "spec": self.spec._asdict()}

    @classmethod
    def from_json(cls, data: Json) -> "PluginEntry":
        spec: Json = {key: tuple(value) if isinstance(value, list) else value for key, value in data["spec"].items()}
        spec["definitions"] = tuple(map(tuple, spec["definitions"]))
        return cls(**{**data, "spec": PluginSpec(**spec)})

    def within(self, folder: str) -> "PluginEntry":
        source, headers = (path and os.path.join(folder, path) for path in (self.spec.source, self.spec.headers))
        return self._replace(spec=self.spec._replace(source=str(source), headers=headers))


class Libraries(NamedTuple):
    plugins: List[Plugin]
    compiled: bool  # False if all came from the cache

    @classmethod
    def from_json(cls, data: Json) -> "Libraries":
        return cls([Plugin(*each) for each in data["plugins"]], data["compiled"])


class BuildRequest(NamedTuple):
    target: Target
    builder: Optional[str]  # None: whichever the machine has
    onnx: str
    graph: Json
    profiles: List[Json]
    options: Json
    plugins: List[PluginEntry]
    checks: List[str]  # those of "run", "parity" and "batch-invariance" that the recipe asks for
    tolerance: Json
    references: Optional[str]
    timing: Optional[Timing]
    manifest: Json  # what is known before the build
    timed_as: Optional[str] = None  # the key of the variant that tuning has timed, if that is this very engine
    task_files: Optional[str] = None  # the folder that has those of a user's task
    libraries: Sequence[Plugin] = ()  # of `plugins`, where the pipeline has compiled them on this machine
    unoptimised_builds: Sequence[Plugin] = ()  # likewise, of `unoptimised_entries`

    @property
    def unoptimised_entries(self) -> List[PluginEntry]:
        """The -O0 builds that the plugins are compared with."""
        asked = [entry for entry in self.plugins if entry.differential and not entry.spec.is_prebuilt]
        return [entry._replace(spec=unoptimised_spec(entry.spec), name=f"{entry.name} at -O0") for entry in asked]

    def to_json(self) -> Json:
        """As it travels, and so without what was compiled here."""
        sent = {key: value for key, value in self._asdict().items() if key not in ("libraries", "unoptimised_builds")}
        plugins = [entry.to_json() for entry in self.plugins]
        timing = self.timing and self.timing._asdict()
        return {**sent, "target": self.target.to_json(), "plugins": plugins, "timing": timing}

    @classmethod
    def from_json(cls, data: Json) -> "BuildRequest":
        fields = dict(data)
        if "steps" in fields:  # earlier kits have their timing as the one entry of this list
            fields["timing"] = next((step["settings"] for step in fields.pop("steps")), None)
        fields["timing"] = fields["timing"] and Timing(fields["timing"]["budgets"])
        fields["target"] = target_of(data["target"])
        fields["plugins"] = list(map(PluginEntry.from_json, data["plugins"]))
        return cls(**fields)

    def within(self, folder: str) -> "BuildRequest":
        """With every path made absolute."""
        return self._replace(
            onnx=os.path.join(folder, self.onnx),
            references=self.references and os.path.join(folder, self.references),
            task_files=self.task_files and os.path.join(folder, self.task_files),
            plugins=[entry.within(folder) for entry in self.plugins],
        )


class Built(NamedTuple):
    """What a job adds to the manifest, in the manifest's own form."""

    created: str
    engine: Json
    environment: Json
    plugins: List[Json]
    checks: List[Json]
    extras: Json  # further keys of the manifest, such as `latency`
    warnings: List[str]
    digests: Dict[str, str]  # of the files that the builder hashed as it wrote them


def target_of(data: Json) -> Target:
    """The reverse of `Target.to_json`."""
    target = Target(**{key: value for key, value in data.items() if key in Target._fields})
    return target._replace(
        compute_capabilities=tuple(target.compute_capabilities),
        unlisted_gpus=tuple(target.unlisted_gpus),
        installations=tuple(Installation(**one) for one in data.get("installations") or ()),
    )
