"""Parses a Darknet cfg into sections that remember their lines and which of their keys were read."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from ...board.base.errors import UsageError
from ...board.base.limits import excess
from ...board.base.text import did_you_mean, read_text


@dataclass
class Section:
    file: str
    kind: str
    line: int
    entries: dict[str, list[tuple[str, int]]] = field(default_factory=dict)  # key: each (value, line)
    _asked: set[str] = field(default_factory=set)

    def error(self, message: str, fix: str, key: str | None = None) -> UsageError:
        line = self.entries[key][0][1] if key in self.entries else self.line
        return UsageError(f"{self.file}:{line}: [{self.kind}] {message}", fix=fix)

    def require_room(self, what: str, floats: int) -> None:
        if problem := excess(what, 4 * floats):
            raise self.error(problem, "check the sizes in this section, and the network's width and height")

    def text(self, key: str) -> str | None:
        self._asked.add(key)
        if key not in self.entries:
            return None
        (value, _), *repeats = self.entries[key]
        for other, line in repeats:
            if other != value:  # Darknet takes the first and OpenCV the last
                raise self.error(f"sets {key} to {value} here and to {other} on line {line}", "keep one", key)
        return value

    def choice(self, key: str, default: str, allowed: Collection[str]) -> str:
        value = self.text(key)
        if value is not None and value not in allowed:
            message = f"{key}={value} is not supported{did_you_mean(value, allowed)}"
            raise self.error(message, f"use one of {', '.join(allowed)}", key)
        return value or default

    def numbers(self, key: str) -> list[float] | None:
        value = self.text(key)
        if value is None:
            return None
        try:
            numbers = [float(part) for part in value.rstrip(",").split(",")]
        except ValueError:
            numbers = [math.nan]
        if not all(map(math.isfinite, numbers)):
            raise self.error(f"{key}={value} is not a number or a list of numbers", "write it like 2 or 1.5,3", key)
        return numbers

    def integers(self, key: str) -> list[int] | None:
        numbers = self.numbers(key)
        if numbers is not None and not all(number.is_integer() for number in numbers):
            raise self.error(f"{key}={self.text(key)} must be whole", "remove the fraction", key)
        return None if numbers is None else [int(number) for number in numbers]

    def number(self, key: str, default: float) -> float:
        numbers = self.numbers(key) or [default]
        if len(numbers) > 1:
            raise self.error(f"{key}={self.text(key)} must be one number", "write fractions with a point: 1.5", key)
        return numbers[0]

    def integer(self, key: str, default: int, minimum: int = 1) -> int:
        self.integers(key)
        value = int(self.number(key, default))
        if value < minimum:
            problem = f"{key}={value} is too small" if key in self.entries else f"lacks {key}"
            raise self.error(problem, f"set {key} to {minimum} or more", key)
        return value

    def flag(self, key: str) -> bool:
        return self.number(key, 0) != 0

    def refuse(self, *keys: str) -> None:
        """Darknet features that change the result and that we do not convert. Switched off, they are harmless."""
        for key in keys:
            if self.text(key) not in (None, "0"):
                raise self.error(f"{key} changes the result and is not supported", "use a network without it", key)

    def finish(self, training_only: Collection[str]) -> None:
        known = self._asked.union(training_only)
        for key in self.entries:
            if key not in known:
                raise self.error(
                    f"has the unknown key '{key}'{did_you_mean(key, known)}",
                    "it could change the result: correct it, or remove it if only training uses it",
                    key,
                )


def read_cfg(path: Path) -> list[Section]:
    sections: list[Section] = []
    for number, raw in enumerate(read_text(str(path), "a Darknet cfg").split("\n"), 1):
        line = "".join(raw.split("#")[0].split(";")[0].split())
        key, equals, value = line.partition("=")
        if line.startswith("[") and line.endswith("]"):
            sections.append(Section(str(path), line[1:-1], number))
        elif equals and key and sections:
            sections[-1].entries.setdefault(key, []).append((value, number))
        elif line:
            raise UsageError(
                f"{path}:{number}: cannot read '{raw.strip()[:60]}'",
                fix="a cfg starts with [net], and each line is a [section], a key=value or a # comment",
            )
    if len(sections) < 2 or sections[0].kind not in ("net", "network"):
        line_number = sections[0].line if sections else 1
        raise UsageError(
            f"{path}:{line_number}: a Darknet cfg has a [net] section first, then at least one layer",
            fix="check that this is the file you meant, and that it is whole",
        )
    return sections
