"""The release gate: a check recorded after the build. The run on the GPU is a stand-in here, but for the last test."""

import json
import shutil
from pathlib import Path

import pytest

import trtbuild
from support.bundles import check, make_bundle, obstacles, reseal, write
from support.labelled import write_target
from support.plans import container_plan
from support.small_models import write_recipe
from trtbuild.board.base.check import result, to_records
from trtbuild.board.commands.check import command
from trtbuild.board.formats import check_record, manifest
from trtbuild.board.job.gpu_checks.launch import not_run
from trtbuild.board.job.recording import Checked
from trtbuild.board.verify import Verification
from trtbuild.bundle.signing import generate_keys, sign

ORIN = "drive-agx-orin"


@pytest.fixture
def bundle():
    generate_keys(Path("ours"))
    generate_keys(Path("theirs"))
    return unchecked()


def unchecked(folder="bundle", plan=None, checks=()):
    records = to_records([result("parity", "pass", "a", "a"), *not_run("there is no GPU here"), *checks])
    made = make_bundle(folder, plan, checks=records, target={"name": ORIN, "compute_capabilities": ["8.7"]})
    sign(made, Path("ours.key"))
    return made


def record(bundle, key=None, gpu=("Orin", "8.7"), parity="pass", code=0, more=()):
    def on_gpu(path, strict, progress, timed, samples):
        checks = (result("gpu-run", "pass", "runs", "ran"), result("gpu-parity", parity, "the same", "so it was"))
        subject = check_record.subject(*manifest.read_with_digest(path))
        machine = {"gpu": gpu[0], "compute_capability": gpu[1]}
        return Checked(Verification(path, None, (*checks, *more), strict), {"subject": subject, "machine": machine})

    with pytest.raises(SystemExit, match=str(code)):
        command([str(bundle)], False, True, key, False, False, None, on_gpu)


def gate(bundle, target=ORIN, key="ours.pub"):
    return trtbuild.verify(bundle, target, key=key, strict=True)


def test_a_signed_record_opens_the_gate_and_leaves_the_manifest_alone(bundle):
    before = {name: (bundle / name).read_bytes() for name in (manifest.MANIFEST, manifest.SIGNATURE)}
    assert obstacles(gate(bundle)) == {"gpu-run": "skipped"} and "--record" in gate(bundle).error().fix
    record(bundle, "ours.key")
    assert gate(bundle) and check(gate(bundle), "gpu-parity").detail == "passed in a later check: so it was"
    assert before == {name: (bundle / name).read_bytes() for name in before}


@pytest.mark.parametrize("key", [None, "theirs.key"])
def test_a_record_that_is_not_ours_does_not_get_past_the_key(bundle, key, cli):
    record(bundle, "ours.key")
    record(bundle, key)
    assert obstacles(gate(bundle)) == {"check-signature": "fail", "gpu-run": "skipped"}
    assert not trtbuild.verify(bundle, ORIN, key="ours.pub")
    sign(bundle, Path("ours.key"))  # as a build does
    assert not gate(bundle)
    assert "and its recorded check" in cli("sign", bundle, "--key", "ours.key").stdout
    assert gate(bundle)


def test_an_edited_record_fails(bundle):
    record(bundle, "ours.key", gpu=("Xavier", "7.2"))
    path = bundle / manifest.RECORD
    path.write_text(path.read_text().replace('"7.2"', '"8.7"'))
    assert check(gate(bundle, key=None), "check-record").status == "fail"
    path.write_bytes(manifest.encode(json.loads(path.read_text())))
    assert check(gate(bundle), "check-signature").status == "fail"
    path.unlink()
    assert check(gate(bundle), "check-record").status == "fail"


def test_a_bundle_s_signature_does_not_serve_for_the_record(bundle):
    record(bundle)
    shutil.copy(bundle / manifest.SIGNATURE, bundle / manifest.RECORD_SIGNATURE)
    assert check(gate(bundle), "check-signature").status == "fail"


def test_a_record_of_another_engine_or_manifest_fails(bundle, cli):
    record(bundle, "ours.key")
    other = unchecked("other", container_plan(extra=(b"MORE",)))
    for name in (manifest.RECORD, manifest.RECORD_SIGNATURE):
        shutil.copy(bundle / name, other)
    assert obstacles(gate(other)) == {"check-record": "fail", "gpu-run": "skipped"}
    assert "another engine" in cli("sign", other, "--key", "ours.key", code=1).stderr
    reseal(bundle, lambda content: content.update(name="renamed"))
    assert "another bundle" in check(gate(bundle), "check-record").detail


