"""What a first recipe learns from a bag: the camera's settings, and pictures to try heads on."""

import math
from pathlib import Path
from typing import NamedTuple

from ..board.base.json_types import Json
from ..board.base.media import files_below
from ..board.base.picture_inputs import picture_inputs
from ..pictures.bit_depth import is_ambiguous
from ..pictures.frames import YUV
from ..recipe.flow import flow
from ..recipe.topics import Topics
from ..recordings import Sensors, read_frames
from ..recordings.bags import images
from ..recordings.bags.choice import choose_topics
from ..recordings.bags.files import bags_among, find_bag
from ..recordings.bags.storage import Message, first_message
from ..stages.network import Model
from ..tasks.base import Warn

_PICTURES = 16


class Learned(NamedTuple):
    pictures: list[Path]
    lines: list[str]  # of the recipe


def learn_from_bag(place: Path, model: Model, topics: Topics, folder: Path, warn: Warn) -> Learned:
    """From the first one in `place`, if it has any. Its pictures are saved in `folder`."""
    names = picture_inputs(model.inputs, model.outputs, {})
    shapes = {x["name"]: x["shape"] for x in model.inputs if x["name"] in names}
    bags = bags_among(files_below(place) if place.is_dir() else [place])
    if not (shapes and bags):
        return Learned([], [])
    sensors = Sensors({name: abs(math.prod(shape[1:-3])) for name, shape in shapes.items()}, topics=topics)
    bag = find_bag(bags[0][0])
    messages = [first_message(bag, topic) for topic in choose_topics(bag, sensors, warn)]
    pixels = [images.to_pixels(message, bag.path, None) for message in messages]
    cameras = [_camera(message, each) for message, each in zip(messages, pixels, strict=True)]
    if any(camera != cameras[0] for camera in cameras):
        line = "# No `camera`: the bag's cameras differ in format or size."
    else:
        settings = {**cameras[0], "inputs": names} if len(names) > 1 else cameras[0]
        line = _camera_line(settings, messages[0], all(-1 not in shape[1:] for shape in shapes.values()))
    if any(each.itemsize > 1 and is_ambiguous(int(each.max())) for each in pixels):
        return Learned(
            [], [line, "# The bag does not say how many of its 16 bits are used; state that in `image.bits`."]
        )
    pictures = []
    for frame in read_frames(bags[0], sensors, warn, _PICTURES):
        pictures.append(folder / f"{frame.number}.bmp")
        frame.pictures[0].save(pictures[-1])
    return Learned(pictures, [line])


def _camera(message: Message, pixels: images.Pixels) -> Json:
    """In RGB, where an engine cannot take the message's bytes."""
    height, width = pixels.shape[:2]
    kind = images.camera_format(message)
    camera = {"format": kind or "rgb", "width": width, "height": height}
    if kind and not images.is_packed(message):
        camera["pitch"] = message.step
    return camera


def _camera_line(settings: Json, message: Message, is_possible: bool) -> str:
    line = f"camera: {flow(settings)}"
    if not is_possible:
        return f"# {line} # as in the bag; it needs a model that takes pictures of a fixed size"
    if not images.camera_format(message):
        return f"{line} # the bag's frames, once your program has converted them to RGB of 8 bits"
    if settings["format"] in YUV:
        return f"{line} # as in the bag, which does not state `standard` and `range`; the defaults are cv_bridge's"
    return f"{line} # as in the bag"
