"""Darknet's [yolo] and [region] layers: a grid of boxes for each anchor. The cfg says how to read them."""

from ....board.base.json_types import Json
from ....board.tasks.boxes.layouts import Layout, yolo_level
from ...raw import Misfit, RawModel
from ..stated import head_of


def fit(raw: RawModel) -> Json | None:
    if not (layers := raw.options.get("levels")) or not raw.size:
        return None
    outputs = [output for layer in layers if (output := raw.named(layer["name"])) and output.shape[1:]]
    if [output.shape[0] for output in outputs] != [len(each["anchors"]) * (5 + each["classes"]) for each in layers]:
        raise Misfit("decodes the model's own outputs and fixes their names; remove `outputs` and `layout`")
    levels = tuple(yolo_level(index, outputs[index].shape, raw.size, layer) for index, layer in enumerate(layers))
    return head_of(Layout(levels, each_class=True), outputs, None, levels=layers)  # the plugin takes the layers


def resembles(_raw: RawModel) -> bool:
    return False  # no shape tells the anchors


def pictures(_head: Json) -> Json:
    return {}
