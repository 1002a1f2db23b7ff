"""Small bundles written directly, and short ways to ask the verifier about them."""

import hashlib
import subprocess
from pathlib import Path

import trtbuild
from support.needs import need
from support.plans import container_plan
from trtbuild.board.formats import manifest


def write(data, name="some.engine"):
    Path(name).write_bytes(data)
    return Path(name)


def make_bundle(folder="bundle", plan=None, *, files=None, engine=None, environment=None, **changes):
    """By default a bundle that passes strictly on drive-agx-orin. The keywords change its manifest."""
    folder = Path(folder)
    contents = {manifest.ENGINE: plan or container_plan(), **(files or {})}
    for name, data in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    found = trtbuild.inspect(folder / manifest.ENGINE)
    content = {
        "format": 1,
        "name": "model",
        "created": "2026-01-02T03:04:05Z",
        "tool": {"name": "build-engine", "version": trtbuild.__version__},
        "target": {"name": "drive-agx-orin", "arch": "aarch64"},
        "untrained": False,
        "engine": {
            "file": manifest.ENGINE,
            "flavor": found.flavor,
            "version": found.version,
            "compute_capabilities": list(found.compute_capabilities),
            "precision": "fp16",
            "version_compatible": False,
            "hardware_compatibility": None,
            "tensors": [{"name": "x", "mode": "input", "dtype": "float32", "shape": [-1, 3]}],
            "profiles": [{"name": "one", "index": 0, "shapes": {"x": {"min": [1, 3], "opt": [1, 3], "max": [1, 3]}}}],
            **(engine or {}),
        },
        "files": {name: {"size": len(data), "sha256": sha256(data)} for name, data in contents.items()},
        "recipe": {"schema": 1, "name": "model"},
        "inputs": {"model": {"origin": "model.onnx", "size": 4, "sha256": sha256(b"onnx")}},
        "environment": {"cuda": "11.4", "os": "linux", "arch": "aarch64", "gpu": None, **(environment or {})},
        "plugins": [],
        "checks": [{"id": name, "status": "pass"} for name in ("parity", "gpu-run", "gpu-parity")],
        **changes,
    }
    (folder / manifest.MANIFEST).write_bytes(manifest.encode(content))
    return folder


def reseal(folder, change):
    """Edits a manifest as someone would who knows how to renew its digest."""
    content = manifest.read(str(folder))
    change(content)
    (folder / manifest.MANIFEST).write_bytes(manifest.encode(content))


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def compile_library(path, source="int answer(void) { return 42; }", *flags):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    command = [need("gcc", "compilers"), "-shared", "-fPIC", *flags, "-xc", "-", "-o", path]
    subprocess.run(command, input=source.encode(), check=True)
    return Path(path)


def check(result, name):
    (found,) = [one for one in result.checks if one.id == name]
    return found


def obstacles(result):
    return {one.id: one.status for one in result.obstacles}
