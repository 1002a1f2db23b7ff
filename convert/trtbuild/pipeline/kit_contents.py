"""Keeps out of a kit what its board does not need, since a kit is handed on."""

from dataclasses import replace
from pathlib import Path

from ..board.base.errors import UsageError
from ..board.base.redaction import public_name, without_secrets
from ..board.formats.public_manifest import holds_secret, is_secret_name, public_manifest
from ..board.job.order import PluginEntry, target_of
from ..store.cache import Json
from ..store.code import code_key
from .context import Context
from .order import Shipment


def public_shipment(context: Context, shipment: Shipment) -> Shipment:
    order = shipment.order
    for entry in order.plugins:
        _refuse_secrets(entry)
    order = order._replace(
        target=target_of(public_manifest({"target": order.target.to_json()})["target"]),
        plugins=[entry._replace(name=public_name(entry.name)) for entry in order.plugins],
    )
    model = shipment.model

    def strip(folder: Path) -> Json:
        from ..graph.annotations import copy_without_annotations

        copy_without_annotations(model.path, folder / "model")
        return {}

    key = {"model": model.key, **code_key("trtbuild.graph.annotations")}
    stripped = context.cache.stage("strip", key, strip, f"strip {order.target.name}").files.get("model")
    return replace(shipment, order=order, parcel=shipment.parcel | ({order.onnx: stripped.cargo} if stripped else {}))


def _refuse_secrets(entry: PluginEntry) -> None:
    """The board compiles with these very settings, so to drop a part of one would change the library unseen."""
    spec = entry.spec
    found = [name for name, value in spec.definitions if is_secret_name(name) or without_secrets(value) != value]
    found += [flag.partition("=")[0] for flag in (*spec.cxx_flags, *spec.cuda_flags) if holds_secret(flag)]
    if found:
        raise UsageError(
            f"the plugin {entry.name} has a secret in {', '.join(found)}, and a kit would carry it",
            fix="take it out of the recipe, and let CMakeLists.txt read it on the board with $ENV{NAME}",
        )
