"""Was this very bundle signed, and by the holder of this key?"""

from typing import Any, Dict, List, NamedTuple, Optional

from ..base.check import FAIL, PASS, SKIPPED, UNKNOWN, Check, from_error
from ..base.errors import UnavailableError
from ..base.files import open_regular
from ..base.strict_json import parse_object
from ..formats import check_record, dsse
from ..formats.manifest import MANIFEST, RECORD_SIGNATURE, SIGNATURE

_LIMIT = 8 << 20


class Signed(NamedTuple):
    """One of the two things in a bundle that have a signature."""

    check: str
    file: str
    predicate_type: str
    predicate: str
    what: str
    fix: str


OF_BUNDLE = Signed(
    "signature",
    SIGNATURE,
    "https://slsa.dev/provenance/v1",
    "SLSA provenance",
    "the bundle",
    "get the bundle again from whoever holds the key; if that is you: build-engine sign BUNDLE --key KEY",
)
OF_RECORD = Signed(
    "check-signature",
    RECORD_SIGNATURE,
    check_record.PREDICATE_TYPE,
    "statement about a check",
    "the record",
    "have the key's holder run `build-engine check BUNDLE --sign KEY`, or `build-engine sign` if they trust the record",
)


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


def unsigned(why: str, signed: Signed = OF_BUNDLE) -> Check:
    return Check(signed.check, FAIL, f"it is not signed: {why}", "signed", "unsigned", signed.fix)


def check_signature(
    path: Optional[str], covered: List[Dict[str, Any]], key: Optional[Key], signed: Signed = OF_BUNDLE
) -> Check:
    """`path` is the envelope, if there is one. Without a key it can only be shown to be damaged or stale."""
    if path is None:
        return unsigned(f"there is no {signed.file}", signed)
    try:
        with open_regular(path) as file:
            envelope = dsse.parse(file.read(_LIMIT))
        if envelope.payload_type != dsse.PAYLOAD_TYPE:
            raise ValueError("it holds no in-toto statement")
        statement = parse_object(envelope.payload)
        if (statement.get("_type"), statement.get("predicateType")) != (dsse.STATEMENT_TYPE, signed.predicate_type):
            raise ValueError(f"it holds no {signed.predicate}")
    except OSError as error:
        return Check(
            signed.check, UNKNOWN, f"cannot read {signed.file}: {error.strerror}", fix="change its permissions"
        )
    except ValueError as error:
        return Check(signed.check, FAIL, f"{signed.file} is damaged: {error}", "signed", "damaged", signed.fix)
    if statement.get("subject") != covered:
        detail = f"the signature is for other content: {signed.what} was changed after it was signed"
        return Check(signed.check, FAIL, detail, "signed", "edited", signed.fix)
    if key is None:
        return Check(signed.check, SKIPPED, "there is one, and no key to check it with", fix="give --key")
    if key.error:
        return from_error(signed.check, key.error)
    expected = f"signed by key {dsse.key_id(key.public)[:16]}"
    if dsse.is_signed_by(envelope, key.public):
        return Check(signed.check, PASS, expected, expected, expected)
    detail = f"not signed by {key.path}: it was signed with another key, or the signature was altered"
    return Check(signed.check, FAIL, detail, expected, "another signature", signed.fix)
