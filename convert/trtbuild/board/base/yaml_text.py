"""The YAML loader of recipes, hosts files and target files. It gives text, lists and mappings, and each one's line.

Scalars stay text until a schema says what they are, so the version `10.10` and the label `no` survive unquoted.
"""

from typing import Any, Dict, List, Tuple, Union

Location = Tuple[Union[str, int], ...]

MAX_DEPTH = 32
MAX_VALUES = 100_000  # after aliases are expanded

_TOO_DEEP = f"is nested deeper than {MAX_DEPTH} levels; flatten it"
_STANDARD = "tag:yaml.org,2002:"


class Mistake(ValueError):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(f"line {line}: {message}")
        self.line = line
        self.message = message


def load_plain(text: str) -> Any:
    """Raises the first Mistake. `~` and `null` stay text too, as in `deploy: ~`."""
    loaded = Loaded(text, tags=False)
    if loaded.mistakes:
        raise loaded.mistakes[0]
    return loaded.data


class Loaded:
    """Raises a Mistake that ends the reading, and lists the others. With `tags`, null is None."""

    def __init__(self, text: str, tags: bool = True) -> None:
        self.lines: Dict[Location, int] = {}
        self.mistakes: List[Mistake] = []
        self._tags = tags
        self._values = 0
        root = _compose(text)
        self.data = None if root is None else self._read(root, (), 0)

    def _complain(self, node: Any, message: str) -> None:
        self.mistakes.append(Mistake(_line(node), message))

    def _read(self, node: Any, location: Location, depth: int) -> Any:
        self._values += 1
        if self._values > MAX_VALUES:
            raise Mistake(_line(node), f"expands to more than {MAX_VALUES:,} values; use fewer aliases")
        if depth > MAX_DEPTH:
            raise Mistake(_line(node), _TOO_DEEP)
        self.lines.setdefault(location, _line(node))
        if self._tags and (not node.tag.startswith(_STANDARD) or ":python/" in node.tag):
            self._complain(node, f"the tag {node.tag} has no meaning here; remove it")
        if node.id == "mapping":
            return self._read_mapping(node, location, depth + 1)
        if node.id == "sequence":
            return [self._read(item, (*location, index), depth + 1) for index, item in enumerate(node.value)]
        return None if self._tags and node.tag == _STANDARD + "null" and node.value else node.value

    def _read_mapping(self, node: Any, location: Location, depth: int) -> Dict[str, Any]:
        own: Dict[str, Any] = {}
        firsts: Dict[str, Any] = {}
        merges: List[Any] = []
        for key, value in node.value:
            if key.id != "scalar":
                self._complain(key, "a key must be plain text")
            elif key.value in firsts:
                first = _line(firsts[key.value])
                self._complain(key, f"duplicate key '{key.value}', first on line {first}, appears twice; keep one")
            elif firsts.setdefault(key.value, key).tag == _STANDARD + "merge":
                merges = value.value if value.id == "sequence" else [value]
            else:
                self.lines.setdefault((*location, key.value), _line(key))
                own[key.value] = self._read(value, (*location, key.value), depth)
        merged: Dict[str, Any] = {}
        for other in merges:
            if other.id == "mapping":
                merged = {**self._read(other, location, depth), **merged}
            else:
                self._complain(other, "`<<` merges mappings only")
        return {**merged, **own}


def _line(node: Any) -> int:
    return int(node.start_mark.line + 1)


def _compose(text: str) -> Any:
    import yaml  # a board need not have it

    depth = values = 0
    try:
        for event in yaml.parse(text, yaml.SafeLoader):  # to stop at an excess before anything is built
            values += isinstance(event, yaml.NodeEvent)
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if values > MAX_VALUES:
                raise Mistake(1, f"holds more than {MAX_VALUES:,} values; shorten it")
            if depth > MAX_DEPTH:
                raise Mistake(_line(event), _TOO_DEEP)
        return yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        raise _syntax_mistake(text, error) from error
    except yaml.reader.ReaderError as error:
        raise Mistake(text.count("\n", 0, error.position) + 1, "holds a control character; remove it") from error


def _syntax_mistake(text: str, error: Any) -> Mistake:
    mark = error.problem_mark or error.context_mark
    line = mark.line + 1 if mark else 1
    source = [*text.split("\n"), ""][line - 1]
    fix = "check the indentation, and quote values that hold ': ' or '#'"
    if "\t" in source:
        fix = "use spaces, not tabs"
    elif "\xa0" in text:
        fix = f"line {text.count(chr(10), 0, text.index(chr(0xA0))) + 1} has a no-break space; type a plain one"
    elif source.startswith("```"):
        fix = "remove the ``` lines around it"
    elif error.context_mark and error.context_mark.line + 1 != line:
        fix = f"it arose {error.context} from line {error.context_mark.line + 1}; {fix}"
    return Mistake(line, f"not valid YAML: {error.problem}; {fix}")
