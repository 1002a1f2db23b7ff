"""What a worker of the farm does: the same job as anywhere, here or on a board that its own hosts file names."""

import asyncio
import contextlib
import functools
import logging
from collections.abc import Callable, Iterator
from pathlib import Path

from ...board.base import errors
from ...board.base.workspace import run_folder
from ...board.job.order import Order, PluginEntry, target_of
from ...board.job.record import describe_files
from ...board.targets import Target
from ...board.targets.machine import Machine
from ...store.cache import Json, default_folder
from ...store.code import code_key
from ...store.debris import cache_lock
from ...store.digests import Cargo
from ...store.shared import Damaged, open_shared
from ..board import Board
from ..file import read_hosts
from ..site import Here, Parcel, Site

_log = logging.getLogger("distributed.worker")
CODE = code_key(__name__)["build-engine"]  # as it was imported, whatever is installed later


def _answering(call: Callable[[Json], Json]) -> Callable[[Json], Json]:
    """Errors travel as data, so that neither side has to unpickle the other's classes."""

    @functools.wraps(call)
    def answer(request: Json) -> Json:
        try:
            if request["code"] != CODE:
                raise errors.UnavailableError(
                    "it has another build-engine", fix="install this one there, and restart it"
                )
            return {"result": call(request)}
        except Damaged as damage:
            return {"damaged": str(damage)}
        except (errors.Error, OSError) as error:
            return {"error": errors.as_error(error).to_json()}

    return answer


@contextlib.contextmanager
def _site(target: Target) -> Iterator[Site]:
    def progress(text: str, done: int | None = None, total: int | None = None) -> None:
        if done is None:
            _log.info("%s: %s", target.name, text)

    host = read_hosts(None).find(target.name, target.preset)
    with Board(host, progress) if host else contextlib.nullcontext(Here(default_folder().absolute(), progress)) as site:
        yield site


@_answering
def _survey(request: Json) -> Json:
    with _site(target := target_of(request["target"])) as site:
        return site.survey(target, request["builder"])._asdict()


async def survey(request: Json) -> Json:
    """Runs beside the worker's tasks, so it does not queue behind a build."""
    return await asyncio.to_thread(_survey, request)


@_answering
def work(request: Json) -> Json:
    target, cache = target_of(request["target"]), default_folder().absolute()
    with cache_lock(cache, alone=False), run_folder(cache / "transit") as folder, _site(target) as site:
        if site.survey(target, request["builder"])._asdict() != request["machine"]:
            raise errors.UnavailableError("the machine has changed since it was probed", fix="build again")
        given = folder / "given"
        parcel = open_shared(request["cache"]).get_all(request["files"], given)
        place = str(given) if site.is_local else ""  # a board lays the parcel out for itself
        if "order" in request:
            return _build(request, site, parcel, place, folder / "made")
        entries = [PluginEntry.from_json(entry).within(place) for entry in request["entries"]]
        return site.plugins(entries, target, parcel, request["force"])._asdict()


def _build(request: Json, site: Site, parcel: Parcel, place: str, out: Path) -> Json:
    out.mkdir()
    built = site.build(Order.from_json(request["order"]).within(place), Machine(**request["machine"]), parcel, out)
    made = {name: Cargo(out / name, **file) for name, file in describe_files(str(out)).items()}
    return {"built": built._asdict(), "files": open_shared(request["cache"]).put_all(made)}
