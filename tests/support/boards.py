"""Boards for tests: a real sshd on loopback, a board's real Pythons, and stand-ins for NVIDIA's programs."""

import contextlib
import getpass
import json
import os
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from support import machine
from support.bundles import compile_library
from support.needs import need
from support.plans import archive_plan, container_plan, flatbuffer_plan
from trtbuild.board.targets.lookup import resolve, with_installed_version
from trtbuild.executors.zipapp import zipapp


def board_python(release):
    return need(Path(sys.prefix, "share", "board-pythons", release, "bin", "python"), "boards")


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture(scope="session")
def sshd(tmp_path_factory):
    """The folder of its keys, and its port."""
    program, keygen = need("/usr/sbin/sshd", "boards"), need("ssh-keygen", "boards")
    folder, port = tmp_path_factory.mktemp("sshd"), free_port()
    for name in ("host", "user"):
        subprocess.run([keygen, "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
    (folder / "known_hosts").write_text("board " + (folder / "host.pub").read_text())
    (folder / "config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\nPidFile none\n"
        f"StrictModes no\nUsePAM no\nPasswordAuthentication no\nPermitUserRC no\nSetEnv HOME={folder}\n"
    )
    if os.geteuid() == 0:  # an sshd that root starts insists on this folder
        os.makedirs("/run/sshd", exist_ok=True)
    with subprocess.Popen([program, "-D", "-f", folder / "config", "-E", folder / "log"]) as server:
        wait_until(lambda: (folder / "log").exists() and "listening" in (folder / "log").read_text(), 10)
        yield folder, port
        server.terminate()


@pytest.fixture
def hosts(sshd, tmp_path, monkeypatch):
    """`hosts(target, ...)` writes the hosts file. The board keeps its files in `board/` of the test's folder."""
    folder, sshd_port = sshd

    def write(target="rtx", port=sshd_port, known_hosts=folder / "known_hosts", env=(), **entry):
        Path("ssh_config").write_text(
            f"Host board\nHostName 127.0.0.1\nPort {port}\nUser {getpass.getuser()}\nIdentityFile {folder}/user\n"
            f"IdentitiesOnly yes\nIdentityAgent none\nHostKeyAlias board\nUserKnownHostsFile {known_hosts}\n"
            "GlobalKnownHostsFile none\nStrictHostKeyChecking yes\nBatchMode yes\n"
        )
        (tmp_path / "board").mkdir(exist_ok=True)
        places = {"BUILD_ENGINE_CACHE": f"{tmp_path}/board/cache", "TMPDIR": f"{tmp_path}/board"}
        host = {"ssh": "board", "ssh_config": "ssh_config", "python": sys.executable, "env": places | dict(env)}
        Path("hosts.yaml").write_text(
            json.dumps({"hosts": {target: {**host, "deploy": f"{tmp_path}/board/engines", **entry}}})
        )
        monkeypatch.setenv("BUILD_ENGINE_HOSTS", str(tmp_path / "hosts.yaml"))

    return write


@contextlib.contextmanager
def failing_link(port, *, up=float("inf"), down=float("inf")):
    """A port that relays one connection to `port`, and breaks it after so many bytes."""
    with socket.create_server(("127.0.0.1", 0)) as server:

        def pump(source, sink, left):
            with contextlib.suppress(OSError):
                while left > 0 and (data := source.recv(1 << 14)):
                    sink.sendall(data)
                    left -= len(data)
            for end in (source, sink):
                with contextlib.suppress(OSError):
                    end.shutdown(socket.SHUT_RDWR)

        def relay():
            with server.accept()[0] as near, socket.create_connection(("127.0.0.1", port)) as far:
                threading.Thread(target=pump, args=(far, near, down), daemon=True).start()
                pump(near, far, up)

        threading.Thread(target=relay, daemon=True).start()
        yield server.getsockname()[1]


_PROGRAM = """#!{python}
import json, os, shutil, sys, time
with open({folder!r} + "/calls", "a") as calls:
    calls.write(json.dumps(sys.argv[1:]) + "\\n")
given = dict((word + "=").split("=")[:2] for word in sys.argv[1:])
print("[01/02/2026-03:04:05] [I] working\\n[01/02/2026-03:04:05] [W] [TRT] a warning", flush=True)
{action}
for flag in {{"--saveEngine", "--out"}} & set(given):
    shutil.copy({folder!r} + "/plan", given[flag])
for flag in {{"--onnx", "--onnxFile"}} & set(given):
    shutil.copy(given[flag], {folder!r} + "/given.onnx")
if "--timingCacheFile" in given:
    open(given["--timingCacheFile"], "a").write("timings ")
"""


def plan_of(version, gpu="8.7"):
    release = [int(part) for part in version.split(".")]
    return (flatbuffer_plan if release < [6] else archive_plan if release < [8, 6] else container_plan)(version, gpu)


def board_without_bindings(version="8.5.2.2", action="", plan=None):
    """Settings for an Orin whose driver, TensorRT, trtexec and DriveWorks are stand-ins, and `orin.json` for it."""
    env = machine.orin(bindings=None)
    folder = Path(env["LD_LIBRARY_PATH"])
    for old in folder.glob("libnvinfer*"):
        old.unlink()
    machine.nvinfer(folder, version)
    (folder / "plan").write_bytes(plan or plan_of(version))
    for name in ("trtexec", "tensorRT_optimization"):
        (folder / name).write_text(_PROGRAM.format(python=sys.executable, folder=str(folder), action=action))
        (folder / name).chmod(0o755)
    Path("orin.json").write_text(json.dumps({"tensorrt": version.rpartition(".")[0], "compute_capabilities": "8.7"}))
    return {**env, "PATH": f"{folder}:/usr/bin:/bin", "TMPDIR": str(folder)}


_ANSWERING = """
import os, sys, types

class Engine:
    def __init__(self, request, progress):
        import onnxruntime
        from trtbuild.board.formats import manifest
        from trtbuild.board.verify import verify
        verify(request["bundle"])
        self.manifest = manifest.read(request["bundle"])
        self.session = onnxruntime.InferenceSession({model!r})
    def context(self, profile):
        return self
    @property
    def task(self):
        from trtbuild.board.tasks.registry import open_task
        return open_task(self.manifest["model"])
    def poison(self, byte):
        pass
    def infer(self, feed, copy=True):
        y = self.session.run(None, feed)[0]
        return {{"y": {answer}}}

jobs = sys.modules["trtbuild.board.runtime.jobs"] = types.ModuleType("jobs")
jobs.open_engine = Engine
"""


def rtx_board(load="return object()", version=None, model="model.onnx", answer="y"):
    """Settings for an RTX 3090. In the GPU checks, ONNX Runtime runs `model`, and the engine gives `answer` of `y`."""
    folder = compile_library(Path("rtx/libcuda.so.1").absolute(), machine._DRIVER.replace("8 : 7", "8 : 6")).parent
    version = version or with_installed_version(resolve("rtx")).tensorrt
    source = machine._BINDINGS.format(version=version, library="", load=load)
    (folder / "tensorrt_rtx.py").write_text(source.replace('"deserialized"', repr(str(folder / "loaded"))))
    (folder / "sitecustomize.py").write_text(_ANSWERING.format(model=os.path.abspath(model), answer=answer))
    return {"LD_LIBRARY_PATH": str(folder), "PYTHONPATH": str(folder), "PYTHONDONTWRITEBYTECODE": "1"}


def calls():
    """The arguments of each run of those programs."""
    path = Path("machine/calls")
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


@pytest.fixture
def pyz():
    """Runs the zipapp under a board's real Python."""

    def run(*arguments, code=0, env=(), release="3.6", app="build-engine.pyz"):
        command = [board_python(release), "-S", *([app] if app else []), *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, env={"LC_ALL": "C", "HOME": ".", **dict(env)})
        assert result.returncode == code and "Traceback" not in result.stderr, result.stdout + result.stderr
        return result

    Path("build-engine.pyz").write_bytes(zipapp())
    return run
