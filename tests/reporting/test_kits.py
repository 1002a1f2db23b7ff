"""A kit's report has all that is known before there is an engine."""

import re
import shutil
from pathlib import Path

import pytest

from support.labelled import colour_recipe

KIT = Path("artifacts/small/drive-agx-orin-kit")
TARGETS = [{"target": "drive-agx-orin", "without_board": "kit"}]


@pytest.fixture
def kit(cli):
    keys = {"precision": "int8", "calibration": "data/red", "checks": {"samples": "data"}, "targets": TARGETS}
    cli(colour_recipe(**keys), "--report", "built.html", "--summary", "built.md")


def test_a_kit_s_page_and_summary_have_its_checks_figures_and_samples(cli, kit):
    shutil.move(KIT, "carried")
    cli("report", "carried", "--report", "later.html", "--summary", "later.md")
    for name in ("built", "later"):
        page = Path(f"{name}.html").read_text()
        summary = Path(f"{name}.md").read_text()
        for text in (page, summary):
            assert "no engine" in text and "small / " in text
            assert re.search(r"top-1 \d\.\d{4} on \d+ pictures", text) and "from the CPU" in text
            assert "100.0% of the multiply-adds in int8" in text
            assert "parity" in text
        assert "Source, FP32 on the CPU" in page and "data:image/jpeg" in page
        assert "The engine is still to be built on the board." in page
        assert "references.npz" in page


@pytest.mark.parametrize("name", ["kit.json", "references.npz"])
def test_a_damaged_kit_is_named_and_shows_no_figures(cli, kit, name):
    with (KIT / name).open("ab") as file:
        file.write(b" ")
    cli("report", "artifacts", "--summary", "later.md")
    summary = Path("later.md").read_text()
    assert "damaged" in summary and "top-1" not in summary


def test_a_stored_kit_is_reported(cli):
    cli("report", Path(__file__).resolve().parents[1] / "fixtures/kit-1", "--summary", "stored.md")
    assert "**pass** on the CPU" in Path("stored.md").read_text()
