"""Which Python a task's code needs, without running it."""

import ast
import sys
from collections.abc import Mapping

import vermin

from ...board.tasks.user.calling import TaskError

Version = tuple[int, int]

_OLDEST = 6  # the minor version that a board may have


def parse_version(text: str, task: str) -> Version:
    major, _, minor = text.partition(".")
    if major != "3" or not minor.isdigit():
        raise TaskError(f"your task {task} has `python = {text!r}`", fix='write a version such as "3.8"')
    return 3, int(minor)


def too_new(sources: Mapping[str, bytes], python: Version) -> str | None:
    """The first line that this Python could not run, and why."""
    for name, source in sources.items():
        try:
            ast.parse(source, feature_version=min(max(python, (3, _OLDEST)), sys.version_info[:2]))
        except SyntaxError as error:
            return f"{name}:{error.lineno} ({error.msg})"
        if found := _newer_features(source, python) or _overlooked(source, python):
            return f"{name}:{found}"
    return None


def _newer_features(source: bytes, python: Version) -> str | None:
    config = vermin.Config()
    config.set_eval_annotations(_evaluates_annotations(source))
    config.set_verbose(3)
    config.set_format(vermin.formats.ParsableFormat())
    for row in vermin.visit(source, config, "-").output_text().splitlines():
        _, line, _, _, needed, feature = row.split(":", 5)
        if line and needed[:1].isdigit() and tuple(map(int, needed.split("."))) > python:
            return f"{line} ({feature} needs Python {needed})"
    return None


def _overlooked(source: bytes, python: Version) -> str | None:
    """Two common things that Vermin cannot tell without types."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute) and node.attr in ("removeprefix", "removesuffix") and python < (3, 9):
            return f"{node.lineno} (`{node.attr}` needs Python 3.9)"
        annotation = getattr(node, "annotation", None) or getattr(node, "returns", None)
        is_union = annotation and any(isinstance(part, ast.BitOr) for part in ast.walk(annotation))
        if annotation and is_union and python < (3, 10) and _evaluates_annotations(source):
            return f"{annotation.lineno} (`|` between types needs Python 3.10)"
    return None


def _evaluates_annotations(source: bytes) -> bool:
    return b"import annotations" not in source
