"""A board that is reached over SSH."""

import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, ClassVar

from ..board.base.child import Json
from ..board.base.errors import Error, UnavailableError
from ..board.commands.agent.store import CHUNK, inside
from ..board.job.order import Built, Libraries, Order, PluginEntry
from ..board.job.predict import RESULTS
from ..board.targets import Target
from ..board.targets.machine import Machine
from ..store.digests import Cargo
from .file import Host, is_offline
from .link import Link
from .site import Parcel

Reporter = Callable[..., None]  # a text, and for a copy the bytes done and their total


class Board:
    """Use it in a `with`. Leaving that, also by Ctrl-C, ends whatever runs on the board."""

    is_local: ClassVar[bool] = False

    def __init__(self, host: Host, progress: Reporter, offline: bool = False) -> None:
        if offline or is_offline():
            raise UnavailableError(f"{host.ssh} cannot be reached offline", fix="do without --offline")
        self.host, self._progress = host, progress
        self._link = Link(host, progress)

    def __enter__(self) -> "Board":
        return self

    def __exit__(self, *_: object) -> None:
        self._link.close()

    def survey(self, target: Target, builder: str | None) -> Machine:
        return Machine(**self.call("survey", target=target.to_json(), builder=builder))

    def plugins(self, entries: list[PluginEntry], target: Target, parcel: Parcel, force: bool) -> Libraries:
        listed = [entry.to_json() for entry in entries]
        return Libraries.from_json(self.call("plugins", parcel, entries=listed, target=target.to_json(), force=force))

    def build(self, order: Order, machine: Machine, parcel: Parcel, out: Path) -> Built:
        answer = self.call("build", parcel, order=order.to_json(), machine=machine._asdict())
        for name, file in answer["files"].items():
            self._fetch(name, file, Path(inside(str(out), name)))
        return Built(**answer["built"])

    def predict(self, parcel: Parcel, decoding: Json, out: Path) -> str:
        """As `job.predict`, whose bundle and feeds are the parcel."""
        answer = self.call("predict", parcel, decoding=decoding)
        self._fetch(RESULTS, answer["files"][RESULTS], out)
        return str(answer["gpu"])

    def call(self, name: str, parcel: Parcel | None = None, **request: Any) -> Json:
        """Makes one of `agent.calls`, after sending those files of the parcel that the board lacks."""
        if parcel is not None:
            request["files"] = {place: cargo.to_json() for place, cargo in parcel.items()}
            by_digest = {cargo.sha256: (place, cargo) for place, cargo in parcel.items()}
            for digest in self._link.call("lacking", {"files": request["files"]})["digests"]:
                place, cargo = by_digest[digest]
                self._link.call("put", {"sha256": digest, "size": cargo.size}, self._read(place, cargo))
        return self._link.call(name, request)

    def _read(self, name: str, cargo: Cargo) -> Iterator[bytes]:
        with cargo.path.open("rb") as file:
            while (done := file.tell()) < cargo.size:
                chunk = file.read(min(CHUNK, cargo.size - done))
                if not chunk:
                    raise Error(f"{cargo.path} changed while it was being sent", fix="try again")
                yield chunk
                self._progress(f"sending {name}", file.tell(), cargo.size)

    def _fetch(self, name: str, recorded: Json, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._link.call("get", {"name": name})
        digest = hashlib.sha256()
        with path.open("wb") as file:
            for chunk in self._link.read(recorded["size"]):
                file.write(chunk)
                digest.update(chunk)
                self._progress(f"fetching {name}", file.tell(), recorded["size"])
        if digest.hexdigest() != recorded["sha256"]:
            raise Error(f"{name} changed on its way from {self.host.ssh}", fix="try again")
