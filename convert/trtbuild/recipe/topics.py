"""What a user says about a bag's topics."""

from collections.abc import Sequence
from dataclasses import dataclass, field

IN_ORDER = ""  # stands for an input's name where none is given


@dataclass(frozen=True)
class Topics:
    by_input: dict[str, list[str]] = field(default_factory=dict)
    tolerance_ms: float | None = None  # between the stamps of one sample

    @classmethod
    def from_options(cls, options: Sequence[str], tolerance_ms: float | None = None) -> "Topics":
        """Each option is TOPIC or INPUT=TOPIC."""
        by_input: dict[str, list[str]] = {}
        for option in options:
            name, _, topic = option.rpartition("=")
            by_input.setdefault(name, []).append(topic)
        return cls(by_input, tolerance_ms)

    def over(self, defaults: "Topics") -> "Topics":
        tolerance_ms = defaults.tolerance_ms if self.tolerance_ms is None else self.tolerance_ms
        return Topics(self.by_input or defaults.by_input, tolerance_ms)
