"""Takes a finished bundle to its board: to deploy it, to go back from it, or to check it there."""

import re
from pathlib import Path

from ..board.base.check import Check
from ..board.base.child import Json
from ..board.base.errors import UsageError
from ..board.formats import manifest
from ..board.job.gpu_checks.later import check_bundle
from ..board.job.recording import Checked
from ..board.verify import Verification, verify
from ..store.digests import Cargo
from .board import Board, Reporter
from .file import Host, Hosts
from .site import Parcel


def deploy(path: str, hosts: Hosts, target: str | None, policy: Json, key: str | None, progress: Reporter) -> Json:
    """`policy` has `strict` and `allow_untrained`."""
    folder = _bundle(path)
    content, parcel = _verified(folder, policy, key)
    host = _host(hosts, content, target)
    with Board(host, progress) as board:
        return {"host": host.ssh, **board.call("deploy", parcel, folder=_home(host, content["name"]), policy=policy)}


def roll_back(path: str, hosts: Hosts, target: str | None, policy: Json, progress: Reporter) -> Json:
    """`path` is a bundle, which only tells the model and the board, or with `target` a model's name."""
    is_name = target is not None and "/" not in path and manifest.bundle_of(path) is None
    content = {"name": path, "target": {}} if is_name else manifest.read(_bundle(path))
    host = _host(hosts, content, target)
    with Board(host, progress) as board:
        return {"host": host.ssh, **board.call("roll_back", folder=_home(host, str(content["name"])), policy=policy)}


def check(hosts: Hosts, path: str, strict: bool, progress: Reporter, timed: bool = False) -> Checked:
    """On the board that the hosts file has for the bundle's target, or else here."""
    folder = manifest.bundle_of(path)
    if folder is not None and hosts.by_target and verify(folder, allow_untrained=True):
        content, parcel = _verified(folder, {"allow_untrained": True}, None)
        if host := hosts.find(content["target"].get("name"), content["target"].get("preset")):
            with Board(host, progress) as board:
                answer = board.call("check", parcel, strict=strict, timed=timed)
            checks = tuple(Check(**found) for found in answer["checks"])
            return Checked(Verification(path, None, checks, strict), answer["ran"])
    return check_bundle(path, strict, progress, timed)


def _bundle(path: str) -> str:
    folder = manifest.bundle_of(path)
    if folder is None:
        fix = "name artifacts/NAME/TARGET; to roll back without one, give the model's name and --target"
        raise UsageError(f"{path} is not a bundle", fix=fix)
    return folder


def _verified(folder: str, policy: Json, key: str | None) -> tuple[Json, Parcel]:
    """The digests are those from before the verification, so a file that changes later is refused by the board."""
    own = [Path(folder, name) for name in manifest.UNLISTED]
    parcel = {p.name: Cargo(p, manifest.sha256_file(str(p)), p.stat().st_size) for p in own if p.is_file()}
    if error := verify(folder, key=key, **policy).error():
        raise error
    content, digest = manifest.read_with_digest(folder)
    if digest != parcel[manifest.MANIFEST].sha256:
        raise UsageError(f"{folder} changed while it was being verified", fix="try again when its build has ended")
    listed = {name: Cargo(Path(folder, name), file["sha256"], file["size"]) for name, file in content["files"].items()}
    return content, parcel | listed


def _host(hosts: Hosts, content: Json, target: str | None) -> Host:
    built_for = content["target"]
    return hosts.require(target) if target else hosts.require(built_for.get("name") or "?", built_for.get("preset"))


def _home(host: Host, name: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]*", name):
        raise UsageError(f"'{name}' cannot name a model's folder", fix="give the `name` of its recipe")
    return f"{host.deploy.rstrip('/')}/{name}"
