"""Deploys real TensorRT-RTX bundles through a real sshd. The board's GPU and TensorRT are stand-ins."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from support import machine
from support.boards import board_python, board_without_bindings, calls, failing_link, plan_of, rtx_board
from support.bundles import make_bundle, reseal
from support.small_models import convolutions, write_recipe
from trtbuild.board.formats import manifest

CURRENT = Path("board/engines/small/current")


def orin_bundle(number=0, **changes):
    shutil.rmtree("bundle", ignore_errors=True)
    files = {"padding": os.urandom(3_000_000 if number else 1)}
    return make_bundle(plan=plan_of("8.5.2.2"), name="small", files=files, environment={"arch": "x86_64"}, **changes)


def running():
    return manifest.read_with_digest(str(CURRENT))[1]


def digest(bundle):
    return manifest.read_with_digest(str(bundle))[1]


def test_build_deploy_and_roll_back(cli, hosts):
    hosts()
    for seed in (1, 2):
        convolutions(seed)
        cli(write_recipe(), "--out", f"v{seed}")
        shutil.copy("model.onnx", f"v{seed}.onnx")
    first, second = "v1/small/rtx", "v2/small/rtx"
    assert "none was found" in cli("deploy", first, code=3).stderr  # this machine as it really is has no GPU
    assert not CURRENT.exists()

    hosts(env=rtx_board(model="v1.onnx"))
    cli("deploy", first)
    assert "no earlier release" in cli("deploy", first, "--rollback", code=1).stderr
    hosts(env=rtx_board(model="v2.onnx"))
    state = json.loads(cli("deploy", second, "--json").stdout)
    assert (state["release"], state["manifest_sha256"], running()) == (2, digest(second), digest(second))
    assert Path("rtx/loaded").read_bytes() == Path(second, "model.engine").read_bytes()
    assert "already is release 2" in cli("deploy", second).stdout
    cli("verify", CURRENT, "--target", "rtx", "--strict")

    for board in ({"load": "return None"}, {"load": "os.abort()"}, {"version": "1.0.0.1"}):
        hosts(env=rtx_board(**board))
        cli("deploy", first, code=1)
        cli("deploy", second, "--rollback", code=1)
        assert running() == digest(second)
    hosts(env=rtx_board())
    cli("deploy", "small", "--target", "rtx", "--rollback")
    assert running() == digest(first)
    assert sorted(os.listdir(CURRENT.parent)) == ["current", "releases"]


def test_a_link_that_breaks_mid_copy_leaves_the_running_version(cli, hosts, sshd):
    settings = {"env": board_without_bindings(), "python": board_python("3.6")}
    hosts("drive-agx-orin", **settings)
    cli("deploy", orin_bundle())
    before = running()
    assert any(word.startswith("--loadEngine=") for word in calls()[0])
    with failing_link(sshd[1], up=1_000_000) as port:
        hosts("drive-agx-orin", port=port, **settings)
        assert "was lost" in cli("deploy", orin_bundle(1), code=3).stderr
    assert running() == before
    hosts("drive-agx-orin", **settings)
    cli("deploy", "bundle")
    assert running() == digest("bundle")


def test_what_does_not_verify_never_leaves_the_host(cli, hosts):
    hosts("drive-agx-orin", env=board_without_bindings())
    assert "UNTRAINED" in cli("deploy", orin_bundle(untrained=True), code=1).stderr
    cli("deploy", orin_bundle(checks=[]), "--strict", code=3)
    cli("keygen", "k")
    assert "not signed" in cli("deploy", orin_bundle(), "--key", "k.pub", code=1).stderr
    Path("bundle/padding").write_bytes(b"changed")
    cli("deploy", "bundle", code=1)
    reseal(orin_bundle(), lambda content: content.update(name="../elsewhere"))
    assert "hosts: {rtx" in cli("deploy", "bundle", "--target", "rtx", code=3).stderr
    assert "is not a bundle" in cli("deploy", sys.executable, code=2).stderr
    assert not Path("board/cache").exists()
    cli("deploy", "bundle", code=2)
    cli("deploy", orin_bundle(untrained=True), "--allow-untrained")


def test_going_back_skips_what_was_rolled_back_from_and_old_releases_go(monkeypatch):
    from trtbuild import Error
    from trtbuild.board.job import admission, deploy

    monkeypatch.setattr(deploy, "admit", lambda *arguments: admission.Admitted(True))
    home, digests = str(CURRENT.parent.absolute()), []

    def deploy_new():
        deploy.deploy(str(orin_bundle(created=str(len(digests)))), home, {}, print)
        digests.append(running())

    for _ in range(6):
        deploy_new()
    assert sorted(os.listdir(f"{home}/releases")) == ["0003", "0004", "0005", "0006"]
    deploy.roll_back(home, {}, print)
    deploy_new()
    for expected in (4, 3, 2):
        deploy.roll_back(home, {}, print)
        assert running() == digests[expected]
    CURRENT.unlink()
    CURRENT.mkdir()
    with pytest.raises(Error, match="was not made by `deploy`"):
        deploy_new()


@pytest.mark.parametrize(("built_with", "by_trtexec"), [("8.6.13.3", False), ("8.5.2.2", True)])
def test_a_second_tensorrt_on_the_board_is_named_and_stops_nothing(cli, hosts, built_with, by_trtexec):
    env = board_without_bindings("8.5.2.2")
    machine.orin("8.6.13", machine.nvinfer("pip", "8.6.13.3"))
    hosts("drive-agx-orin", env=env)
    bundle = make_bundle(plan=plan_of(built_with), name="small", environment={"arch": "x86_64"})
    assert f"your program has to load TensorRT {built_with}" in cli("deploy", bundle).stderr
    assert running() == digest(bundle) and bool(calls()) == by_trtexec
    neither = make_bundle("neither", plan_of("8.4.1.5"), name="small", environment={"arch": "x86_64"})
    assert "--tensorrt" not in cli("deploy", neither, code=1).stderr
