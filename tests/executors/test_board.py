"""Builds through a real sshd. TensorRT-RTX is real; standard TensorRT, which needs a GPU, is a stand-in."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from onnx import helper

from support.boards import board_python, board_without_bindings, calls, failing_link, free_port, plan_of, wait_until
from support.small_models import TWO_PROFILES, save_model, statuses, write_recipe
from trtbuild.board.formats import manifest

BUNDLE = "artifacts/small/rtx"
HANG = "open(os.path.dirname(sys.argv[0]) + '/pid', 'w').write(str(os.getpid())); time.sleep(300)"


def large_recipe():
    weights = np.random.default_rng(0).random((1024, 1024))
    save_model([helper.make_node("MatMul", ["x", "w"], ["y"], "product")], [1024], [1024], w=weights)
    return write_recipe(checks=False)


def left_on_board():
    return [path.name for path in Path("board/cache/work").iterdir()]


def test_it_builds_on_the_board_and_sends_each_file_once(cli, hosts):
    hosts()
    first = cli(write_recipe(profiles=TWO_PROFILES), "--verbose")
    assert "sending build-engine.pyz" in first.stderr and "sending model/" in first.stderr
    assert "building the engine" in first.stderr
    cli("verify", BUNDLE, "--target", "rtx")
    assert len(manifest.read(BUNDLE)["engine"]["profiles"]) == 2
    assert "building the engine" not in cli("recipe.yaml", "--verbose").stderr

    second = cli(write_recipe(profiles={"one": {"batch": 2}}), "--verbose")
    assert "building the engine" in second.stderr and "sending" not in second.stderr
    for received in Path("board/cache/received").iterdir():
        received.write_bytes(received.read_bytes()[:-1] + b"?")
    third = cli(write_recipe(profiles={"one": {"batch": 3}}), "--verbose")
    assert "sending build-engine.pyz" in third.stderr and "sending model/" in third.stderr
    assert not left_on_board()


@pytest.mark.parametrize("direction", ["up", "down"])
def test_a_link_that_breaks_mid_copy_is_an_error_and_the_retry_works(cli, hosts, sshd, direction):
    recipe = large_recipe()
    with failing_link(sshd[1], **{direction: 2_000_000}) as port:
        hosts(port=port)
        result = cli(recipe, "--verbose", code=3)
    assert "the connection to board was lost" in result.stderr
    assert ("building the engine" in result.stderr) == (direction == "down")
    assert not Path(BUNDLE).exists()
    hosts()
    assert ("sending model/" in cli(recipe, "--verbose").stderr) == (direction == "up")
    cli("verify", BUNDLE, "--target", "rtx")
    wait_until(lambda: not left_on_board())


@pytest.mark.parametrize("limit", [100, 2000])
def test_a_file_that_the_board_cannot_write_is_an_error_and_the_retry_works(cli, hosts, limit):
    """The first limit stops the zipapp, the second the model."""
    Path("limited").write_text(f'#!/bin/bash\nulimit -f {limit}\nexec {sys.executable} "$@"\n')
    Path("limited").chmod(0o755)
    hosts(python=os.path.abspath("limited"))
    result = cli(large_recipe(), code=1)
    assert "on board: " in result.stderr and "board/cache" in result.stderr and "File too large" in result.stderr
    hosts()
    cli("recipe.yaml")
    assert all(path.name == manifest.sha256_file(str(path)) for path in Path("board/cache/received").iterdir())


def test_a_disk_that_is_too_full_is_noticed_before_the_copy(hosts):
    from trtbuild import Error
    from trtbuild.executors.board import Board
    from trtbuild.executors.hosts import read_hosts
    from trtbuild.store.digests import FileRef

    hosts()
    with Board(read_hosts(None).require("rtx"), print) as board, pytest.raises(Error, match="No space left") as caught:
        board.call("check", {"model.engine": FileRef(Path("unread"), "0" * 64, 1 << 60)}, strict=False)
    assert "BUILD_ENGINE_CACHE" in caught.value.fix


@pytest.mark.parametrize("release", ["3.6", "3.8"])
def test_a_board_with_an_old_python_and_no_bindings_builds_with_trtexec(cli, hosts, release):
    hosts("orin", python=board_python(release), env={**board_without_bindings(), "LC_ALL": "C"})
    result = cli(write_recipe(targets=["orin.json"], name="größe"), "--verbose")
    assert "[I] working" in result.stderr and "were not checked on the GPU" in result.stderr
    content = manifest.read("artifacts/größe/orin")
    assert (content["engine"]["builder"], content["target"]["tensorrt"]) == ("trtexec", "8.5.2.2")
    assert content["environment"]["python"].startswith(release)
    assert statuses(content["checks"]) == {"gpu-load": "pass", "gpu-run": "skipped"}
    assert "needs NumPy" in cli("check", "artifacts/größe/orin", code=3).stderr


@pytest.mark.parametrize("wrong", [{"tensorrt": "8.6.13"}, {"compute_capabilities": "7.2"}])
def test_a_board_that_is_not_the_target_is_refused_and_the_others_finish(cli, hosts, wrong):
    hosts("orin", env=board_without_bindings())
    result = cli(write_recipe(targets=[{"target": "orin.json", "without_board": "kit", **wrong}, "rtx"]), code=3)
    assert "on board: this machine is not orin" in result.stderr and next(iter(wrong.values())) in result.stderr
    assert not calls() and sorted(os.listdir("artifacts/small")) == ["rtx", "rtx.samples.npz"]


@pytest.mark.parametrize("plan", [plan_of("8.5.2.2")[:-9], plan_of("8.5.3.1"), plan_of("8.5.2.2", "7.2")], ids=len)
def test_the_host_verifies_what_comes_back(cli, hosts, plan):
    hosts("orin", env=board_without_bindings(plan=plan))
    result = cli(write_recipe(targets=["orin.json"], checks=False), code=1)
    assert "error: artifacts/small/orin" in result.stderr and not Path("artifacts/small/orin").exists()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_the_remote_job_ends_with_the_command(hosts, how):
    hosts("orin", env=board_without_bindings(action=HANG))
    command = [sys.executable, "-m", "trtbuild", write_recipe(targets=["orin.json"], checks=False)]
    interruptible = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), "start_new_session": True}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **interruptible) as process:
        wait_until(lambda: Path("machine/pid").exists() and Path("machine/pid").read_text())
        remote = psutil.Process(int(Path("machine/pid").read_text()))
        os.killpg(process.pid, how)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == (130 if how == signal.SIGINT else -how)
    wait_until(lambda: not remote.is_running() and not left_on_board(), 20)


def test_builds_on_one_gpu_take_turns(hosts):
    action = "home = os.path.dirname(sys.argv[0])\nwhile not os.path.exists(home + '/go'): time.sleep(0.02)"
    hosts("orin", env=board_without_bindings(action=action))

    def start(name):
        recipe = write_recipe(f"{name}.yaml", name=name, targets=["orin.json"], checks=False)
        with open(f"{name}.log", "w") as log:
            return subprocess.Popen(
                [sys.executable, "-m", "trtbuild", recipe, "--verbose", "--cache", name], stderr=log
            )

    processes = [start("first")]
    try:
        wait_until(calls)
        processes.append(start("second"))
        wait_until(lambda: "waiting for another job on this GPU" in Path("second.log").read_text())
        assert len(calls()) == 1
    finally:
        Path("machine/go").touch()
        assert [process.wait() for process in processes] == [0, 0]


def test_no_text_is_run_by_a_shell_and_login_chatter_is_harmless(cli, hosts, tmp_path):
    awkward = f'a b; touch {tmp_path}/ran $(touch {tmp_path}/ran) `id` "*"'
    Path("my python").write_text(
        f'#!/bin/sh\nprintf "Welcome!"\nprintf %s "$NOTE" >{tmp_path}/note\nexec {sys.executable} "$@"\n'
    )
    Path("my python").chmod(0o755)
    hosts("orin", python=os.path.abspath("my python"), env={**board_without_bindings(), "NOTE": awkward + "'"})
    write_recipe()
    name = awkward.replace("/", "_") + ".onnx"
    os.rename("model.onnx", name)
    cli(write_recipe(targets=["orin.json"], source={"kind": "onnx", "model": name}, checks=False))
    assert Path("note").read_text() == awkward + "'" and calls()[0][0].endswith(name)
    assert not Path("ran").exists()


def test_what_goes_wrong_before_the_job_is_named(cli, hosts):
    recipe = write_recipe()
    hosts(port=free_port())
    assert "Connection refused" in cli(recipe, code=3).stderr
    hosts(known_hosts=os.devnull)
    assert "Host key verification failed" in cli(recipe, code=3).stderr
    hosts(python="no-such-python")
    assert "no-such-python does not start on board" in cli(recipe, code=3).stderr


def test_offline_opens_no_connection(cli, hosts):
    hosts("drive-agx-orin")
    result = cli(write_recipe(targets=["drive-agx-orin"]), "--offline", "--json", code=3)
    assert "do without --offline" in json.loads(result.stdout)["targets"][0]["error"]["fix"]
    assert not Path("board/cache").exists()
