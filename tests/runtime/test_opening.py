"""Opening a bundle, on the stand-ins: TensorRT 8.6.13.3 on a GPU of compute capability 8.7."""

import platform

import pytest

from support.bundles import compile_library, reseal, sha256, write
from support.echo_bundles import camera_bundle, camera_of, write_video
from support.plans import container_plan, patched


@pytest.fixture
def opening(stand_in):
    write_video(1, camera_of())
    return lambda bundle, code: stand_in("typed", bundle, 1, "frame=video", code=code).stderr


@pytest.mark.parametrize(
    ("changes", "code", "words"),
    [
        ({"plan": container_plan("8.6.1.6")}, 1, "built with TensorRT 8.6.1.6, the target has 8.6.13.3"),
        ({"plan": container_plan("8.6.13.3", "8.6")}, 1, "built for 8.6, the target is 8.7"),
        ({"plan": container_plan("1.4.0.76", mask=4)}, 1, "built with TensorRT-RTX"),
        ({"untrained": True}, 1, "UNTRAINED"),
        ({"checks": [{"id": "parity", "status": "fail"}]}, 1, "parity: failed at build time"),
        ({"format": 2}, 3, "newer format"),
        ({"engine": {"profiles": [{"name": "bare"}]}}, 1, "does not describe the engine"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_verify_refuses_is_not_loaded(opening, changes, code, words):
    refusal = opening(camera_bundle(camera_of(), **changes), code)
    assert words in refusal and "  fix  " in refusal


def test_a_changed_weight_a_bare_plan_and_no_file(opening):
    write(patched(container_plan(), 500, b"oops"), camera_bundle(camera_of()) / "model.engine")
    assert "bytes changed after the build" in opening("bundle", 1)
    assert "is not a bundle" in opening(write(container_plan()), 2)
    assert "No such file" in opening("gone", 2)


def test_a_camera_format_from_a_later_release_is_not_guessed_at(opening):
    assert "layout of the bundle's p010 frames" in opening(camera_bundle(camera_of() | {"format": "p010"}), 3)


def test_a_plugin_library_must_bring_its_creators(opening):
    data = compile_library("lib.so").read_bytes()
    plugin = {"file": "lib.so", "sha256": sha256(data), "build_type": "Release", "creators": [{"name": "Known"}]}
    bundle = camera_bundle(camera_of(), files={"lib.so": data}, plugins=[plugin], target={"arch": platform.machine()})
    opening(bundle, 0)
    reseal(bundle, lambda content: content["plugins"][0]["creators"].append({"name": "Known", "version": "2"}))
    assert "did not register Known version 2" in opening(bundle, 1)
