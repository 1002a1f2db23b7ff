"""An order: all that a job is told."""

import os
from typing import List, NamedTuple, Optional

from ..base.child import Json
from ..targets import Installation, Target


class Order(NamedTuple):
    target: Json
    builder: Optional[str]  # None: whichever the machine has
    onnx: str
    graph: Json
    profiles: List[Json]
    options: Json
    plugins: List[Json]  # each has `spec`, `name`, `differential` and `sanitize`
    checks: List[str]  # those of "run", "parity" and "batch-invariance" that the recipe asks for
    tolerance: Json
    references: Optional[str]
    steps: List[Json]  # each has `job` and `settings`
    manifest: Json  # what is known before the build

    def within(self, folder: str) -> "Order":
        """With every path made absolute."""
        return self._replace(
            onnx=os.path.join(folder, self.onnx),
            references=self.references and os.path.join(folder, self.references),
            plugins=plugins_within(self.plugins, folder),
        )


def plugins_within(plugins: List[Json], folder: str) -> List[Json]:
    def place(spec: Json) -> Json:
        return {**spec, **{key: os.path.join(folder, spec[key]) for key in ("source", "headers") if spec[key]}}

    return [{**plugin, "spec": place(plugin["spec"])} for plugin in plugins]


def target_of(data: Json) -> Target:
    """The reverse of `Target.to_json`."""
    target = Target(**{key: value for key, value in data.items() if key in Target._fields})
    return target._replace(
        compute_capabilities=tuple(target.compute_capabilities),
        unlisted_gpus=tuple(target.unlisted_gpus),
        installations=tuple(Installation(**one) for one in data.get("installations") or ()),
    )
