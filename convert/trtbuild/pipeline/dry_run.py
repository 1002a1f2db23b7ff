"""What a dry run does in place of publishing."""

from pathlib import Path

from ..board.base.errors import Error
from ..board.formats import manifest
from ..board.job.record import require_sound
from ..store.cache import Json
from ..store.journal import Pending


def require_current(folder: Path, content: Json) -> None:
    if not manifest.is_in(str(folder)):
        raise Pending("there is no bundle yet")
    try:
        present = manifest.read(str(folder))
        changed = [key for key in {**present, **content} if present.get(key) != content.get(key)]
        if changed:
            raise Pending(f"the bundle's {', '.join(changed)} changed")
        require_sound(str(folder), content, str(folder))
    except Error as error:
        raise Pending("the bundle does not verify") from error
