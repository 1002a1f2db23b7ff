"""Reads YAML into text, lists and mappings, remembering each one's line.

Scalars stay text until the schema says what they are, so the version `10.10` and the label `no` survive unquoted.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from ..board.base.errors import UsageError
from ..board.base.text import read_text

Location = tuple[str | int, ...]

MAX_DEPTH = 32
MAX_VALUES = 100_000  # after aliases are expanded

_NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"


@dataclass(frozen=True, order=True)
class Problem:
    file: str
    line: int
    message: str


@dataclass
class Document:
    file: str
    data: Any = None
    lines: dict[Location, int] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    files: dict[Location, str] = field(default_factory=dict)  # of what was inherited
    extended: list[str] = field(default_factory=list)
    moved: dict[str | int, Location] = field(default_factory=dict)  # sections that a target entry overrides

    def problem(self, location: Location, message: str) -> Problem:
        """A problem at the closest thing to `location` that the file has."""
        found: Location = ()
        for part in (*(self.moved.get(location[0], ()) if location else ()), *location):
            if (*found, part) in self.lines:
                found = (*found, part)
        name = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in found).lstrip(".")
        file = self.files.get(found, self.file)
        return Problem(file, self.lines.get(found, 1), f"{name}: {message}" if name else message)


def report(problems: list[Problem]) -> UsageError:
    lines = [f"{p.file}:{p.line}: {p.message}" for p in sorted(set(problems))]
    if len(lines) == 1:
        return UsageError(lines[0])
    return UsageError("\n  ".join([f"the recipe has {len(lines)} mistakes", *lines]))


def read_document(path: Path) -> Document:
    document = Document(str(path))
    text = read_text(str(path), "a recipe")
    try:
        _check_limits(document, text)
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        raise report([_syntax_problem(document, text, error)]) from error
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise report([Problem(document.file, line, "holds a control character; remove it")]) from error
    if not isinstance(root, yaml.MappingNode):
        raise report([Problem(document.file, 1, "a recipe is a YAML mapping with `schema`, `name` and `source`")])
    document.data = _Reader(document).read(root, (), 0)
    return document


def _check_limits(document: Document, text: str) -> None:
    """Stops at the first excess, before anything is built from the text."""
    depth = values = 0
    for event in yaml.parse(text, yaml.SafeLoader):
        values += isinstance(event, yaml.NodeEvent)
        if values > MAX_VALUES:
            raise report([Problem(document.file, 1, f"holds more than {MAX_VALUES:,} values; shorten it")])
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise _too_deep(document, event.start_mark.line + 1 if event.start_mark else 1)


def _too_deep(document: Document, line: int) -> UsageError:
    return report([Problem(document.file, line, f"is nested deeper than {MAX_DEPTH} levels; flatten it")])


def _syntax_problem(document: Document, text: str, error: yaml.MarkedYAMLError) -> Problem:
    mark = error.problem_mark or error.context_mark
    line = mark.line + 1 if mark else 1
    source = [*text.split("\n"), ""][line - 1]
    fix = "check the indentation, and quote values that hold ': ' or '#'"
    if "\t" in source:
        fix = "use spaces, not tabs"
    elif "\xa0" in text:
        fix = f"line {text.count(chr(10), 0, text.index(chr(0xA0))) + 1} has a no-break space; type a plain one"
    elif source.startswith("```"):
        fix = "remove the ``` lines around the recipe"
    elif error.context_mark and error.context_mark.line + 1 != line:
        fix = f"it arose {error.context} from line {error.context_mark.line + 1}; {fix}"
    return Problem(document.file, line, f"not valid YAML: {error.problem}; {fix}")


class _Reader:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.values = 0

    def complain(self, node: yaml.Node, message: str) -> None:
        self.document.problems.append(Problem(self.document.file, node.start_mark.line + 1, message))

    def read(self, node: yaml.Node, location: Location, depth: int) -> Any:
        line = node.start_mark.line + 1
        self.values += 1
        if self.values > MAX_VALUES:
            message = f"expands to more than {MAX_VALUES:,} values; use fewer aliases"
            raise report([Problem(self.document.file, line, message)])
        if depth > MAX_DEPTH:
            raise _too_deep(self.document, line)
        self.document.lines.setdefault(location, line)
        if not node.tag.startswith("tag:yaml.org,2002:") or ":python/" in node.tag:
            self.complain(node, f"the tag {node.tag} has no meaning in a recipe; remove it")
        if isinstance(node, yaml.MappingNode):
            return self.read_mapping(node, location, depth)
        if isinstance(node, yaml.SequenceNode):
            return [self.read(item, (*location, index), depth + 1) for index, item in enumerate(node.value)]
        return None if node.tag == _NULL and node.value else node.value

    def read_mapping(self, node: yaml.MappingNode, location: Location, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        first_lines: dict[str, int] = {}
        merges: list[yaml.Node] = []
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                self.complain(key, "a key must be plain text")
            elif key.value in first_lines:
                self.complain(key, f"duplicate key '{key.value}', first on line {first_lines[key.value]}; keep one")
            elif key.tag == _MERGE:
                first_lines[key.value] = key.start_mark.line + 1
                merges = value.value if isinstance(value, yaml.SequenceNode) else [value]
            else:
                first_lines[key.value] = key.start_mark.line + 1
                self.document.lines.setdefault((*location, key.value), key.start_mark.line + 1)
                own[key.value] = self.read(value, (*location, key.value), depth + 1)
        merged: dict[str, Any] = {}
        for other in merges:
            if isinstance(other, yaml.MappingNode):
                merged = {**self.read(other, location, depth + 1), **merged}
            else:
                self.complain(other, "`<<` merges mappings only")
        return {**merged, **own}
