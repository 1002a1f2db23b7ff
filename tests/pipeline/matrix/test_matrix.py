import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import trtbuild
from support.boards import wait_until
from support.graphs import manifest_of, write_recipe
from support.matrix import recipes, reports, stages, start

ADA = '{"flavor": "tensorrt-rtx", "compute_capabilities": "8.9"}'


def test_a_failure_stops_no_other_job_and_the_lines_keep_their_order(cli):
    recipes(3, "targets: [rtx, drive-agx-orin]")
    Path("m1.onnx").write_text("no model")
    Path("wrong.yaml").write_text("name: [")
    found = reports(cli, "r2.yaml", "wrong.yaml", "r1.yaml", "r0.yaml", "r2.yaml", code=2)
    assert [report["recipe"] for report in found] == ["r2.yaml", "wrong.yaml", "r1.yaml", "r0.yaml", "r2.yaml"]
    assert [bool(target["bundle"]) for target in found[0]["targets"]] == [True, False]
    assert [report["exit_code"] for report in found] == [3, 2, 2, 3, 3]
    assert sorted(map(str, Path("artifacts").glob("*/*/"))) == ["artifacts/n0/rtx", "artifacts/n2/rtx"]
    assert trtbuild.verify("artifacts/n0/rtx", "rtx") and trtbuild.verify("artifacts/n2/rtx", "rtx")


def test_overrides_reach_their_own_bundle_and_common_stages_run_once_even_when_forced(cli):
    Path("ada.json").write_text(ADA)
    recipes(
        1,
        "inputs: {x: images}\ntargets: [rtx, {target: ada.json, precision: fp16, profiles: {rig: {batch: [1, 2, 4]}}}]",
    )
    for more in ([], ["--force"]):
        log = cli("r0.yaml", "--jobs", 2, *more).stderr
        reason = more[0] if more else "first build"
        assert [log.count(f": {stage}: {reason}") for stage in ("read", "edit", "checks")] == [1, 1, 2]
    plain, ada = (manifest_of("n0", target)["engine"] for target in ("rtx", "ada"))
    assert (plain["precision"], plain["profiles"][0]["name"]) == ("fp32", "default")
    assert (ada["precision"], ada["profiles"][0]["name"]) == ("fp16", "rig")
    (report,) = reports(cli, "r0.yaml")
    assert stages(report) == {}
    assert [step["stage"] for step in report["stages"] if "checks" in step["stage"]] == ["checks", "checks ada"]


def test_an_override_that_fails_is_its_targets_failure_alone(cli):
    Path("ada.json").write_text(ADA)
    recipes(1, "targets: [{target: ada.json, profiles: {p: {shapes: {z: [1]}}}}, rtx]")
    (report,) = reports(cli, "r0.yaml", "--jobs", 1, code=2)
    assert "r0.yaml:4: targets[0].profiles.p.shapes.z" in report["targets"][0]["error"]["message"]
    assert report["error"] is None and trtbuild.verify(report["targets"][1]["bundle"], "rtx")


def test_two_recipes_for_one_bundle_are_both_refused(cli):
    recipes(2)
    write_recipe(source="{kind: onnx, model: m1.onnx}", name="n0", path="r1.yaml")
    message = cli("r0.yaml", "r1.yaml", code=2).stderr
    assert all(words in message for words in ("2 recipes would write the bundle n0/rtx", "r0.yaml", "r1.yaml"))
    assert not Path("artifacts").exists()


def test_a_dry_run_says_what_is_due_and_changes_nothing(cli):
    def pending(*names):
        return [stages(report, "pending") for report in reports(cli, "common.yaml", *names, "--dry-run")]

    Path("common.yaml").write_text("checks: {tolerance: 0.01}")
    names = recipes(2, "extends: common.yaml")
    assert pending(*names) == [{"read": "first build"}] * 2
    assert not Path("artifacts").exists() and not list(Path("cache").rglob("entry.sealed"))
    cli(*names)
    assert "up to date: artifacts/n1/rtx" in cli(*names, "--dry-run").stdout
    Path("artifacts/n0/rtx/model.engine").write_text("cut")
    write_recipe(
        "extends: common.yaml\nprofiles: {p: {batch: [1, 2, 2]}}", "{kind: onnx, model: m1.onnx}", "n1", "r1.yaml"
    )
    for _ in range(2):
        assert pending(*names) == [{"publish rtx": "the bundle does not verify"}, {"checks": "profiles changed"}]
    assert Path("artifacts/n0/rtx/model.engine").read_text() == "cut"


def test_a_dry_run_downloads_nothing(cli):
    write_recipe(source=f"{{kind: onnx, model: {{url: 'http://127.0.0.1:1/m.onnx', sha256: {'a' * 64}}}}}")
    (report,) = reports(cli, "recipe.yaml", "--dry-run")
    assert stages(report, "pending") == {"fetch": "m.onnx has to be downloaded"}
    cli("recipe.yaml", "--dry-run", "--junit", "passed.xml", code=2)
    assert not Path("passed.xml").exists()


def test_one_unchanged_job_imports_no_pool_and_nothing_heavy(cli):
    cli(*recipes(1))
    command = [sys.executable, "-X", "importtime", "-m", "trtbuild", "r0.yaml"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "trtbuild.pipeline.matrix" in imported
    assert not imported & {"multiprocessing", "fsspec", "distributed", "numpy", "onnx", "rich"}


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_job_outlives_its_build(how):
    Path("wait.py").write_text("import time\ndef go(graph):\n    open('begun', 'a').write('.')\n    time.sleep(600)")
    with start(*recipes(2, "passes: [{run: 'wait.py:go'}]"), "--jobs", 2) as build:
        wait_until(lambda: Path("begun").exists() and Path("begun").read_text() == "..")
        children = psutil.Process(build.pid).children(recursive=True)
        os.kill(build.pid, how)
        assert "Traceback" not in build.communicate(timeout=60)[1]
    assert len(children) >= 2 and build.returncode == {signal.SIGINT: 130, signal.SIGKILL: -9}[how]
    assert bool(list(Path("cache/partial/edit").iterdir())) == (how == signal.SIGKILL)
