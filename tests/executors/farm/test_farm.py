"""A real scheduler and real workers on loopback, over TLS."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import trtbuild
from support.boards import board_without_bindings, free_port, hosts, sshd, wait_until  # noqa: F401
from support.graphs import manifest_of
from support.matrix import is_listening, recipes, reports, s3, s3_port, stages, start  # noqa: F401
from support.needs import need
from support.steering import write_project

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
# The first TensorRT build to start notes its worker, and waits there to be killed.
STALL = """
import os, sys, time
def hook(event, arguments):
    if event == "open" and str(arguments[0]).endswith(".engine") and "tensorrt_rtx" in sys.modules:
        try:
            os.symlink(str(os.getppid()), {marker!r})
        except FileExistsError:
            return
        time.sleep(600)
sys.addaudithook(hook)
"""


class Farm:
    def __init__(self, stack):
        self.stack, self.port, self.count = stack, free_port(), 0
        self.address = f"tls://127.0.0.1:{self.port}"
        self.scheduler = self.dask("scheduler", "--protocol", "tls", "--port", str(self.port))
        wait_until(lambda: is_listening(self.port))

    def dask(self, *arguments, env=()):
        self.count += 1
        (home := Path(f"farm{self.count}").absolute()).mkdir()
        env = {**os.environ, "BUILD_ENGINE_CACHE": f"{home}/cache", "TMPDIR": str(home), **dict(env)}
        with (home / "log").open("w") as log:
            command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
            process = subprocess.Popen(command, cwd=home, env=env, stdout=log, stderr=log)
        self.stack.callback(process.wait)
        self.stack.callback(process.kill)
        return process

    def workers(self, *kinds):
        """Each is a target and settings."""
        options = ["worker", self.address, "--nthreads", "1", "--no-nanny", "--resources"]
        started = [self.dask(*options, f"{target}=1", env=env) for target, env in kinds]
        for number in range(self.count - len(kinds) + 1, self.count + 1):
            wait_until(lambda: "Registered to" in Path(f"farm{number}/log").read_text())  # noqa: B023
        return started


@pytest.fixture
def new_farm(tmp_path, monkeypatch):
    need("openssl", "compilers")
    certificate = "openssl req -x509 -newkey ed25519 -nodes -days 365 -subj /CN=farm -keyout farm.key -out farm.pem"
    subprocess.run(certificate.split(), check=True, capture_output=True)
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION", "True")
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TLS__CA_FILE", str(tmp_path / "farm.pem"))
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        monkeypatch.setenv(f"DASK_DISTRIBUTED__COMM__TLS__{role}__CERT", str(tmp_path / "farm.pem"))
        monkeypatch.setenv(f"DASK_DISTRIBUTED__COMM__TLS__{role}__KEY", str(tmp_path / "farm.key"))
    with contextlib.ExitStack() as stack:
        yield lambda: Farm(stack)


def stalling():
    Path("stall").mkdir()
    Path("stall/sitecustomize.py").write_text(STALL.format(marker=os.path.abspath("stalled")))
    return {"PYTHONPATH": os.path.abspath("stall")}


def test_a_worker_killed_mid_build_loses_nothing_and_no_key_travels(cli, s3, new_farm):  # noqa: F811
    (files, url), farm = s3, new_farm()
    workers = farm.workers(*[("rtx", stalling())] * 2)
    cli("keygen", "release")
    (private,) = [path for path in Path().glob("release*") if b"PRIVATE" in path.read_bytes()]
    (public,) = set(Path().glob("release*")) - {private}
    arguments = (*recipes(3), "--scheduler", farm.address, "--cache", url, "--sign", private)
    with start(*arguments, "--json") as build:
        wait_until(lambda: Path("stalled").is_symlink() or build.poll() is not None)
        (victim,) = [worker for worker in workers if str(worker.pid) == os.readlink("stalled")]
        (child,) = psutil.Process(victim.pid).children()
        victim.kill()
        printed, log = build.communicate(timeout=120)
    assert build.returncode == 0 and "Traceback" not in log, log
    assert ["engine rtx" in stages(json.loads(line)) for line in printed.splitlines()] == [True] * 3
    assert all(trtbuild.verify(f"artifacts/n{n}/rtx", "rtx", key=public) for n in range(3))
    assert not child.is_running() or child.status() == psutil.STATUS_ZOMBIE
    secret = private.read_bytes().splitlines()[1]
    elsewhere = [path.read_bytes() for path in Path().glob("farm*/**/*") if path.is_file()]
    assert not any(secret in data for data in [*elsewhere, *map(files.cat, files.find(url))])
    shutil.rmtree("cache")
    assert [stages(report) for report in reports(cli, *arguments)] == [{}] * 3


def test_each_target_goes_to_a_worker_that_is_it_or_reaches_it(cli, new_farm, hosts, monkeypatch):  # noqa: F811
    hosts("orin", env=board_without_bindings())
    with_board = {"BUILD_ENGINE_HOSTS": os.environ["BUILD_ENGINE_HOSTS"]}
    monkeypatch.setenv("BUILD_ENGINE_HOSTS", os.devnull)
    farm = new_farm()
    farm.workers(("orin", with_board), ("orin", {}))
    recipes(1, "targets: [orin.json, rtx, {target: drive-agx-thor, without_board: kit}]")
    (report,) = reports(cli, "r0.yaml", "--scheduler", farm.address, code=3)
    orin, rtx, thor = report["targets"]
    assert trtbuild.verify(orin["bundle"], "orin.json", tensorrt="8.5.2.2")
    assert manifest_of("n0", "orin")["engine"]["builder"] == "trtexec"
    assert any("is not used for orin: this machine is not orin" in warning for warning in report["warnings"])
    assert '--resources "rtx=1"' in rtx["error"]["fix"] and thor["kit"]
    assert list(Path("cache/transit").iterdir()) == []


def test_a_users_task_goes_to_the_worker_and_comes_back_in_the_bundle(cli, new_farm):
    farm = new_farm()
    farm.workers(("rtx", {}))
    cli(write_project(), "--scheduler", farm.address)
    assert trtbuild.verify("artifacts/small/rtx", "rtx")
    assert Path("artifacts/small/rtx/task/units.py").read_text() == Path("task/units.py").read_text()


@pytest.mark.parametrize(("dying", "words"), [("worker", "has lost its workers for rtx"), ("scheduler", "failed")])
def test_a_farm_that_dies_is_an_error_and_not_a_wait(new_farm, dying, words):
    farm = new_farm()
    (worker,) = farm.workers(("rtx", stalling()))
    with start(*recipes(1), "--scheduler", farm.address) as build:
        wait_until(lambda: Path("stalled").is_symlink() or build.poll() is not None)
        (worker if dying == "worker" else farm.scheduler).kill()
        log = build.communicate(timeout=120)[1]
    assert build.returncode == 3 and f"the farm at {farm.address} {words}" in log and "Traceback" not in log, log
    assert not Path("artifacts").exists()


def test_a_wrong_address(cli):
    assert "unknown address scheme" in cli(*recipes(1), "--scheduler", "nonsense://127.0.0.1:1", code=3).stderr
