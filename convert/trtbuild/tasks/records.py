"""What the tasks' records in a manifest share. A manifest may come from another machine, so they are validated."""

from typing import Any

from pydantic import BaseModel

from ..board.tasks.maps import unpacked


class PackedMap(BaseModel):
    shape: tuple[int, int]
    data: str

    def values(self) -> Any:
        return unpacked(self.shape, self.data)
