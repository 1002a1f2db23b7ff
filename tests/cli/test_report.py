import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

from support.graphs import small_cnn, write_recipe
from trtbuild.board.base.cuda import find_gpu


def test_a_real_build_is_reported_at_once_and_again_later(cli):
    small_cnn()
    write_recipe(), write_recipe("precision: fp12", name="wrong", path="wrong.yaml")
    word = "passed" if find_gpu() else "incomplete"
    files = ("--report", "out/r.html", "--junit", "out/r.xml", "--summary", "out/r.md")
    Path("run.jsonl").write_text(cli("recipe.yaml", "wrong.yaml", "--json", *files, code=2).stdout)
    assert len([json.loads(line) for line in Path("run.jsonl").read_text().splitlines()]) == 2
    page = Path("out/r.html").read_text()
    assert f"1 failed, 1 {word}</h1>" in page and "engine rtx" in page and "largest error" in page
    assert ElementTree.parse("out/r.xml").getroot().get("failures") == "1"

    cli("report", "run.jsonl", "--summary", "later.md", code=1)
    assert Path("later.md").read_text() == Path("out/r.md").read_text()
    shutil.copytree("artifacts", "old")
    assert f"1 {word}: see report.html" in cli("report", "artifacts", "--baseline", "old").stdout
    assert "no change" in Path("report.html").read_text()

    refused = cli("package", "artifacts/net/rtx", "--for", "triton", "-o", "models", code=1)
    assert "TensorRT-RTX plan" in refused.stderr and not Path("models").exists()


def test_a_wrong_report_path_is_refused_before_the_build(cli):
    recipe = write_recipe()
    assert "recipe.yaml exists and is not an earlier report" in cli(recipe, "--report", recipe, code=2).stderr
    assert recipe.read_text().startswith("schema") and not Path("cache").exists()
