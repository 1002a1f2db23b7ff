"""The one form of what a cache keeps: a SHA-256, then the content.

The digest also covers the `owner`, any JSON value that says whose the content is. So a copy that lies under another
key, or comes from another machine, is refused as damage is.
"""

import hashlib
import json
import os
from typing import Any, Optional

from .atomic import write_atomically
from .files import open_regular

_SEAL = hashlib.sha256().digest_size


def seal(owner: object, content: bytes) -> bytes:
    return hashlib.sha256(json.dumps(owner).encode() + content).digest() + content


def unseal(owner: object, data: bytes) -> Optional[bytes]:
    return data[_SEAL:] if seal(owner, data[_SEAL:]) == data else None


def write_sealed(path: str, owner: object, content: bytes) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    write_atomically(path, seal(owner, content))


def read_sealed(path: str, owner: object) -> Optional[bytes]:
    """None if the file is missing, damaged or another's."""
    try:
        with open_regular(path) as file:
            return unseal(owner, file.read())
    except OSError:
        return None


def write_record(path: str, owner: object, value: object) -> None:
    write_sealed(path, owner, json.dumps(value).encode())


def read_record(path: str, owner: object) -> Any:
    return json.loads(read_sealed(path, owner) or "null")
