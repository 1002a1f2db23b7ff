"""The CenterPoint head of the same network, with its own score and circle NMS."""

from dataclasses import replace

from trtbuild.board.tasks.boxes3d.decoding import defaults
from trtbuild.board.tasks.boxes3d.layouts import CENTRES

from . import pointpillars

TASK = replace(
    pointpillars.TASK,
    fitted={},
    held_out={"centerpoint": pointpillars.trained("centerpoint")},
    decoding={"detect3d": defaults({"layout": CENTRES, "head_classes": [3]})},
)
