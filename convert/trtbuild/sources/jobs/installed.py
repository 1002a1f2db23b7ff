"""What an interpreter has installed, found without importing any of it."""

from __future__ import annotations

import hashlib
import importlib.metadata
import importlib.util
import sys
from typing import Any


def find_packages(request: dict[str, Any], _progress: object) -> dict[str, Any]:
    versions: dict[str, str] = {}
    contents = []
    for distribution in importlib.metadata.distributions():
        header = (distribution.read_text("METADATA") or distribution.read_text("PKG-INFO") or "").split("\n\n")[0]
        fields = dict(line.split(": ", 1) for line in reversed(header.splitlines()) if ": " in line)
        name = fields.get("Name", "").lower().replace("_", "-")
        if name.startswith(tuple(request["packages"])):
            versions.setdefault(name, fields.get("Version", ""))
        if request["contents"]:  # RECORD has the digest of every file; scripts and bytecode hold this machine's paths
            record = (distribution.read_text("RECORD") or "").splitlines()
            kept = [line for line in record if not line.startswith("..") and ".pyc," not in line]
            contents.append("\n".join([name, fields.get("Version", ""), *kept]))
    return {
        "missing": [module for module in request["modules"] if importlib.util.find_spec(module) is None],
        "versions": {"python": sys.version.split()[0], **dict(sorted(versions.items()))},
        "contents": hashlib.sha256("".join(sorted(contents)).encode()).hexdigest(),
    }
