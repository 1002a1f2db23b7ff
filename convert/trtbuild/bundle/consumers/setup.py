"""What the consumers share: the files and advice that make up a setup, and the ways to refuse one."""

from dataclasses import dataclass, field
from importlib import resources

from ...board.base.errors import Error
from ...board.base.json_types import Json
from ...board.base.trt import RTX

MARK = "# Made by build-engine"
LABELS = "labels.txt"
LIBRARY = "libbundle.so"


@dataclass
class Setup:
    bundle: str  # the folder, in the package, that holds the bundle
    config: str  # the name of the main file
    files: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # what the user has to do
    warnings: list[str] = field(default_factory=list)  # where the consumer will differ from what was checked


def refusal(consumer: str, cause: str, fix: str) -> Error:
    return Error(f"{consumer} cannot run this engine", [("cause", cause)], fix)


def require_standard_plan(consumer: str, content: Json) -> None:
    if content["engine"]["flavor"] == RTX:
        cause = f"it is a TensorRT-RTX plan, and {consumer} loads only plans of standard TensorRT"
        raise refusal(consumer, cause, f"build it with --target for the machine that runs {consumer}")


def tensors(content: Json, mode: str) -> list[Json]:
    found = [tensor for tensor in content["engine"]["tensors"] if tensor["mode"] == mode]
    for tensor in found:
        if tensor["shape"] is None:
            fix = "give it a shape in the model, or build with TensorRT's Python API, which reports it"
            raise Error(f"the manifest has no shape for the tensor '{tensor['name']}'", fix=fix)
    return found


def header(content: Json) -> list[str]:
    engine = content["engine"]
    gpus = ", ".join(engine["compute_capabilities"])
    lines = [f"{MARK} for {content['name']}.", f"# Needs TensorRT {engine['version']} and compute capability {gpus}."]
    lines += ["# UNTRAINED WEIGHTS: this engine's answers mean nothing."] * content["untrained"]
    lines += ["# PREVIEW from a kit: the engine has yet to be built."] * ("preview" in content)
    return [" ".join(line.split()) for line in lines]


def label_file(consumer: str, labels: list[str], separators: str) -> str:
    """A label that a reader skips or splits would give every later class its neighbour's name."""
    for index, label in enumerate(labels):
        if not label or any(character in label for character in separators):
            cause = f"its label file cannot hold the label of class {index}, {label!r}"
            raise refusal(consumer, cause, "rename it in the recipe's `labels`")
    return "".join(f"{label}\n" for label in labels)


def quoted(text: str) -> str:
    """A string literal of both C++ and protobuf's text format."""
    plain = set(range(0x20, 0x7F)) - set(b'"\\?')
    return '"' + "".join(chr(b) if b in plain else f"\\{b:03o}" for b in text.encode(errors="surrogateescape")) + '"'


def add_sources(setup: Setup, content: Json, *names: str) -> None:
    """The C++ of `LIBRARY`: the files named, and a loader if the bundle has plugins."""
    if content["plugins"]:
        names += ("load_plugins.cpp",)
        paths = (quoted(f"{setup.bundle}/{plugin['file']}") for plugin in content["plugins"])
        setup.files["plugin_files.inc"] = "".join(f"{path},\n" for path in paths)
    if names:
        for name in ("Makefile", *names):
            setup.files[name] = resources.files(__package__ or "").joinpath("native").joinpath(name).read_text()
        setup.notes.append(f"run `make` in the package, on the target, to compile {LIBRARY}")
