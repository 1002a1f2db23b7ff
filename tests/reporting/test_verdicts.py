import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.bundles import reseal
from support.reported import NO_GPU, bundle, result
from trtbuild import reporting
from trtbuild.bundle import signing
from trtbuild.reporting import write_reports

FILES = {"html": Path("r.html"), "junit": Path("r.xml"), "summary": Path("r.md")}


def error(code):
    return {"message": "it broke", "details": [["why", "because"]], "fix": "mend it", "exit_code": code}


def changed(change):
    change(folder := bundle())
    return result(folder)


def other_gpu(content):
    content["target"]["compute_capabilities"] = ["7.2"]


# The result, its verdict, the exit code of `report`, and what JUnit shows
NOT_PASSES = {
    "recipe error": (lambda: result(name=None, exit_code=2, error=error(2)), "failed", 1, "failure"),
    "target error": (lambda: result({"target": "orin", "error": error(1)}, exit_code=1), "failed", 1, "failure"),
    "error and bundle": (
        lambda: result({"target": "orin", "bundle": str(bundle()), "error": error(1)}),
        *("failed", 1, "failure"),
    ),
    "exit code alone": (lambda: result(exit_code=1), "failed", 1, "failure"),
    "no board": (lambda: result({"target": "orin", "error": error(3)}, exit_code=3), "unknown", 3, "error"),
    "no targets": (result, "unknown", 3, "error"),
    "nothing built": (lambda: result({"target": "orin"}), "unknown", 3, "error"),
    "kit": (lambda: result({"target": "orin", "kit": "orin-kit"}), "no engine", 0, "skipped"),
    "untrained kit": (lambda: result({"target": "orin", "kit": "k"}, untrained=True), "untrained", 1, "failure"),
    "untrained": (lambda: result(bundle(untrained=True)), "untrained", 1, "failure"),
    "rebuilt since": (lambda: result(bundle(), untrained=True), "failed", 1, "failure"),
    "another model": (lambda: result(bundle(), name="other"), "failed", 1, "failure"),
    "no GPU": (lambda: result(bundle(checks=NO_GPU)), "incomplete", 0, "skipped"),
    "no checks": (lambda: result(bundle(checks=[])), "incomplete", 0, "skipped"),
    "strange status": (lambda: result(bundle(checks=[{"id": "gpu-run", "status": "ok"}])), "unknown", 3, "error"),
    "failed check": (lambda: result(bundle(checks=[{"id": "gpu-run", "status": "fail"}])), "failed", 1, "failure"),
    "gone": (lambda: changed(shutil.rmtree), "failed", 1, "failure"),
    "cut engine": (lambda: changed(lambda b: (b / "model.engine").write_bytes(b"")), "failed", 1, "failure"),
    "cut manifest": (lambda: changed(lambda b: (b / "manifest.json").write_text("{")), "failed", 1, "failure"),
    "stray file": (lambda: changed(lambda b: (b / "notes").touch()), "failed", 1, "failure"),
    "wrong GPU": (lambda: changed(lambda b: reseal(b, other_gpu)), "failed", 1, "failure"),
    "vague target": (
        lambda: changed(lambda b: reseal(b, lambda content: content.update(target={"name": "orin"}))),
        *("unknown", 3, "error"),
    ),
}


@pytest.mark.parametrize("case", NOT_PASSES)
def test_what_did_not_pass_never_looks_like_a_pass(case):
    make, word, code, tag = NOT_PASSES[case]
    found = write_reports([make()], **FILES)
    assert (found.headline, found.exit_code) == (f"1 {word}", code)
    page, summary = FILES["html"].read_text().split("</style>")[1], FILES["summary"].read_text()
    assert f"1 {word}</h1>" in page and f"**{word}**" in summary
    assert "PASSED" not in page and "✓" not in page + summary
    assert ElementTree.parse("r.xml").find(f".//testcase/{tag}") is not None


def test_a_bundle_with_every_check_passes():
    found = write_reports([result(bundle())], **FILES)
    assert (found.headline, found.exit_code) == ("1 passed", 0)
    counts = ElementTree.parse("r.xml").getroot().attrib
    assert [counts[key] for key in ("failures", "errors", "skipped")] == ["0"] * 3 and int(counts["tests"]) > 5


def test_no_results_are_no_pass():
    assert write_reports([], **FILES).exit_code == 3
    assert ElementTree.parse("r.xml").getroot().get("errors") == "1"


def test_a_later_pass_does_not_hide_an_earlier_failure():
    found = write_reports([result({"target": "orin", "error": error(1)}), result(bundle())], **FILES)
    assert found.headline == "1 failed, 1 passed"
    assert [entry.job.verdict.word for entry in found.matrix["net"]["orin"]] == ["failed", "passed"]


def test_a_signature_counts_only_with_its_key(cli):
    folder = bundle()
    for name in ("ours", "theirs"):
        cli("keygen", name)
    signing.sign(folder, Path("ours.key"))
    words = [write_reports([result(folder)], key=key).verdict.word for key in (None, "ours.pub", "theirs.pub")]
    assert words == ["incomplete", "passed", "failed"]


def test_a_result_is_left_as_it_was():
    line = result(bundle())
    before = json.dumps(line)
    write_reports([line], **FILES)
    assert json.dumps(line) == before


def test_the_public_names():
    assert reporting.__all__ == ["check_request", "write_reports"]
