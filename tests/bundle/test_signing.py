import base64
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric import ec

import trtbuild
from support.bundles import check, make_bundle, obstacles, reseal, sha256, write
from support.needs import need
from support.plans import container_plan
from trtbuild.board.formats import dsse
from trtbuild.board.formats.manifest import SIGNATURE
from trtbuild.bundle import signing

# The test vector of DSSE 1.0, from protocol.md of github.com/secure-systems-lab/dsse
VECTOR = {
    "payload": "aGVsbG8gd29ybGQ=",
    "payloadType": "http://example.com/HelloWorld",
    "signatures": [{"sig": "A3JqsQGtVsJ2O2xqrI5IcnXip5GToJ3F+FnZ+O88SjtR6rDAajabZKciJTfUiHqJPcIAriEGAHTVeCUjW2JIZA=="}],
}
X = 46950820868899156662930047687818585632848591499744589407958293238635476079160
Y = 5640078356564379163099075877009565129882514886557779369047442380624545832820


@pytest.fixture
def signed():
    private, _ = signing.generate_keys(Path("release"))
    signing.sign(make_bundle(), private)
    return Path("bundle")


def openssl(*arguments):
    subprocess.run([need("openssl", "compilers"), *arguments], check=True, capture_output=True)


@pytest.mark.parametrize("plus", ["+", "-"], ids=["standard", "url-safe"])
def test_dsses_published_vector(plus):
    key = ec.EllipticCurvePublicNumbers(X, Y, ec.SECP256R1()).public_key()
    envelope = dsse.parse(json.dumps(VECTOR).replace("+", plus).encode())
    assert dsse.signed_bytes(*envelope[:2]) == b"DSSEv1 29 http://example.com/HelloWorld 11 hello world"
    assert dsse.is_signed_by(envelope, key)
    assert not dsse.is_signed_by(envelope._replace(payload=b"hello worle"), key)
    assert not dsse.is_signed_by(envelope._replace(payload_type="http://example.com/Other"), key)


def test_a_signed_bundle_passes_strictly_and_only_with_its_key(signed):
    assert trtbuild.verify(signed, "drive-agx-orin", key="release.pub", strict=True)
    assert check(trtbuild.verify(signed), "signature").status == "skipped"
    assert trtbuild.verify(signed, "drive-agx-orin", strict=True).exit_code == 3


def test_the_envelope_holds_slsa_provenance_that_openssl_verifies(signed):
    envelope = json.loads((signed / SIGNATURE).read_text())
    payload = base64.b64decode(envelope["payload"])
    write(b"DSSEv1 28 application/vnd.in-toto+json %d %b" % (len(payload), payload), "message")
    write(base64.b64decode(envelope["signatures"][0]["sig"]), "sig")
    openssl("pkeyutl", "-verify", "-pubin", "-inkey", "release.pub", "-rawin", "-in", "message", "-sigfile", "sig")
    statement = json.loads(payload)
    assert statement["_type"] == "https://in-toto.io/Statement/v1"
    assert statement["predicateType"] == "https://slsa.dev/provenance/v1"
    assert {one["name"]: one["digest"]["sha256"] for one in statement["subject"]} == {
        name: sha256((signed / name).read_bytes()) for name in ("manifest.json", "model.engine")
    }
    assert statement["predicate"]["buildDefinition"]["resolvedDependencies"][0]["digest"] == {"sha256": sha256(b"onnx")}


def _forge_statement(bundle):
    envelope = json.loads((bundle / SIGNATURE).read_text())
    signing.sign(make_bundle(name="forged"), signing.generate_keys(Path("other"))[0])
    forged = json.loads((bundle / SIGNATURE).read_text())
    (bundle / SIGNATURE).write_text(json.dumps({**forged, "signatures": envelope["signatures"]}))


@pytest.mark.parametrize(
    "change",
    [
        lambda bundle: (bundle / SIGNATURE).unlink(),
        lambda bundle: signing.sign(bundle, signing.generate_keys(Path("other"))[0]),
        lambda bundle: reseal(bundle, lambda content: content.update(name="edited")),
        lambda bundle: make_bundle(plan=container_plan("8.6.1.6")),
        lambda bundle: write(json.dumps(VECTOR).encode(), bundle / SIGNATURE),
        _forge_statement,
    ],
    ids=["unsigned", "re-signed", "manifest edited", "engine replaced", "other envelope", "statement forged"],
)
def test_with_the_key_anything_else_fails(signed, change):
    change(signed)
    assert obstacles(trtbuild.verify(signed, key="release.pub")) == {"signature": "fail"}


def test_a_key_may_come_through_a_pipe(signed):
    with subprocess.Popen(["cat", "release.pub"], stdout=subprocess.PIPE) as cat:
        assert trtbuild.verify(signed, key=f"/dev/fd/{cat.stdout.fileno()}")


def test_a_bare_plan_is_unsigned(signed):
    assert obstacles(trtbuild.verify(write(container_plan()), key="release.pub")) == {"signature": "fail"}


def test_without_cryptography_the_answer_is_exit_3(signed):
    hiding = "import sys; sys.modules['cryptography'] = None; "
    script = "import trtbuild; sys.exit(trtbuild.verify('bundle', key='release.pub').exit_code)"
    assert subprocess.run([sys.executable, "-c", hiding + script]).returncode == 3


def test_p256_keys_work_and_other_kinds_cannot_be_checked(signed):
    for curve, exit_code in (("P-256", 0), ("P-384", 3)):
        openssl("genpkey", "-algorithm", "EC", "-pkeyopt", f"ec_paramgen_curve:{curve}", "-out", f"{curve}.key")
        openssl("pkey", "-in", f"{curve}.key", "-pubout", "-out", f"{curve}.pub")
        signing.sign(signed, Path("P-256.key"))
        assert trtbuild.verify(signed, key=f"{curve}.pub").exit_code == exit_code


@pytest.mark.parametrize(
    ("key", "words"), [("release.key", "is a private key"), ("gone", "cannot read"), ("bundle/manifest.json", "PEM")]
)
def test_a_wrong_key_file_is_wrong_usage(signed, key, words):
    with pytest.raises(trtbuild.UsageError, match=words):
        trtbuild.verify(signed, key=key)


def test_a_damaged_bundle_is_not_signed_and_keeps_its_signature(signed):
    before = (signed / SIGNATURE).read_bytes()
    write(container_plan("8.6.1.6"), signed / "model.engine")
    with pytest.raises(trtbuild.Error, match="was not signed"):
        signing.sign(signed, Path("release.key"))
    assert (signed / SIGNATURE).read_bytes() == before


@pytest.mark.parametrize("existing", ["k.key", "k.pub"])
def test_keygen_never_replaces_a_file(existing):
    write(b"mine", existing)
    with pytest.raises(trtbuild.UsageError, match="already exists"):
        signing.generate_keys(Path("k"))
    assert (os.listdir(), Path(existing).read_bytes()) == ([existing], b"mine")


def test_only_its_owner_can_read_a_private_key(signed):
    assert Path("release.key").stat().st_mode & 0o777 == 0o600
