"""DSSE envelopes and their keys. The only part of a verification that needs a package: `cryptography`."""

import base64
import hashlib
import importlib
import json
from typing import Any, Dict, List, NamedTuple

from ..base.errors import UnavailableError, UsageError
from ..base.strict_json import parse_object
from ..base.text import read_text

PAYLOAD_TYPE = "application/vnd.in-toto+json"
STATEMENT_TYPE = "https://in-toto.io/Statement/v1"


class Envelope(NamedTuple):
    payload_type: str
    payload: bytes
    signatures: List[bytes]


def primitive(name: str) -> Any:
    """A module of `cryptography.hazmat.primitives`."""
    try:
        return importlib.import_module(f"cryptography.hazmat.primitives.{name}")
    except ImportError as error:
        fix = "pip install cryptography, or verify the bundle on a machine that has it"
        raise UnavailableError("signatures need the package `cryptography`, 3.1 or later", fix=fix) from error


def signed_bytes(payload_type: str, payload: bytes) -> bytes:
    """DSSE's pre-authentication encoding."""
    kind = payload_type.encode()
    return b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)


def _base64(text: Any) -> bytes:
    if not isinstance(text, str):
        raise ValueError("a payload or a signature is not text")
    standard = text.replace("-", "+").replace("_", "/").rstrip("=")
    data = base64.b64decode(standard + "=" * (-len(standard) % 4), validate=True)
    if base64.b64encode(data).decode().rstrip("=") != standard:
        raise ValueError("a payload or a signature is not base64")
    return data


def parse(data: bytes) -> Envelope:
    """Raises ValueError. Nothing in the result can be trusted until `is_signed_by` says so."""
    envelope = parse_object(data)
    kind = envelope.get("payloadType")
    signatures = envelope.get("signatures")
    if not isinstance(kind, str) or not isinstance(signatures, list) or not signatures:
        raise ValueError("it is not a DSSE envelope with a signature")
    found = [_base64(entry.get("sig") if isinstance(entry, dict) else None) for entry in signatures]
    return Envelope(kind, _base64(envelope.get("payload")), found)


def load_key(path: str, *, private: bool) -> Any:
    """An Ed25519 or ECDSA P-256 key from a PEM file."""
    what, other = ("private", "public") if private else ("public", "private")
    text = read_text(path, f"a {what} key")
    fix = f"name the {'.key' if private else '.pub'} file that `build-engine keygen` wrote"
    if f"{other.upper()} KEY-----" in text and f"{what.upper()} KEY-----" not in text:
        raise UsageError(f"{path} is a {other} key, and the {what} one is needed", fix=fix)
    if private and "ENCRYPTED" in text:
        raise UsageError(
            f"{path} is encrypted",
            fix="decrypt it on the way in: build-engine sign BUNDLE --key <(openssl pkey -in FILE)",
        )
    serialization, ec, ed25519 = map(primitive, ("serialization", "asymmetric.ec", "asymmetric.ed25519"))
    unsupported = UnavailableError(f"{path} is neither an Ed25519 nor an ECDSA P-256 key", fix=fix)
    try:
        pem = text.strip().encode()
        key = serialization.load_pem_private_key(pem, None) if private else serialization.load_pem_public_key(pem)
    except ValueError as error:
        raise UsageError(f"{path} is not a {what} key in PEM format", fix=fix) from error
    except TypeError as error:  # before 3.1 these functions need a backend
        raise UnavailableError("the package `cryptography` is too old", fix="upgrade it to 3.1 or later") from error
    except importlib.import_module("cryptography.exceptions").UnsupportedAlgorithm as error:
        raise unsupported from error
    public = key.public_key() if private else key
    if not isinstance(public, ed25519.Ed25519PublicKey) and not isinstance(getattr(public, "curve", 0), ec.SECP256R1):
        raise unsupported
    return key


def key_id(public_key: Any) -> str:
    serialization = primitive("serialization")
    der = public_key.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
    return hashlib.sha256(der).hexdigest()


def _algorithm(key: Any) -> List[Any]:
    return [primitive("asymmetric.ec").ECDSA(primitive("hashes").SHA256())] if hasattr(key, "curve") else []


def seal(payload_type: str, payload: bytes, private_key: Any) -> Dict[str, Any]:
    signature = private_key.sign(signed_bytes(payload_type, payload), *_algorithm(private_key))
    return {
        "payloadType": payload_type,
        "payload": base64.b64encode(payload).decode(),
        "signatures": [{"keyid": key_id(private_key.public_key()), "sig": base64.b64encode(signature).decode()}],
    }


def attest(subject: List[Dict[str, Any]], predicate_type: str, predicate: Dict[str, Any], private_key: Any) -> bytes:
    """The file of a signed in-toto statement."""
    statement = {"_type": STATEMENT_TYPE, "subject": subject, "predicateType": predicate_type, "predicate": predicate}
    return json.dumps(seal(PAYLOAD_TYPE, json.dumps(statement, sort_keys=True).encode(), private_key)).encode()


def is_signed_by(envelope: Envelope, public_key: Any) -> bool:
    """A key id is only a hint, which anybody can write, so every signature is tried."""
    invalid = importlib.import_module("cryptography.exceptions").InvalidSignature
    message = signed_bytes(envelope.payload_type, envelope.payload)
    candidates = list(envelope.signatures)
    if hasattr(public_key, "curve"):  # ECDSA signatures come as DER or as r and s side by side
        as_der = primitive("asymmetric.utils").encode_dss_signature
        raw = [signature for signature in envelope.signatures if len(signature) == 64]
        candidates += [as_der(int.from_bytes(one[:32], "big"), int.from_bytes(one[32:], "big")) for one in raw]
    for signature in candidates:
        try:
            public_key.verify(signature, message, *_algorithm(public_key))
        except invalid:
            continue
        return True
    return False