def test_a_record_from_another_gpu_does_not_count(bundle, capsys):
    record(bundle, "ours.key", gpu=("A100", "8.0"))
    assert "counts only for a target with A100 (8.0)" in capsys.readouterr().err
    assert obstacles(gate(bundle)) == {"check-record": "skipped", "gpu-run": "skipped"}
    assert check(gate(bundle, None), "gpu-run").status == "skipped"
    record(bundle, "ours.key", gpu=("Another", "8.7"))
    Path("named.json").write_text(json.dumps({"preset": ORIN, "gpu": "Orin"}))
    assert check(gate(bundle, "named.json"), "gpu-run").status == "skipped"


def test_a_record_undoes_no_failure_and_hides_no_gap(bundle):
    failed = unchecked("failed", checks=[result("gpu-parity", "fail", "a", "b")])
    record(failed, "ours.key")
    assert obstacles(gate(failed)) == {"gpu-parity": "fail"}
    record(bundle, "ours.key", parity="skipped")
    assert obstacles(gate(bundle)) == {"gpu-parity": "skipped"}


@pytest.mark.parametrize("key", ["ours.key", "theirs.key", None])
@pytest.mark.parametrize("gpu", [("Orin", "8.7"), ("A100", "8.0")])
def test_wrong_answers_fail_everywhere_whoever_recorded_them(bundle, key, gpu):
    record(bundle, "ours.key")
    record(bundle, key, gpu, parity="fail", code=1)
    for found in (trtbuild.verify(bundle), trtbuild.verify(bundle / manifest.ENGINE, ORIN), gate(bundle)):
        assert found.verdict == "fail" and not found.answers_checked
        assert check(found, "gpu-parity").detail.startswith("failed in a later check: so it was")


def test_a_later_failure_undoes_the_builds_pass():
    bundle = make_bundle()
    assert trtbuild.verify(bundle).answers_checked
    record(bundle, parity="fail", code=1)
    assert obstacles(trtbuild.verify(bundle)) == {"gpu-parity": "fail"}


def test_only_removing_the_record_undoes_a_failure(bundle, cli):
    record(bundle, parity="fail", code=1)
    record(bundle, "ours.key", code=1)
    assert "was not signed" in cli("sign", bundle, "--key", "ours.key", code=1).stderr
    assert "remove check.json" in trtbuild.verify(bundle).error().fix
    (bundle / manifest.RECORD).unlink()
    record(bundle, "ours.key")
    assert gate(bundle)


@pytest.mark.parametrize(("gpu", "verdict"), [(("Orin", "8.7"), "fail"), (("A100", "8.0"), "pass")])
def test_a_slow_run_counts_only_on_the_targets_gpu(bundle, gpu, verdict):
    record(bundle, gpu=gpu, more=[result("latency:one", "fail", "5 ms", "9 ms")], code=1)
    assert trtbuild.verify(bundle, ORIN).verdict == verdict


def test_the_first_line_says_when_the_answers_were_not_checked(bundle, cli):
    def first_line(path):
        return cli("verify", path, "--target", ORIN).stdout.splitlines()[0]

    assert first_line(bundle) == f"bundle: pass (for {ORIN}); its answers were not checked"
    assert first_line(write(container_plan())).endswith("; its answers were not checked")
    record(bundle, parity="skipped")
    assert json.loads(cli("verify", bundle, "--json").stdout)["answers_checked"] is False
    record(bundle)
    assert first_line(bundle) == f"bundle: pass (for {ORIN})"


@pytest.mark.parametrize("stated", [{"os": "qnx"}, {"family": "drive"}, {"family": "jetson", "arch": "aarch64"}])
def test_an_rtx_bundle_fails_where_there_is_no_tensorrt_rtx(stated):
    made = make_bundle(plan=container_plan("1.4.0.76", mask=0b1111110))
    target = {"tensorrt": "1.4.0.76", "compute_capabilities": "8.6"}
    Path("pc.json").write_text(json.dumps(target))
    Path("car.json").write_text(json.dumps({**target, **stated}))
    assert trtbuild.verify(made, "pc.json")
    assert obstacles(trtbuild.verify(made, "car.json")) == {"platform": "fail"}


def test_a_bundle_built_with_no_gpu_passes_strictly_once_it_is_checked_on_one(cli, gpu):
    write_target(gpu)
    cli("keygen", "ours")
    building = (
        write_recipe(targets=["pc.json"], profiles={"one": {"batch": 1, "budget_ms": 500}}),
        "--sign",
        "ours.key",
    )
    cli(*building, env={"CUDA_VISIBLE_DEVICES": ""})
    verifying = ("verify", "artifacts/small/pc", "--target", "pc.json", "--key", "ours.pub", "--strict")
    cli(*verifying, code=3)
    cli("check", "artifacts/small/pc", "--record")
    cli(*verifying, code=1)
    cli("check", "artifacts/small/pc", "--sign", "ours.key")
    print(cli(*verifying).stdout)
    cli(*building, env={"CUDA_VISIBLE_DEVICES": ""})
    cli(*verifying)
