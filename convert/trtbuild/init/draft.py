"""From what was typed on the command line to a recipe's name and `source`."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..board.base.errors import UsageError
from ..board.base.text import read_text
from ..recipe import formats
from ..recipe.fields import File
from ..recipe.sources import FACTORY, NAMED
from ..recipe.topics import IN_ORDER, Topics
from ..store.fetch import Fetcher


@dataclass(frozen=True)
class Wishes:
    model: str
    weights: str | None = None
    inputs: tuple[str, ...] = ()  # NAME=SIZE,SIZE[:DTYPE]
    python: str | None = None
    samples: str | None = None
    topics: Topics = field(default_factory=Topics)


@dataclass(frozen=True)
class Draft:
    name: str
    source: dict[str, Any]
    shapes: dict[str, list[int | str]]  # from --input
    samples: str | dict[str, Any] | None = None  # as the recipe names them


def recipe_name(model: str) -> str:
    if named := NAMED.fullmatch(model):
        stem = named["name"].split("/")[-1]
    elif factory := FACTORY.fullmatch(model):
        stem = Path(factory["module"].removesuffix(".py")).name
        stem += "" if factory["function"] == "build" else f"-{factory['function']}"  # a file may make several
    elif model.startswith("hf://") and model.count("/") > 3:
        repository, *inside = model.split("/")[3:]
        parts = [repository.split("@")[0], *inside[:-1], Path(inside[-1]).stem]
        stem = "-".join(part for part in parts if part not in ("onnx", "model"))
    else:
        path = Path(os.path.abspath(os.path.expanduser(model)))
        path = path.parent if path.name == "saved_model.pb" else path
        stem = path.name if path.is_dir() else path.stem
    return re.sub(r"[^\w.+-]+", "-", stem).strip(".+-")[:100] or "model"


def default_output(model: str) -> Path:
    path = Path(f"{recipe_name(model)}.yaml")
    is_the_model = os.path.realpath(path) == os.path.realpath(os.path.expanduser(model))
    return path.with_suffix(".recipe.yaml") if is_the_model else path


def draft(wishes: Wishes, folder: Path, fetcher: Fetcher) -> Draft:
    source = _model(wishes.model, folder, fetcher)
    kind = source["kind"]
    inputs = dict(map(_input, wishes.inputs))
    for option, given, kinds in (
        ("--weights", wishes.weights, ("darknet", "pytorch", "ultralytics")),
        ("--input", inputs, ("onnx", "pytorch", "tensorflow")),
        ("--python", wishes.python, ("pytorch", "tensorflow", "ultralytics")),
    ):
        if given and kind not in kinds:
            raise UsageError(f"{option} does not apply to a model of the kind {kind}", fix="leave it out")
    if wishes.weights:
        source["weights"] = _place(wishes.weights, folder)
    if inputs and kind != "onnx":
        source["inputs"] = {name: each if "dtype" in each else each["shape"] for name, each in inputs.items()}
    if wishes.python:
        python = os.path.expanduser(wishes.python)
        is_relative = os.sep in python and not os.path.isabs(python)
        source["python"] = os.path.join(".", _place(python, folder)) if is_relative else wishes.python
    shapes = {name: each["shape"] for name, each in inputs.items()}
    return Draft(recipe_name(wishes.model), source, shapes, _samples(wishes, folder))


def _samples(wishes: Wishes, folder: Path) -> str | dict[str, Any] | None:
    topics = wishes.topics
    if topics == Topics():
        return wishes.samples and _place(wishes.samples, folder)
    if not wishes.samples:
        raise UsageError("--topic and --tolerance-ms are about a bag, and none is given", fix="add --samples BAG")
    named = {name: each if each[1:] else each[0] for name, each in topics.by_input.items()}
    keys = {"topics": named.get(IN_ORDER, named), "tolerance_ms": topics.tolerance_ms}
    return {"bag": _place(wishes.samples, folder), **{key: x for key, x in keys.items() if x not in (None, {})}}


def _model(model: str, folder: Path, fetcher: Fetcher) -> dict[str, Any]:
    if NAMED.fullmatch(model):
        return {"kind": "pytorch", "model": model}
    if (factory := FACTORY.fullmatch(model)) and not os.path.exists(model):
        return _factory(factory["module"], factory["function"], folder)
    if re.fullmatch(r"hf://[\w.-]+/[\w.-]+(@[^/]+)?/.+", model):
        path = fetcher.fetch(File(url=model)).path
    elif "://" in model:
        raise UsageError(f"`init` cannot read {model}", fix="download it, or name it as hf://OWNER/NAME/FILE")
    else:
        path = Path(model).expanduser()
    found = formats.identify(path)
    if found is None:
        known = ", ".join(name for key, (_, name) in formats.FORMATS.items() if key != "state-dict")
        fix = f"name its function too: {model}:FUNCTION" if path.suffix == ".py" else "name one of those"
        raise UsageError(f"{model} is no model that build-engine knows", [("knows", known)], fix)
    if found == "state-dict":
        raise UsageError(
            f"{model} holds weights or pickled objects, not a network that can be exported",
            fix=f"build-engine init NETWORK --weights {model}, where NETWORK is FILE.py:FUNCTION, torchvision://NAME, "
            "timm://NAME or an Ultralytics model YAML",
        )
    if found == "darknet":
        stem = os.path.splitext(model)[0]
        return {"kind": "darknet", "cfg": _place(f"{stem}.cfg", folder), "weights": _place(f"{stem}.weights", folder)}
    return {"kind": formats.FORMATS[found][0], "model": _place(model, folder)}


def _factory(module: str, function: str, folder: Path) -> dict[str, Any]:
    if not module.endswith(".py"):
        return {"kind": "pytorch", "model": f"{module}:{function}"}
    code = read_text(os.path.expanduser(module), "a Python file")
    imports = set(re.findall(r"(?m)^\s*(?:import|from)\s+(\w+)", code))
    is_keras = "torch" not in imports and imports & {"keras", "tf_keras", "tensorflow"}
    return {"kind": "tensorflow" if is_keras else "pytorch", "model": f"{_place(module, folder)}:{function}"}


def _place(text: str, folder: Path) -> str:
    """As a recipe in `folder` names it. The file's own name is kept, though it be a link."""
    if "://" in text:
        return text
    path = Path(text).expanduser()
    return os.path.relpath(path.parent.resolve() / path.name, folder.resolve())


def _input(text: str) -> tuple[str, dict[str, Any]]:
    parts = re.fullmatch(r"([^=]+)=\[?([\w=, ]+)\]?(?::(\w+))?", text)
    if not parts:
        raise UsageError(f"--input {text} is not NAME=SHAPE", fix="write it like images=N,3,224,224 or ids=N,128:int64")
    sizes = [size.strip() for size in parts[2].split(",")]
    shape = [int(size) if size.isdecimal() else size for size in sizes]
    return parts[1], {"shape": shape, **({"dtype": parts[3]} if parts[3] else {})}
