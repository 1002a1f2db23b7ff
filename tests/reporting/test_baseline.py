from pathlib import Path

from support.reported import bundle, plugins, result, timing
from trtbuild.reporting import write_reports

SOURCE = {"libyolo.so": "int answer(void) { return 42; }"}


def changes(baseline, *folders):
    lines = [result(folder, name=folder.parent.name) for folder in folders]
    return write_reports(lines, html=Path("r.html"), baseline=Path(baseline))


def test_changed_flags_and_timings_are_shown():
    bundle(folder="old", latency=[timing("one", 4, 5)], **plugins(SOURCE, cxx_flags=["-O2"]))
    (entry,) = changes("old", bundle(latency=[timing("one", 2, 3)], **plugins(SOURCE))).entries
    assert list(entry.changes.differences) == [("plugins.plugins/libyolo.so.cxx_flags", ["-O2"], ["-O3"])]
    assert [(bar.origin, bar.timing.ms.p50) for bar in entry.latency.bars] == [("build", 2), ("baseline", 4)]
    assert "<td>-O2</td><td>-O3</td>" in Path("r.html").read_text()


def test_a_folder_is_matched_by_name_and_target():
    bundle("a", folder="old/a/orin"), bundle("gone", folder="old/gone/orin")
    found = changes("old", bundle("a"), bundle("new"))
    same, new = (entry.changes for entry in found.entries)
    assert (same.obstacle, list(same.differences)) == (None, [])
    assert "no bundles of this name" in new.obstacle
    assert found.notes == ["gone / orin is in the baseline and not in this run"]


def test_a_damaged_baseline_or_the_bundle_itself_is_not_called_unchanged():
    (bundle(folder="old") / "model.engine").write_bytes(b"")
    for baseline, obstacle in (("old", "fails verification"), ("artifacts", "this very folder")):
        assert obstacle in changes(baseline, bundle()).entries[0].changes.obstacle
        assert "no change" not in Path("r.html").read_text()
