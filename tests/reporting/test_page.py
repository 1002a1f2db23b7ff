"""The page as headless Chromium lays it out."""

import html
import json
import re
from pathlib import Path

import pytest
from PIL import Image

from support.reported import NO_GPU, PASSED, answer, bundle, detector, plugins, references, result, run_chromium, timing
from trtbuild.reporting import write_reports

NAME = "</title></style></svg><script>document.title=1</script><img src=x onerror=alert(1)>\"'&amp;"

# The page forbids scripts, so it is measured from a frame around it.
FRAME = """<iframe src="r.html" width=1100 height=800></iframe><pre></pre><script>onload = () => {
const frame = document.querySelector("iframe"), page = frame.contentDocument;
const all = (query, read) => [...page.querySelectorAll(query)].map(read);
const box = node => node.getBoundingClientRect(), text = node => node.textContent.trim();
const found = {
  title: page.title,
  text: page.body.textContent,
  foreign: all("script, img, link, iframe, [onerror]", node => node.outerHTML),
  links: all("[href], [src]", node => (node.getAttribute("href") || node.getAttribute("src")).slice(0, 5)),
  cells: all(".cell b", node => [text(node), getComputedStyle(node).color]),
  bars: all(".latency .solid", node => box(node).width / box(node.parentNode).width),
  tuning: all(".tuning .chosen th", node => node.firstChild.textContent),
  boxes: all("#job-1 figure", figure => {
    const picture = box(figure.querySelector("svg")), rect = box(figure.querySelector("rect"));
    return [picture.top, picture.left, 64 * (rect.left + rect.width / 2 - picture.left) / picture.width];
  }),
  absent: all(".absent", text),
  overflow: [1100, 400].map(width => {
    frame.width = width;
    frame.offsetWidth;
    return page.documentElement.scrollWidth - page.documentElement.clientWidth;
  }),
};
document.querySelector("pre").textContent = JSON.stringify(found);
}</script>"""


def test_the_page():
    _, files = references(Image.new("RGB", (64, 48), "teal"), answer((1, 0.9, 8, 8, 40, 32)), NAME)
    kept = {"id": "gpu-detections", "status": "pass", "actual": NAME}
    kept["samples"] = [{"index": 0, "count": 1, "best": [[1, 0.8, 12, 8, 44, 32]]}]
    candidates = [
        {"name": "fast", "precision": "fp16", "options": {NAME: 5}, "outcome": "kept", "ms": {NAME: 1.0}},
        {"name": NAME, "precision": "int8", "options": {}, "outcome": "failed", "reason": NAME, "ms": {}},
    ]
    library = plugins({"libyolo.so": "int x;"}, cxx_flags=["-O3", "-D" + NAME], creators=[{"name": NAME}])
    timed = detector(
        model={"labels": ["cat", NAME]},
        files=files | library["files"],
        plugins=library["plugins"],
        checks=[*PASSED, kept],
        latency=[timing(NAME, 1, 2), timing("rig", 3, 4)],
        tuning={"chosen": "fast", "candidates": candidates},
    )
    untimed = detector(target="thor", files=files, checks=NO_GPU)
    failed = {"target": NAME, "error": {"message": NAME, "details": [[NAME, "x" * 500]], "fix": NAME}}
    lines = [result(timed, untimed, failed, warnings=[NAME]), result(name=NAME + "\u202e\ud800\x1b", exit_code=3)]
    lines.append(result(bundle("seeded", untrained=True), name="seeded"))
    write_reports(lines, html=Path("r.html"), baseline=detector(folder="old"))
    Path("frame.html").write_text(FRAME)
    dumped = run_chromium("frame.html", "--allow-file-access-from-files", "--dump-dom")
    found = json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dumped, re.DOTALL)[1]))

    assert found["title"] == "build-engine: 1 failed, 1 untrained, 1 unknown, 1 incomplete, 1 passed"
    assert found["foreign"] == [] and set(found["links"]) == {"#job-", "#pict", "data:"}
    assert found["links"].count("data:") == 1, "targets share their pictures"
    for text in (f"{NAME} 0.90", f"{NAME} 0.80", f"-O3 -D{NAME}", NAME + r"\u202e\ud800\x1b", "Not measured"):
        assert text in found["text"]
    words, colours = zip(*found["cells"], strict=True)
    assert words == ("✓ passed", "◐ incomplete", "✕ failed", "? unknown", "! untrained") and len(set(colours)) == 5
    assert found["bars"] == pytest.approx([0.25, 0.75], abs=0.01) and found["tuning"] == ["fast"]
    source, engine = found["boxes"]
    assert source[0] == engine[0] and source[1] < engine[1], "side by side"
    assert [source[2], engine[2]] == pytest.approx([24, 28], abs=0.2)
    assert found["absent"] == ["This engine was not run on a GPU when built."]
    assert found["overflow"] == [0, 0]


def test_timings_of_another_shape_are_said_to_be_unreadable():
    write_reports([result(bundle(latency=[{"profile": "one", "ms": "fast"}]))], html=Path("r.html"))
    assert "timings cannot be read" in Path("r.html").read_text()
