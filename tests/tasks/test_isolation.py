"""Code outside the tasks calls their interface. It imports no task's folder, and decides nothing by a task's name."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

import trtbuild
from trtbuild.board.tasks.registry import FOLDERS
from trtbuild.tasks.catalog import SECTIONS

PACKAGE = Path(trtbuild.__file__).parent
HOMES = [f"trtbuild.{half}.{folder}" for half in ("tasks", "board.tasks") for folder in set(FOLDERS.values())]
REGISTRIES = ("trtbuild.tasks.catalog", "trtbuild.board.tasks.registry")
# An exporter reads its own framework's words for tasks, some of which are spelt as ours.
FOREIGN = ("trtbuild.sources.jobs.", "trtbuild.sources.metadata")


def violations(source, module):
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            imported = [f"{base}.{alias.name}." for alias in node.names]
            yield from (name for name in imported if name.startswith(tuple(home + "." for home in HOMES)))
        elif isinstance(node, ast.Constant) and node.value in FOLDERS and not module.startswith(FOREIGN):
            yield repr(node.value)
        elif isinstance(node, ast.Attribute) and node.attr in SECTIONS and "recipe" in ast.unparse(node.value):
            yield ast.unparse(node)


def test_no_other_code_knows_a_task():
    found = {}
    for path in PACKAGE.rglob("*.py"):
        module = ".".join(["trtbuild", *path.relative_to(PACKAGE).with_suffix("").parts])
        if not module.startswith((*(home + "." for home in HOMES), *REGISTRIES)):
            found[module] = list(violations(path.read_text(), module))
    assert {module: each for module, each in found.items() if each} == {}


@pytest.mark.parametrize(
    "line",
    ['task == "semantic"', 'model.get("detect")', "context.recipe.detect", "from ..tasks.boxes.graph import add"],
)
def test_the_lint_finds(line):
    assert list(violations(line, "trtbuild.checks.parity"))
