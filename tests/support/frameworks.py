"""The interpreter that `make tools-frameworks` makes, and quick ways to take a source through it."""

import atexit
import functools
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import yaml

import trtbuild
from support.needs import need
from trtbuild.board.base import child, errors
from trtbuild.pipeline.matrix import build_matrix
from trtbuild.recipe.load import load_recipe
from trtbuild.sources.framework import run_original
from trtbuild.stages.context import Context, Options
from trtbuild.stages.export.step import export
from trtbuild.store.journal import Journal

HOME = Path(sys.prefix, "frameworks")
PYTHON = HOME / "bin" / "python"
RECIPES = Path(__file__).resolve().parents[2] / "recipes"
_IMPORTS = {
    "torch": ["torch", "torch._dynamo", "torchvision", "onnxscript", "onnxscript.function_libs.torch_lib.ops"],
    "tensorflow": ["tensorflow", "keras", "tf_keras", "tf2onnx"],
}
_real_run_job = child.run_job
_TMPDIR = tempfile.gettempdir()  # a server outlives the build that starts it, and that build's own temporary folder


@functools.cache
def _server(framework):
    script = Path(__file__).with_name("framework_server.py")
    command = [PYTHON, script, Path(trtbuild.__file__).parent, *_IMPORTS[framework]]
    process = subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        cwd="/",
        env={**os.environ, "TMPDIR": _TMPDIR},
    )
    atexit.register(process.communicate)
    return process


def forked(framework, job, request, what="the job"):
    """`child.run_job`, in a fresh copy of a process that has the framework imported."""
    server = _server(framework)
    with tempfile.NamedTemporaryFile("r") as events:
        order = {"job": job, "request": request, "what": what, "events": events.name, "environment": dict(os.environ)}
        print(json.dumps(order), file=server.stdin, flush=True)
        assert server.stdout.readline() == "0\n"
        outcome = json.loads(events.readlines()[-1])
    if "error" in outcome:
        raise errors.from_json(outcome["error"])
    return outcome["result"]


@pytest.fixture
def frameworks(monkeypatch):
    """Exports in this process go through `forked`. Gives the names of the jobs that were run."""
    need(PYTHON, "frameworks")
    monkeypatch.setenv("BUILD_ENGINE_FRAMEWORK_PYTHON", str(PYTHON))
    jobs = []

    def run_job(job, request, what, progress=None, python=""):
        if not job.startswith("trtbuild.sources.jobs.entry:"):
            return _real_run_job(job, request, what, progress, python)
        jobs.append(job.split(":")[1])
        return forked("tensorflow" if request["kind"] == "tensorflow" else "torch", job, request, what)

    monkeypatch.setattr(child, "run_job", run_job)
    return jobs


@functools.cache
def models(maker):
    """The folder that a function of framework_models.py fills, once for all tests."""
    need(PYTHON, "frameworks")
    folder = tempfile.mkdtemp(prefix="models-")
    atexit.register(shutil.rmtree, folder)
    forked("tensorflow" if maker == "tensorflow" else "torch", f"framework_models:{maker}", {"folder": folder})
    return Path(folder)


def run_with_torch(script):
    """As a user's script, in an interpreter that has PyTorch, and after its own packages those of this one."""
    ours = [str(Path(trtbuild.__file__).parent.parent), sysconfig.get_path("purelib")]
    Path("script.py").write_text(f"import sys\nsys.path += {ours!r}\n{script}")
    env = {**os.environ, "BUILD_ENGINE_PYTHON": child.tensorrt_python()}
    subprocess.run([need(PYTHON, "frameworks"), "script.py"], env=env, check=True)


def write_recipe(source, path="recipe.yaml", **more):
    plain = json.loads(json.dumps({"schema": 1, "name": "model", "source": source, **more}, default=str))
    Path(path).write_text(yaml.safe_dump(plain, sort_keys=False))
    return Path(path)


def open_recipe(path, **options):
    return Context(load_recipe(Path(path)), Options(**options), Journal())


def exported(source, **options):
    return export(open_recipe(write_recipe(source), **options))


def refusal(source, code=2, **options):
    with pytest.raises(errors.Error) as caught:
        exported(source, **options)
    assert caught.value.exit_code == code, str(caught.value)
    return str(caught.value)


def shapes(tensors):
    return {tensor["name"]: tensor["shape"] for tensor in tensors}


def run_onnx(path, feed):
    session = onnxruntime.InferenceSession(str(path), providers=["CPUExecutionProvider"])
    return dict(zip([output.name for output in session.get_outputs()], session.run(None, feed), strict=True))


def assert_gives(result, case, tolerance=1e-4):
    """Both the export and the original give what the model gave before it was saved. `case` is an .npz of both."""
    with np.load(case) as arrays:
        feed = {tensor["name"]: arrays[tensor["name"]] for tensor in result.model.inputs}
        expected = {name: arrays[name] for name in arrays if name not in feed}
    for found in (
        run_onnx(result.model.path, feed),
        run_original(result.request, result.model.inputs, result.model.outputs, [feed])[0],
    ):
        assert sorted(found) == sorted(expected)
        for name, values in expected.items():
            np.testing.assert_allclose(found[name], values, atol=tolerance * np.abs(values).max())


def built(recipe):
    """The manifest of the recipe's RTX engine."""
    (report,) = build_matrix([Path(recipe)], Options())
    if report.errors:
        raise report.errors[0]
    (outcome,) = report.targets
    assert trtbuild.verify(outcome.bundle, "rtx", allow_untrained=True)
    return json.loads(Path(outcome.bundle, "manifest.json").read_text())


def passed(manifest):
    return {check["id"] for check in manifest["checks"] if check["status"] == "pass"}
