import os
import platform
import shutil

import pytest

import trtbuild
from support.bundles import check, compile_library, make_bundle, obstacles, reseal, sha256, write
from support.plans import container_plan, patched
from trtbuild.board.formats import manifest
from trtbuild.board.verify import contents

LIBRARY = "plugins/libyolo.so"


def test_a_whole_bundle_passes_strictly():
    result = trtbuild.verify(make_bundle(files={"docs/größe.txt": b"x"}), "drive-agx-orin", strict=True)
    assert {one.status for one in result.checks} == {"pass"}
    assert (bool(result), result.exit_code, result.error()) == (True, 0, None)


def test_with_no_target_only_integrity_is_checked_and_it_says_so():
    result = trtbuild.verify(make_bundle())
    assert (result.verdict, check(result, "gpu").status) == ("pass", "skipped")
    assert "integrity only" in result.to_json()["scope"]
    assert trtbuild.verify("bundle", strict=True).exit_code == 3


@pytest.mark.parametrize("path", ["bundle", "bundle/model.engine", "bundle/manifest.json", "link.engine"])
def test_a_changed_weight_fails_however_the_bundle_is_named(path):
    write(patched(container_plan(), 500, b"oops"), make_bundle() / "model.engine")
    os.symlink("bundle/model.engine", "link.engine")
    assert obstacles(trtbuild.verify(path)) == {"digest:model.engine": "fail"}


def test_another_programs_manifest_does_not_make_a_bundle():
    write(b'{"name": "my app"}', "manifest.json")
    assert check(trtbuild.verify(write(container_plan(), "model.engine")), "digest").status == "skipped"


def test_each_file_is_hashed_once(monkeypatch):
    hashed = []
    monkeypatch.setattr(contents, "sha256_file", lambda path: hashed.append(path) or manifest.sha256_file(path))
    assert trtbuild.verify(make_bundle(files={"a": b"1"}))
    assert hashed == ["bundle/a", "bundle/model.engine"]


def test_missing_and_stray_files_are_named():
    bundle = make_bundle(files={"labels.txt": b"dog"})
    (bundle / "labels.txt").unlink()
    (bundle / "old").mkdir()
    write(b"", bundle / "old" / ".hidden")
    detail = check(trtbuild.verify(bundle), "files").detail
    assert detail == "missing: labels.txt; stray, not in the manifest: old/.hidden"


@pytest.mark.parametrize("name", ["model.engine", "manifest.json", "docs"])
def test_a_link_out_of_the_bundle_fails_even_to_the_right_bytes(name):
    bundle = make_bundle(files={"docs/a.txt": b"a"})
    shutil.move(bundle / name, "outside")
    os.symlink("../outside", bundle / name)
    assert trtbuild.verify(bundle).verdict == "fail"


@pytest.mark.parametrize("name", ["model.engine", "manifest.json", "manifest.dsse.json"])
def test_a_pipe_in_a_bundle_fails_without_being_read(name):
    (make_bundle() / name).unlink(missing_ok=True)
    os.mkfifo(f"bundle/{name}")
    assert trtbuild.verify("bundle").verdict == "fail"


def test_a_link_to_a_bundle_is_fine():
    os.symlink(make_bundle(), "current")
    assert trtbuild.verify("current")


@pytest.mark.parametrize("claim", [{"version": "8.6.13.4"}, {"compute_capabilities": ["8.6"]}, {"flavor": "other"}])
def test_the_manifest_must_describe_the_plan(claim):
    assert obstacles(trtbuild.verify(make_bundle(engine=claim))) == {"header": "fail"}


def test_untrained_weights_fail_unless_allowed():
    bundle = make_bundle(untrained=True)
    assert obstacles(trtbuild.verify(bundle)) == {"weights": "fail"}
    allowed = trtbuild.verify(bundle, allow_untrained=True)
    assert (allowed.verdict, check(allowed, "weights").actual) == ("pass", "untrained")


