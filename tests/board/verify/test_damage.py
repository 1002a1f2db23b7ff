"""Seeded properties: no damaged bundle passes, nothing raises, and no size field decides what is allocated."""

import json
import struct
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

import trtbuild
from support.bundles import make_bundle, write
from support.plans import one_of_each, patched, ultralytics
from trtbuild.board.formats import manifest
from trtbuild.board.verify.junit import junit_report
from trtbuild.bundle import signing
from trtbuild.bundle.diff import diff

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=300, suppress_health_check=list(HealthCheck)
)
PLANS = [data for _, data in one_of_each().values()]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5) | st.sampled_from(["\ud800", "../x", "0" * 64]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["name", "id", "x"]), inner),
    max_leaves=4,
)


@pytest.fixture
def real_plans(shared_data):
    return [path.read_bytes() for path in sorted((shared_data / "plans").glob("*.engine"))]


def flip(data, at, bit):
    return patched(data, at, bytes([data[at] ^ 1 << bit]))


def resized(data):
    cuts = st.integers(0, len(data) - 1).map(lambda size: data[:size])
    return cuts | st.binary(min_size=1, max_size=9).map(lambda more: data + more)


def damaged(data):
    places = st.integers(0, min(len(data), 280) - 1) | st.integers(0, len(data) - 1)
    return resized(data) | st.builds(flip, st.just(data), places, st.integers(0, 7))


def judge(path, *arguments, **options):
    """Verifies, and renders the result in every way that a user can ask for."""
    result = trtbuild.verify(path, *arguments, **options)
    json.dumps([result.to_json(), trtbuild.inspect(path).to_json(), str(result.error())], allow_nan=False)
    junit_report([result])
    assert (result.error() is None) == (result.verdict == "pass")
    return result


@seeded
@given(st.data())
def test_no_cut_or_padded_plan_passes(real_plans, data):
    plan = (PLANS + real_plans)[data.draw(st.integers(0, len(PLANS + real_plans) - 1))]
    assert judge(write(data.draw(resized(plan)))).verdict == "fail"


@seeded
@given(st.data())
def test_no_bundle_with_a_damaged_file_passes(real_plans, data):
    plan = (PLANS + real_plans)[data.draw(st.integers(0, len(PLANS + real_plans) - 1))]
    bundle = make_bundle(plan=plan, files={"labels.txt": b"dog\n"})
    assert trtbuild.verify(bundle)
    path = bundle / data.draw(st.sampled_from(["model.engine", "manifest.json", "labels.txt"]))
    path.write_bytes(data.draw(damaged(path.read_bytes())))
    assert not judge(bundle)
    assert not judge(bundle, "drive-agx-orin")


def test_every_cut_and_a_flip_of_every_byte_of_a_manifest_is_caught():
    path = make_bundle() / "manifest.json"
    whole = path.read_bytes()
    cases = [case for at in range(len(whole)) for case in (whole[:at], flip(whole, at, at % 8))]
    for case in [*cases, whole + b"\n", whole + b" ", b" " + whole, whole.replace(b"\n", b"\r\n")]:
        path.write_bytes(case)
        with pytest.raises(trtbuild.Error):
            manifest.read("bundle")


@seeded
@given(st.data())
def test_no_damaged_signature_passes_with_the_key(data):
    if not Path("k.key").exists():
        signing.generate_keys(Path("k"))
        signing.sign(make_bundle("signed"), Path("k.key"))
        Path("whole").write_bytes(Path("signed", manifest.SIGNATURE).read_bytes())
    whole = Path("whole").read_bytes()
    hint = whole.index(b'"keyid"')
    at = data.draw(st.integers(0, len(whole) - 1))
    assume(not hint <= at <= whole.index(b'"sig"'))  # DSSE leaves the key id unsigned
    write(data.draw(st.sampled_from([whole[:at], flip(whole, at, at % 8)])), f"signed/{manifest.SIGNATURE}")
    assert judge("signed", key="k.pub").verdict == "fail"


@seeded
@given(st.data())
def test_a_well_sealed_manifest_of_any_shape_gives_an_answer(data):
    plugin = {"file": "p.so", "sha256": "0" * 64, "build_type": "Release", "creators": [{"name": "a", "version": "1"}]}
    content = place = manifest.read(str(make_bundle(files={"p.so": b"x"}, plugins=[plugin])))
    while True:
        key = data.draw(st.sampled_from(sorted(place) if isinstance(place, dict) else range(len(place))))
        if not (isinstance(place[key], dict | list) and place[key] and data.draw(st.integers(0, 3))):
            break
        place = place[key]
    place[key] = data.draw(JSON)
    write(manifest.encode(content), "bundle/manifest.json")
    if judge("bundle", "drive-agx-orin").checks[0].status == "pass":
        json.dumps(diff("bundle", str(make_bundle("other"))))


@seeded
@given(st.sampled_from([b"", b"ptrt", b"ftrt\0\0\0\0", b"vtrt\0\0\0\0", b"\x08\x07", b"\2\0\0\0{}"]), st.binary())
def test_no_bytes_raise(start, rest):
    assert not judge(write(start + rest), "drive-agx-xavier-10.0")


@pytest.mark.parametrize("plan", [*PLANS, ultralytics(PLANS[-1])], ids=lambda plan: plan[:4].hex())
def test_no_size_field_decides_what_is_allocated(plan):
    tracemalloc.start()
    try:
        for offset in range(0, 128, 4):
            for huge in (struct.pack("<I", 0x7FFFFFF0), struct.pack("<Q", 1 << 30), b"\xff" * 8):
                trtbuild.verify(write(patched(plan, offset, huge)))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1 << 20
