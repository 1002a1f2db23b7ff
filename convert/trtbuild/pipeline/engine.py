"""The engine and publish stages, once per target."""

import dataclasses
import time
from pathlib import Path

from ..board import __version__, manifest
from ..board.child import run_job
from ..board.errors import Error, UnavailableError
from ..board.plan import inspect
from ..board.publish import publish
from ..board.results import Result, skipped
from ..board.targets import Target, resolve, with_installed_version
from ..board.verify import verify
from .cache import Entry, Json
from .context import Context
from .digests import code_digest, versions
from .model import Model
from .plan import Plan


@dataclasses.dataclass(frozen=True)
class Prepared:
    """A model that has passed its CPU checks."""

    plan: Plan
    model: Model
    decisions: Json
    checks: list[Result]


def require_builder(target: Target) -> None:
    if target.builder != "rtx":
        raise UnavailableError(
            f"an engine for {target.name} has to be built on that machine, with its own TensorRT",
            fix="`build-engine onnx RECIPE -o model.onnx` gives the checked model to build there with trtexec",
        )


def build_engine(context: Context, prepared: Prepared, target: Target) -> Entry:
    gpus = [gpu for gpu in target.compute_capabilities if gpu not in target.unlisted_gpus]
    everywhere = len(gpus) < len(target.compute_capabilities) or tuple(gpus) == resolve("rtx").compute_capabilities
    request = {"gpus": [] if everywhere else gpus, "profiles": prepared.plan.profiles, "tensorrt": target.tensorrt}

    def make(folder: Path) -> Json:
        paths = {"onnx": str(prepared.model.path), "engine": str(folder / manifest.ENGINE)}
        built = run_job("trtbuild.board.builder:build_job", request | paths, "the TensorRT build", context.progress)
        prepared.model.require_unchanged()
        return {**built, "created": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())}

    inputs = {
        "model": prepared.model.digest,
        "profiles": request["profiles"],
        "target": [request["gpus"], request["tensorrt"]],
        "tensorrt": with_installed_version(resolve("rtx")).tensorrt,
        "build-engine": code_digest("board/builder.py", "board/trt.py"),
    }
    return context.cache.stage("engine", inputs, make, f"engine {target.name}")


def publish_bundle(context: Context, prepared: Prepared, target: Target, engine: Entry) -> Path:
    folder = context.options.out.expanduser() / context.recipe.name / target.name
    key = context.options.signing_key

    def check(bundle: str) -> None:
        verification = verify(bundle, target, allow_untrained=True)
        if error := verification._replace(path=str(folder)).error():
            raise error

    def sign(bundle: str) -> None:
        from ..bundle import signing

        assert key
        signing.sign(Path(bundle), key)

    with context.journal.step(f"publish {target.name}") as step:
        files = {name: str(file.path) for name, file in engine.files.items()}
        try:
            changed = publish(
                str(folder), _manifest(context, prepared, target, engine), files, check, sign if key else None
            )
        except Error:
            if any(manifest.sha256_file(str(file.path)) != file.sha256 for file in engine.files.values()):
                engine.discard()  # damaged in the cache with no trace in its timestamps: the next run rebuilds it
            raise
        step.outcome, step.reason = ("done" if changed else "reused"), "verified"
    return folder


def _manifest(context: Context, prepared: Prepared, target: Target, engine: Entry) -> Json:
    plan, header = prepared.plan, inspect(str(engine.folder / manifest.ENGINE))
    return {
        "format": manifest.FORMAT,
        "name": context.recipe.name,
        "created": engine.result["created"],
        "tool": {"name": "build-engine", "version": __version__},
        "target": target.to_json(),
        "untrained": plan.export.untrained,
        "engine": {
            "file": manifest.ENGINE,
            "flavor": target.flavor,
            "version": engine.result["environment"]["tensorrt"],
            "compute_capabilities": list(header.compute_capabilities or ()),
            "precision": context.recipe.precision,
            "builder": target.builder,
            "version_compatible": False,
            "hardware_compatibility": None,
            "tensors": engine.result["tensors"],
            "profiles": plan.profiles,
            "log": engine.result["log"],
        },
        "files": {name: {"size": file.size, "sha256": file.sha256} for name, file in engine.files.items()},
        "recipe": context.recipe.model_dump(mode="json", by_alias=True),
        "inputs": plan.export.inputs,
        "model": {
            "labels": plan.export.labels,
            "image": plan.samples.image,
            "detect": plan.detect,
            **prepared.decisions,
        },
        "environment": {**engine.result["environment"], "packages": versions("numpy", "onnx", "onnxruntime")},
        "plugins": [],
        "checks": [*prepared.checks, skipped("gpu-run", "the engine was not run on a GPU")],
    }
