from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from support.reported import bundle, result
from trtbuild import Error
from trtbuild.board.base import check
from trtbuild.reporting import write_reports

NAME = r"a|b\|c <img src=x> [l](x) `c` **b** ~~s~~ &amp; :tada: _e_ a_b"


def test_names_stay_text_and_failures_come_first():
    problem = {"message": NAME + "\n# heading", "details": [[NAME, NAME]], "fix": NAME}
    failed = result({"target": NAME, "error": problem}, name=NAME, warnings=["- " + NAME])
    write_reports([result(bundle()), failed], summary=Path("r.md"))
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(Path("r.md").read_text())
    parts = [part for token in tokens for part in token.children or ()]
    assert {part.type for part in parts} == {"text", "strong_open", "strong_close"}
    assert [token.tag for token in tokens if token.type == "heading_open"] == ["h2", "h3", "h3"]
    cells = [tokens[n + 1].children for n, token in enumerate(tokens) if token.type == "td_open"]
    texts = ["".join(part.content for part in cell) for cell in cells]
    assert texts[:3] == ["✕ failed", NAME, NAME] and texts[6:9] == ["✓ passed", "net", "orin"]
    assert texts[11] == "not measured"


def test_it_stays_within_what_github_shows():
    write_reports([result(bundle(), warnings=["x" * 400] * 3000)], summary=Path("r.md"))
    assert Path("r.md").stat().st_size < 1 << 20 and "The rest does not fit" in Path("r.md").read_text()


def test_each_fix_stands_under_its_own_check():
    with pytest.raises(Error) as failed:
        check.require_no_failure(
            [check.result(name, "fail", "well", "ill", f"mend {name}") for name in ("parity", "fit")]
        )
    write_reports([result({"target": "orin", "error": failed.value.to_json()})], summary=Path("r.md"))
    assert [line for line in Path("r.md").read_text().splitlines() if line.startswith("  ")] == [
        "  - cause, parity: ill expected well",
        "    - fix: mend parity",
        "  - cause, fit: ill expected well",
        "    - fix: mend fit",
    ]
