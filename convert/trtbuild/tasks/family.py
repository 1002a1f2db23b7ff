"""A family is one way in which models give a task's answer. The recipe's `head` names one."""

from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from .raw import RawModel


class Section(NamedTuple):
    """A key of the recipe that puts a task's decoding in the engine. The texts are for messages."""

    key: str
    requirement: str
    advice: str  # for a recipe of this task that has another task's section
    models: str  # some that suit it


class Family(NamedTuple):
    module: str  # below its task's folder
    task: str
    expects: str  # for messages
    options: tuple[str, ...] = ()  # the keys of `head` that apply
    aliases: tuple[str, ...] = ()
    is_general: bool = False  # it reads whatever the recipe states, and is suggested only where no other fits
    mistaken_for: str | None = None  # a family of the same shapes; where `init` doubts that one, it offers this too


class FamilyModule(Protocol):
    def fit(self, raw: "RawModel") -> dict[str, Any] | None:
        """What the manifest says of the head, or None if the outputs are not the family's."""

    def resembles(self, raw: "RawModel") -> bool:
        """Whether `init` may guess the family, from names and shapes alone."""

    def pictures(self, head: dict[str, Any]) -> dict[str, Any]:
        """The family's settings of `image`."""
