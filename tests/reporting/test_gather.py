import json
import shutil
from pathlib import Path

import pytest

from support.reported import bundle, result, timing
from trtbuild import UsageError
from trtbuild.reporting import write_reports
from trtbuild.reporting.gather import gather


def verdicts(*paths):
    return {e.job.title: e.job.verdict.word for e in write_reports(gather([Path(path) for path in paths])).entries}


def save(path, *lines):
    Path(path).write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def test_a_folder_gives_its_bundles_and_kits_and_those_that_are_broken():
    bundle(), bundle(folder="artifacts/net/.orin.partial")
    (bundle("lost") / "manifest.json").unlink()
    (bundle("bare") / "model.engine").unlink()
    Path("artifacts/net/car-kit").mkdir()
    Path("artifacts/net/car-kit/kit.json").touch()
    bundle("built", folder="artifacts/net/car-kit/bundle")
    Path("artifacts/loop").symlink_to(".")
    expected = {"bare / orin": "failed", "lost / orin": "failed", "net / car": "no engine", "net / orin": "passed"}
    assert verdicts("artifacts") == {**expected, "built / orin": "passed"}


def test_a_bundle_named_in_several_ways_is_reported_once():
    folder = bundle()
    assert len(gather([folder, Path("artifacts"), folder / "model.engine", Path(save("a.jsonl", result(folder)))])) == 1


def test_lines_that_were_moved_mean_the_bundles_beside_them():
    folder = bundle()
    shutil.copytree("artifacts", "download/artifacts")
    Path("download", folder, "model.engine").write_bytes(b"")
    assert verdicts(save("download/run.jsonl", result(folder))) == {"net / orin": "failed"}


def test_bench_lines_bring_their_bundle_and_join_its_timings():
    folder = bundle(latency=[timing("one", 2, 3)])
    save("bench.jsonl", {"bundle": str(folder), "gpu": "Thor", "profiles": [timing("one", 1, 1.5)]})
    (entry,) = write_reports(gather([Path("bench.jsonl")])).entries
    bars = [(bar.origin, bar.gpu, bar.timing.ms.p50) for bar in entry.latency.bars]
    assert bars == [("build", "Orin", 2), ("bench", "Thor", 1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("done: artifacts/net/rtx", "line 1 of in is not JSON"),
        ("[" * 100_000, "line 1 of in is not JSON"),
        ("\n[1]", "line 2 of in is not a result"),
        ('{"path": "x", "verdict": "pass"}', "recipe: Field required"),
        (json.dumps(result(stages=[{"stage": "x", "outcome": "done", "seconds": float("nan")}])), "stages.0.seconds"),
        ("ptrt\0\0\0", "not a text file"),
    ],
    ids=range(7),
)
def test_other_files_are_refused(text, message):
    Path("in").write_text(text)
    with pytest.raises(UsageError, match=message):
        gather([Path("in")])


def test_paths_with_nothing_are_refused():
    Path("empty").mkdir()
    for path, message in (("empty", "holds no bundle"), ("missing", "does not exist")):
        with pytest.raises(UsageError, match=message):
            gather([Path(path)])
