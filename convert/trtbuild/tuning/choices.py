"""What tuning has chosen for one model on one target."""

from dataclasses import dataclass, field

from ..board.base.json_types import Json

FIXED_SHAPES = "fixed shapes"
UNFLATTENED_SOFTMAX = "unflattened softmax"  # a change with no sites: the tidying that comes before any rewrite


@dataclass(frozen=True)
class Change:
    rewrite: str
    sites: tuple[str, ...]


@dataclass(frozen=True)
class Choices:
    changes: tuple[Change, ...] = ()  # in the order in which they are applied
    options: Json = field(default_factory=dict)  # the builder's, beside the recipe's own
    fixed_shapes: bool = False  # a profile is added for each batch size in use

    def then(self, more: "Choices") -> "Choices":
        return Choices(self.changes + more.changes, self.options | more.options, self.fixed_shapes or more.fixed_shapes)

    @property
    def parts(self) -> list[str]:
        """The name of each thing that can be left out by itself."""
        rewrites = dict.fromkeys(change.rewrite for change in self.changes)
        return [*[FIXED_SHAPES] * self.fixed_shapes, *rewrites, *(_setting(*option) for option in self.options.items())]

    def without(self, part: str) -> "Choices":
        return Choices(
            tuple(change for change in self.changes if change.rewrite != part),
            {name: value for name, value in self.options.items() if _setting(name, value) != part},
            self.fixed_shapes and part != FIXED_SHAPES,
        )

    def count_sites(self, part: str) -> int:
        return sum(len(change.sites) for change in self.changes if change.rewrite == part)


def _setting(name: str, value: object) -> str:
    return name if value is True else f"{name} {value}"


@dataclass(frozen=True)
class Tuned:
    """What a build does differently for having been tuned."""

    choices: Choices = field(default_factory=Choices)
    left_in_fp16: tuple[str, ...] = ()  # the sites that were timed to be slower in INT8 or FP8
    record: Json | None = None  # for the manifest
    timed_as: str | None = None  # the key of the variant that the target may still have the plan of
    is_chosen: bool = False  # from several, so labelled samples are held out for its recorded figure
