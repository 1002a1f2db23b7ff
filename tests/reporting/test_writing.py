import os
from pathlib import Path

import pytest

import trtbuild
from support.reported import bundle, result
from trtbuild.reporting import write_reports


@pytest.mark.parametrize("kind", ["html", "junit", "summary"])
def test_only_an_earlier_report_is_replaced_and_no_bundle_gains_a_file(kind):
    folder = bundle()
    Path("recipe.yaml").write_text("schema: 1")
    Path("link").symlink_to(folder)
    refused = {"recipe.yaml": "exists and is not", "recipe.yaml/r": "is a file", "artifacts": "is a folder"}
    for path, message in {**refused, folder / "r": "inside the bundle", "link/new/r": "inside the bundle"}.items():
        with pytest.raises(trtbuild.UsageError, match=message):
            write_reports([result(folder)], **{kind: Path(path)})
    assert Path("recipe.yaml").read_text() == "schema: 1" and trtbuild.verify(folder)
    for name in ("first", "second"):
        write_reports([result(bundle(name), name=name)], **{kind: Path("new/r")})
    assert os.listdir("new") == ["r"] and "second" in Path("new/r").read_text()


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        ({"html": "r", "summary": "./r"}, "one file"),
        ({"baseline": "."}, "no report to appear in"),
        ({"html": "r", "baseline": "old"}, "does not exist"),
    ],
)
def test_requests_that_make_no_sense(paths, message):
    with pytest.raises(trtbuild.UsageError, match=message):
        write_reports([], **{key: Path(path) for key, path in paths.items()})


def test_the_summary_of_a_github_step_is_added_to(monkeypatch):
    Path("step").write_text("Earlier words\n")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", os.path.abspath("step"))
    write_reports([result(bundle())], summary=Path("step"))
    assert Path("step").read_text().startswith("Earlier words\n") and "1 passed" in Path("step").read_text()
