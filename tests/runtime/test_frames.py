"""Frames, batches and runs in flight, on stand-ins whose engine gives back its input."""

from pathlib import Path

import numpy as np
import pytest

from support.bundles import reseal
from support.echo_bundles import camera_bundle, camera_of, check_mistakes, echo_bundle, write_video
from trtbuild.pictures.frames import decode


def answers(dtype=np.uint8):
    return np.fromfile("answers.bin", dtype)


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("kind", ["nv12", "i420", "bgr", "rgba", "uyvy", "grey"])
def test_every_kind_of_memory_and_way_to_run_gives_the_engine_the_frames_bytes(stand_in, kind, count):
    camera = camera_of(format=kind)
    frames = write_video(4, camera)
    stand_in("answers", camera_bundle(camera), "video", "rig", count)
    batches = [[(first + n) % 4 for n in range(count)] for first in range(4)]
    assert np.array_equal(answers(), frames[batches].ravel())


def test_an_output_whose_size_depends_on_the_data(stand_in):
    frames = write_video(5, camera_of())
    frames[:, 0, 0] = sizes = [3, 0, 150, 7, 170]
    frames.tofile("video")
    first = {"name": "first", "mode": "output", "dtype": "uint8", "shape": [-1]}
    reseal(camera_bundle(camera_of()), lambda content: content["engine"]["tensors"].append(first))
    stand_in("answers", "bundle", "video", "single", 1, "no-graph")
    assert answers().tobytes() == b"".join(x.tobytes() + x.tobytes()[:n] for x, n in zip(frames, sizes, strict=True))


def test_no_graph_is_recorded_for_a_dla(stand_in):
    frames = write_video(2, camera_of())
    bundle = camera_bundle(camera_of(), engine={"options": {"dla_core": 0}})
    stand_in("answers", bundle, "video", "single", 1, "no-graph")
    assert np.array_equal(answers(), frames.ravel())


def test_a_ring_of_more_buffers_than_graphs_are_kept_for(stand_in):
    frames = write_video(70, camera_of())
    stand_in("answers", camera_bundle(camera_of()), "video", "single", 1)
    assert np.array_equal(answers(), frames.ravel())


@pytest.mark.parametrize("keys", [{"format": "nv12"}, {"format": "i420"}, {"format": "bgr"}, {"plugin": True}], ids=str)
def test_an_engine_that_was_built_for_padded_rows_sees_the_same_picture(stand_in, keys):
    padded, dense = camera_of(pitch=64, **keys), camera_of(**keys)
    frames = write_video(2, dense)
    stand_in("typed", camera_bundle(padded), 2, "frame=video")
    for seen, frame in zip(answers().reshape(2, *padded["shape"]), frames, strict=True):
        assert decode(seen, padded) == decode(frame, dense)


def test_a_rig_beside_an_array(stand_in):
    camera = camera_of() | {"inputs": {"surround": "images", "rear": "back"}}
    inputs = {
        "surround": ("uint8", [-1, 3, *camera["shape"]]),
        "intrinsics": ("float32", [-1, 4]),
        "rear": ("uint8", [-1, *camera["shape"]]),
    }
    given = [write_video(6, camera, "a"), np.arange(8, dtype=np.float32), write_video(2, camera, "c")]
    given[1].tofile("b")
    bundle = echo_bundle(inputs, {"camera": camera})
    stand_in("typed", bundle, 2, "rear=c", "surround=a", "intrinsics=b")
    assert Path("answers.bin").read_bytes() == b"".join(array.tobytes() for array in given)
    refusal = stand_in("typed", bundle, 2, "rear=c", "surround=c", "intrinsics=b", code=2).stderr
    assert "does not take 2 of [9, 20] for 'surround'" in refusal
    assert "no frame was given for 'rear'" in stand_in("typed", bundle, 2, "surround=a", "intrinsics=b", code=2).stderr


def test_threads_on_their_own_and_on_shared_profiles_agree_with_one(stand_in):
    write_video(4, camera_of())
    stand_in("threads", camera_bundle(camera_of()), "video", 20)


def test_each_mistake_is_named_and_leaves_the_context_working(stand_in):
    write_video(1, camera_of())
    check_mistakes(stand_in("misuse", camera_bundle(camera_of()), "video").stdout)


@pytest.mark.parametrize(
    ("keys", "stated", "taken"),
    [
        ({}, ("bt601", "limited"), "bt601,limited"),
        ({"standard": "bt709", "range": "full"}, ("BT709", "Full"), "bt709,full"),
        ({"standard": "bt709", "range": "full"}, ("", ""), "bt709,full"),
        ({"format": "bgr"}, ("bt709", "full"), ",full"),
    ],
)
def test_a_frame_in_the_engines_colours_is_taken(stand_in, keys, stated, taken):
    assert stand_in("colours", camera_bundle(camera_of(**keys)), *stated).stdout.strip() == taken


@pytest.mark.parametrize(
    ("kind", "stated", "message"),
    [
        ("nv12", ("bt709", "full"), "is bt709 in full range, and the engine takes nv12 bt601 in limited range"),
        ("uyvy", ("", "full"), "is bt601 in full range, and the engine takes uyvy bt601 in limited range"),
        ("i420", ("bt2020", ""), "is bt2020 in limited range"),
        ("grey", ("", "limited"), "is in limited range, and the engine takes grey in full range"),
    ],
)
def test_a_frame_in_other_colours_is_refused(stand_in, kind, stated, message):
    assert message in stand_in("colours", camera_bundle(camera_of(format=kind)), *stated, code=2).stderr
