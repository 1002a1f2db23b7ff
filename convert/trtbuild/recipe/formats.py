"""Tells what kind of model a path holds, from its first bytes and its name. Runs none of it."""

from __future__ import annotations  # the frameworks' interpreter may be older than ours

import re
import zipfile
from pathlib import Path

from ..board.base.errors import UsageError

RETIRED = {
    "uff": "use the frozen .pb or the SavedModel that the UFF file was made from, with `kind: tensorflow`",
    "caffe": "convert the .prototxt and .caffemodel to ONNX, with caffe2onnx for one, and use `kind: onnx`",
}
# format: the source kind that takes it, and its name in messages
FORMATS = {
    "onnx": ("onnx", "an ONNX model"),
    "darknet": ("darknet", "a Darknet file"),
    "torchscript": ("pytorch", "a TorchScript model"),
    "pt2": ("pytorch", "a torch.export program"),
    "transformers": ("pytorch", "a Transformers folder"),
    "state-dict": ("pytorch", "a file of PyTorch weights"),
    "saved-model": ("tensorflow", "a SavedModel"),
    "frozen": ("tensorflow", "a frozen TensorFlow graph"),
    "keras": ("tensorflow", "a Keras model"),
    "h5": ("tensorflow", "a Keras HDF5 model"),
    "tflite": ("tensorflow", "a TensorFlow Lite model"),
    "ultralytics-pt": ("ultralytics", "an Ultralytics checkpoint"),
    "ultralytics-yaml": ("ultralytics", "an Ultralytics model YAML"),
}
_RETIRED_SUFFIXES = {".uff": "uff", ".caffemodel": "caffe", ".prototxt": "caffe"}
_SUFFIXES = {
    ".onnx": "onnx",
    ".cfg": "darknet",
    ".weights": "darknet",
    ".pb": "frozen",
    ".safetensors": "state-dict",
    ".yaml": "ultralytics-yaml",
    ".yml": "ultralytics-yaml",
}
_PICKLE_LIMIT = 1 << 24


def identify(path: Path) -> str | None:
    """A key of FORMATS, or None. A file that is known to be of no use raises, with the way forward."""
    if path.is_dir():
        marks = {"saved_model.pb": "saved-model", "saved_model.pbtxt": "saved-model", "config.json": "transformers"}
        return next((found for name, found in marks.items() if (path / name).is_file()), None)
    if not path.is_file():
        raise UsageError(f"{path} is not a file" if path.exists() else f"{path} does not exist", fix="check the path")
    if retired := _RETIRED_SUFFIXES.get(path.suffix.lower()):
        raise UsageError(f"{path} is a {retired} model, which TensorRT no longer reads", fix=RETIRED[retired])
    with path.open("rb") as file:
        start = file.read(64)
    if not start:
        raise UsageError(f"{path} is empty", fix="copy or save it again")
    if start.startswith(b"version https://git-lfs"):
        raise UsageError(f"{path} is a Git LFS pointer, not the model", fix="run `git lfs pull`")
    if start.startswith(b"PK\3\4"):
        return _identify_archive(path)
    if start.startswith(b"\x89HDF"):
        return "h5"
    if start[4:8] == b"TFL3":
        return "tflite"
    if is_safetensors(start) or re.match(rb"\x80[\2-\5]", start):
        return "state-dict"
    if re.match(rb"\x08[\3-\x20][\x12\x1a\x22\x28\x32\x3a]", start):  # ONNX starts with its IR version
        return "onnx"
    return "saved-model" if path.name == "saved_model.pb" else _SUFFIXES.get(path.suffix.lower())


def is_safetensors(start: bytes) -> bool:
    return start[4:10] == b'\0\0\0\0{"'


def require(path: Path, kind: str) -> str:
    """The format of `path`, which must be one that a source of this kind takes as its `model`."""
    found = identify(path)
    if found == "state-dict":
        raise UsageError(
            f"{path} holds weights or pickled objects, not a network that can be exported",
            fix="name it in `weights`, and in `model` what makes the network: FILE.py:FUNCTION, torchvision://NAME, "
            "timm://NAME or an Ultralytics model YAML",
        )
    if found is None:
        takes = ", ".join(name for key, (taker, name) in FORMATS.items() if taker == kind and key != "state-dict")
        raise UsageError(f"{path} is not a model that `kind: {kind}` takes", [("takes", takes)], "check `source.model`")
    if FORMATS[found][0] != kind:
        raise UsageError(f"{path} is {FORMATS[found][1]}", fix=f"write `kind: {FORMATS[found][0]}`, not {kind}")
    return found


def _identify_archive(path: Path) -> str | None:
    try:
        with zipfile.ZipFile(path) as archive:
            names = {name.split("/", 1)[-1]: name for name in archive.namelist()}
            if "config.json" in names:
                return "keras"
            if names.keys() & {"archive_format", "serialized_exported_program.json"}:
                return "pt2"
            if "constants.pkl" in names:
                return "torchscript"
            if "data.pkl" not in names:
                return None
            with archive.open(names["data.pkl"]) as pickled:
                start = pickled.read(_PICKLE_LIMIT)
    except (zipfile.BadZipFile, NotImplementedError, EOFError) as error:
        raise UsageError(f"{path} is cut short or damaged", [("cause", str(error))], "copy or save it again") from error
    if b"ultralytics.nn." in start:
        return "ultralytics-pt"
    if b"models.yolo" in start:
        raise UsageError(
            f"{path} is a checkpoint of classic YOLOv5 or YOLOv7, which only its own repository can load",
            fix=f"in that repository, run `python export.py --weights {path.name} --include onnx` (YOLOv7: `--grid` in "
            "place of `--include onnx`); then use the ONNX file, with `kind: onnx` and `head: yolov5`",
        )
    return "state-dict"
