"""Detectors of boxes in space on the host."""

from __future__ import annotations

import functools
import math
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from ...board.base.media import OBJECTS_DRAWN
from ...recipe.mistake import Mistake
from ..base import HostTask, Warn
from .options import SECTION, Detect3d

if TYPE_CHECKING:
    import onnx_graphsurgeon as gs
    from PIL import Image

    from ...board.base.json_types import Json
    from ...board.tasks.boxes3d.outputs import Scene
    from ...datasets.dataset import Dataset
    from ...metrics.measure import Measure
    from ...metrics.metric import Metric
    from ...pictures.drawing import Overlay
    from ...quantize.distortion import Distortion
    from ...recipe.schema import Recipe
    from ..raw import RawModel

_SURE = 0.5  # a score
_LONGEST = 30  # metres; no road user is longer
_ROTATED_ROUNDS = 10
_CIRCLE_ROUNDS = 16  # a small radius leaves longer chains down the slopes of one peak


class Boxes3d(HostTask["Scene"]):
    section = SECTION
    takes_cloud = True
    tests_sense = True
    drawing_suffix = OBJECTS_DRAWN
    scoring_settings = MappingProxyType({"score": 0.1})  # as both benchmarks' usual entries have it

    @classmethod
    def check_recipe(cls, recipe: Recipe, family: str) -> None:
        if not recipe.lidar:
            example = "lidar: {range: [0, -39.68, -3, 69.12, 39.68, 1], cell: [0.16, 0.16]}"
            raise Mistake(("head",), f"{family} needs the range and the cell size of its training, as in `{example}`")

    def decoding_settings(self, recipe: Recipe, stated: Json, warn: Warn) -> Json | None:
        """The engine decodes unless the recipe says that it should not."""
        from ...board.tasks.boxes3d.decoding import with_defaults

        if assumption := self._assumption(recipe.head.options if recipe.head else {}):
            warn(assumption)
        if self.is_switched_off(recipe):
            return None
        given = recipe.detect3d or Detect3d()
        settings = with_defaults(given.model_dump(), self.head)
        task_heads = len(self.head.get("head_classes") or [0])
        if given.radius and len(given.radius) not in (1, task_heads):
            raise Mistake((SECTION.key, "radius"), f"the model has {task_heads} task heads; give one, or one for each")
        return {
            **settings,
            "candidates": max(settings["candidates"], given.max_detections),
            "rounds": given.rounds or (_CIRCLE_ROUNDS if settings["radius"] else _ROTATED_ROUNDS),
        }

    def doubt_about_guess(self, raw: RawModel) -> str | None:
        return self._assumption(raw.options)

    def _assumption(self, options: Json) -> str | None:
        """No model's file says how it was trained."""
        if "anchor_boxes" in self.head and "anchor_boxes" not in options:
            return "the anchors are taken to be KITTI's; write the model's own in `head.anchor_boxes`"
        if "sizes" in self.head and not {"sizes", "yaw_from"} <= options.keys():
            taken = f"`sizes: {self.head['sizes']}, yaw_from: {self.head['yaw_from']}`"
            choices = "Autoware's models have wlh and y, and those of MMDetection3D 1.0 and OpenPCDet lwh and x"
            return f"the boxes are read with {taken}; write both in `head`: {choices}"
        return None

    def nonsense(self, outputs: Json, *, is_real: bool) -> str | None:
        """As where an export has taken the exponential of the sizes already."""
        scene = self.board.predict(outputs) if is_real else None
        sides = [max(box.size) for box in scene.boxes if box.score > _SURE] if scene else []
        if 2 * sum(side > _LONGEST for side in sides) > len(sides) > 2:
            return f"most confident boxes are over {_LONGEST} m long, so its sizes are not logarithms"
        return None

    def add_decoding(self, graph: gs.Graph, others: Collection[str], *, plugins: bool) -> None:
        from .graph import add_detection

        assert self.decoding
        add_detection(graph, self.model, self.decoding, others)

    def distortion(self, graph: gs.Graph) -> Distortion:
        from ...quantize.distortion import Distortion
        from .distortion import of_proposals

        return Distortion(graph, self.head["outputs"], of_results=functools.partial(of_proposals, model=self.model))

    def output_notes(self, pixels: str) -> dict[str, str]:
        from ...board.tasks.boxes3d.outputs import BOXES, FINAL_OUTPUTS, VELOCITIES

        notes = {
            BOXES: "x, y, z, length, width and height in metres, and the yaw; the first num_detections rows count",
            VELOCITIES: "Along x and y, in metres a second",
        }
        return dict.fromkeys(FINAL_OUTPUTS, "") | notes if self.decoding else {}

    def read_data(self, place: Path) -> Dataset:
        from .labels import read_data

        return read_data(place)

    def metric(self, data: Dataset) -> Metric:
        from .kitti_metric import KittiMap
        from .nuscenes_metric import NuScenesMap

        return (NuScenesMap if data.annotations else KittiMap)(data, self.board.model)

    def own_measures(self) -> Sequence[type[Measure]]:
        from .kitti_precision import R40
        from .nuscenes_metric import CentreDistanceAp

        return R40, CentreDistanceAp

    def from_record(self, record: Json) -> Scene:
        from .drawing import from_record

        return from_record(record)

    def canvas(self, inputs: Mapping[str, Any]) -> Image.Image:
        from .drawing import ViewFromAbove

        return ViewFromAbove(self.model["lidar"]).canvas(inputs)

    def overlay(self, prediction: Scene) -> Overlay:
        from .drawing import ViewFromAbove

        return ViewFromAbove(self.model["lidar"]).overlay(prediction, self.board.label)

    @property
    def describes_all(self) -> bool:
        return bool(self.decoding)

    def table(self, described: Json) -> list[tuple[str, ...]]:
        return [_row(found) for found in described["detections"]] or [("no detections", "")]

    def labels_seen(self, described: Json) -> set[str]:
        return {found["label"] for found in described["detections"]}

    def warnings(self, described: Json) -> list[str]:
        found = [f"reaches `{limit}`; raise it, or objects may be lost" for limit in described.get("limits_hit", [])]
        cloud = described.get("cloud")
        if cloud and not cloud["points"]:
            found.append("has no points")
        elif cloud and not cloud["in_range"]:
            found.append(f"has {cloud['points']:,} points, and none in `lidar.range`; they must be finite, in metres")
        return found


def _row(found: Json) -> tuple[str, ...]:
    place = "at {:6.1f} {:6.1f} {:5.1f}".format(*found["centre"])
    size = "{:.1f} x {:.1f} x {:.1f} m".format(*found["size"])
    yaw = f"yaw {math.degrees(math.remainder(found['yaw'], math.tau)):4.0f}°"
    speed = f"  {math.hypot(*found['velocity']):.1f} m/s" if "velocity" in found else ""
    return found["label"], f"{found['score']:.3f}", f"{place}  {size}  {yaw}{speed}"


TASK = Boxes3d