@pytest.mark.parametrize(
    ("status", "exit_code", "strictly"), [("pass", 0, 0), ("fail", 1, 1), ("skipped", 0, 3), ("ok", 3, 3), (None, 0, 3)]
)
def test_checks_that_failed_or_never_ran(status, exit_code, strictly):
    bundle = make_bundle(checks=[{"id": "gpu-run", "status": status}] if status else [])
    assert [trtbuild.verify(bundle, "drive-agx-orin", strict=s).exit_code for s in (0, 1)] == [exit_code, strictly]


def test_a_newer_manifest_is_unknown():
    assert obstacles(trtbuild.verify(make_bundle(format=2))) == {"manifest": "unknown"}


def with_plugin(*flags, data=None, **stated):
    data = data or compile_library("lib.so", "int f(void) { return 1; }", *flags).read_bytes()
    plugin = {
        "file": LIBRARY,
        "sha256": sha256(data),
        "arch": platform.machine(),
        "build_type": "Release",
        "creators": [{"name": "YoloLayer_TRT", "version": "1"}],
        **stated,
    }
    return make_bundle(files={LIBRARY: data}, plugins=[plugin], target={"arch": platform.machine()})


@pytest.mark.parametrize(
    ("flags", "stated", "status"),
    [
        (["-O3"], {}, "pass"),
        (["-O0", "-O3", "-frecord-gcc-switches"], {}, "pass"),
        (["-O3"], {"build_type": "Debug"}, "fail"),
        (["-O3"], {"build_type": ""}, "fail"),
        (["-O3"], {"cxx_flags": ["-O3", "-O0"]}, "fail"),
        (["-O3"], {"cuda_flags": ["-O3", "-G"]}, "fail"),
        (["-O3", "-O0", "-frecord-gcc-switches"], {}, "fail"),
        (["-frecord-gcc-switches"], {}, "fail"),
        (["-O2", "-frecord-gcc-switches"], {"build_type": None}, "pass"),
        (["-O3"], {"build_type": None}, "unknown"),
    ],
)
def test_plugins_must_be_built_as_release(flags, stated, status):
    result = trtbuild.verify(with_plugin(*flags, **stated))
    assert result.verdict == check(result, f"plugin-build:{LIBRARY}").status == status


def test_a_missing_plugin_is_named_with_its_creators():
    (with_plugin() / LIBRARY).unlink()
    assert "YoloLayer_TRT version 1" in check(trtbuild.verify("bundle"), f"plugin:{LIBRARY}").detail


def test_a_plugin_for_another_cpu_fails_whatever_the_manifest_says():
    arm = patched(compile_library("lib.so").read_bytes(), 18, b"\xb7\0")
    x86 = patched(arm, 18, b"\x3e\0")
    assert trtbuild.verify(with_plugin(data=arm, arch="aarch64"), "drive-agx-orin")
    found = check(trtbuild.verify(with_plugin(data=x86, arch="aarch64"), "drive-agx-orin"), f"plugin:{LIBRARY}")
    assert (found.status, found.expected, found.actual) == ("fail", "aarch64", "x86_64")


def test_a_plugin_that_is_no_library_or_not_the_audited_one():
    assert obstacles(trtbuild.verify(with_plugin(data=b"MZ"))) == {f"plugin:{LIBRARY}": "fail"}
    reseal(with_plugin(), lambda content: content["plugins"][0].update(sha256="0" * 64))
    assert obstacles(trtbuild.verify("bundle")) == {f"plugin:{LIBRARY}": "fail"}


@pytest.mark.parametrize(
    ("precision", "scope", "counts"),
    [("fp16", "3 seeded samples", False), ("fp16", "3 samples", True), ("fp32", "3 seeded samples", True)],
)
def test_an_earlier_releases_pass_on_seeded_inputs_counts_only_in_fp32(precision, scope, counts):
    parity = {"id": "gpu-parity", "status": "pass", "actual": f"{scope}: they agree (seeded sample 3)"}
    bundle = make_bundle(engine={"precision": precision}, checks=[{"id": "gpu-run", "status": "pass"}, parity])
    found = trtbuild.verify(bundle, "drive-agx-orin")
    assert found and found.answers_checked == counts
