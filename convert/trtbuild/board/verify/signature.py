"""Was this very bundle signed, and by the holder of this key?"""

from typing import Any, Dict, List, NamedTuple, Optional

from ..base.check import FAIL, PASS, SKIPPED, UNKNOWN, Check, from_error
from ..base.errors import UnavailableError
from ..base.files import open_regular
from ..base.strict_json import parse_object
from ..formats import dsse
from ..formats.manifest import MANIFEST, SIGNATURE

PAYLOAD_TYPE = "application/vnd.in-toto+json"
STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
PREDICATE_TYPE = "https://slsa.dev/provenance/v1"

_LIMIT = 8 << 20
_FIX = "get the bundle again from whoever holds the key; if that is you: build-engine sign BUNDLE --key KEY"


class Key(NamedTuple):
    """A public key, read once since it may come through a pipe, or the reason why it cannot be used here."""

    path: str
    public: Any = None
    error: Optional[UnavailableError] = None


def read_key(path: str) -> Key:
    try:
        return Key(path, dsse.load_key(path, private=False))
    except UnavailableError as error:
        return Key(path, error=error)


def subjects(manifest: Dict[str, Any], manifest_digest: str) -> List[Dict[str, Any]]:
    """What a signature covers: the manifest and every file that it lists."""
    digests = {MANIFEST: manifest_digest, **{name: file["sha256"] for name, file in manifest["files"].items()}}
    return [{"name": name, "digest": {"sha256": digests[name]}} for name in sorted(digests)]


def unsigned(why: str) -> Check:
    return Check("signature", FAIL, f"it is not signed: {why}", "signed", "unsigned", _FIX)


def check_signature(path: Optional[str], covered: List[Dict[str, Any]], key: Optional[Key]) -> Check:
    """`path` is the envelope, if there is one. Without a key it can only be shown to be damaged or stale."""
    if path is None:
        return unsigned(f"there is no {SIGNATURE}")
    try:
        with open_regular(path) as file:
            envelope = dsse.parse(file.read(_LIMIT))
        if envelope.payload_type != PAYLOAD_TYPE:
            raise ValueError("it holds no in-toto statement")
        statement = parse_object(envelope.payload)
        if (statement.get("_type"), statement.get("predicateType")) != (STATEMENT_TYPE, PREDICATE_TYPE):
            raise ValueError("it holds no SLSA provenance")
    except OSError as error:
        return Check("signature", UNKNOWN, f"cannot read {SIGNATURE}: {error.strerror}", fix="change its permissions")
    except ValueError as error:
        return Check("signature", FAIL, f"{SIGNATURE} is damaged: {error}", "signed", "damaged", _FIX)
    if statement.get("subject") != covered:
        detail = "the signature is for other content: the bundle was changed after it was signed"
        return Check("signature", FAIL, detail, "signed", "edited", _FIX)
    if key is None:
        return Check("signature", SKIPPED, "there is one, and no key to check it with", fix="give --key")
    if key.error:
        return from_error("signature", key.error)
    expected = f"signed by key {dsse.key_id(key.public)[:16]}"
    if dsse.is_signed_by(envelope, key.public):
        return Check("signature", PASS, expected, expected, expected)
    detail = f"not signed by {key.path}: it was signed with another key, or the signature was altered"
    return Check("signature", FAIL, detail, expected, "another signature", _FIX)
