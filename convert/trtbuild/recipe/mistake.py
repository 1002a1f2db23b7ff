"""A recipe's mistake that shows only once the model has been read."""

from ..board.base.errors import UsageError
from .document import Location


class Mistake(UsageError):
    """Raised where the recipe's file is not at hand. The runner of the stages adds the file and the line."""

    def __init__(self, location: Location, message: str) -> None:
        super().__init__(message)
        self.location = location
