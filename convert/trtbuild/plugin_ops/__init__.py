"""The operators of our plugin library as ONNX nodes, and their NumPy references for checks on the CPU."""

from .camera import add_camera
from .crop_and_resize import add_crop_and_resize
from .library import library_sources, needed_creators
from .proposal import add_proposal
from .session import ReferenceSession
from .yolo_detect import add_yolo_detect

__all__ = [
    "ReferenceSession",
    "add_camera",
    "add_crop_and_resize",
    "add_proposal",
    "add_yolo_detect",
    "library_sources",
    "needed_creators",
]
