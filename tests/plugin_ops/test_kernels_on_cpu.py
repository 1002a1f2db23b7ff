"""The library's real source, through its V3 adapter, on a stand-in for the GPU."""

import ctypes
import struct

import numpy as np
import pytest

from support.plugin_cases import CASES, assert_same_outputs, feeds_of
from support.plugins_on_cpu import compile_for_cpu, run_on_cpu
from trtbuild.plugin_ops import ReferenceSession
from trtbuild.plugin_ops.session import REFERENCES, attributes_of


@pytest.fixture(scope="session")
def library(once, headers):
    return once("on-cpu", lambda folder: compile_for_cpu(folder, headers))


@pytest.mark.parametrize("name", CASES)
def test_kernels_match_the_reference(library, monkeypatch, name):
    model, feeds = CASES[name]()[0], feeds_of(name, 3)
    expected = ReferenceSession(model).run(None, feeds)
    outcomes = []
    for creator, reference in REFERENCES.items():

        def kernels(inputs, attributes, op=creator.name, reference=reference):
            outcome, outputs = run_on_cpu(library, op, inputs, attributes, like=reference(inputs, attributes))
            outcomes.append(outcome)
            return outputs

        monkeypatch.setitem(REFERENCES, creator, kernels)
    actual = ReferenceSession(model).run(None, feeds)
    assert set(outcomes) == {"ran"}
    assert_same_outputs(actual, expected)


@pytest.mark.parametrize("name", [name for name in CASES if name.startswith("voxelize")])
def test_pillars_have_the_references_bits_in_whatever_order_threads_run(library, name):
    model, feeds = CASES[name]()[0], feeds_of(name, 2)
    node = model.graph.node[0]
    expected = ReferenceSession(model).run(None, feeds)
    for _ in range(2):
        _, actual = run_on_cpu(library, node.op_type, feeds.values(), attributes_of(node), like=expected)
        assert [each.tobytes() for each in actual] == [each.tobytes() for each in expected]


@pytest.mark.parametrize(
    ("name", "change", "complaint"),
    [
        ("yolo", {"iou": None}, "attribute 'iou' is missing"),
        ("yolo", {"iou": 1}, "attribute 'iou' must hold floats"),
        ("yolo", {"score": float("nan")}, "attribute 'score' holds nan"),
        ("yolo", {"candidates": 4097}, "holds 4097, which is not from 1 to 4096"),
        ("yolo", {"anchors": [1.0, 2.0]}, "attribute 'anchors' has 2 values, not 10"),
        ("yolo", {"anchor_counts": [1] * 9}, "more than 8 heads"),
        ("yolo", {"classes": 6}, "input 0 has shape (1, 30, 6, 8), not (any, 33, any, any)"),
        ("camera-nv12-pitched", {"pitch": 100}, "attribute 'pitch' holds 100"),
        ("camera-nv12-pitched", {"pitch": 512}, "input 0 has shape (1, 171, 64), not (any, 171, 128)"),
        ("camera-nv12-pitched", {"frame_size": [113, 200]}, "'frame_size' is odd"),
        ("camera-nv12-pitched", {"layout": "nv21"}, "'layout' is not"),
        ("camera-nv12-pitched", {"window": [0, 0, 0, 5]}, "no area"),
        ("proposal", {"anchors": [1.0] * 5}, "not 1 to 64 boxes"),
        ("crops", {"crop_size": [16384, 16384]}, "over 2^30 values"),
        ("voxelize", {"range": [0.0, 0, 0, 1, 1, 0]}, "'range' does not end above its start"),
        ("voxelize", {"points": 257}, "holds 257, which is not from 1 to 256"),
        ("voxelize", {"columns": 5}, "input 0 has shape (1, 3000, 4), not (any, any, 5)"),
    ],
)
def test_wrong_attributes_are_refused_with_the_reason(library, capfd, name, change, complaint):
    node = CASES[name]()[0].graph.node[0]
    attributes = {key: value for key, value in {**attributes_of(node), **change}.items() if value is not None}
    outcome, _ = run_on_cpu(library, node.op_type, feeds_of(name, 1).values(), attributes, like=[])
    assert outcome in ("not created", "shapes refused")
    assert complaint in capfd.readouterr().err


@pytest.mark.parametrize(
    ("shapes", "complaint"),
    [
        ([(1, 3, 4, 4)], "it has 1 inputs, not 2"),
        ([(1, 3, 4, 4), (2, 12, 4, 4)], "different batch sizes"),
        ([(1, 3, 4, 4), (1, 12, 4, 5)], "scores and deltas differ in size"),
        ([(1, 3, 0, 4), (1, 12, 0, 4)], "an input is empty"),
    ],
)
def test_inputs_that_disagree_are_refused(library, capfd, shapes, complaint):
    node = CASES["proposal"]()[0].graph.node[0]
    inputs = [np.zeros(shape, np.float32) for shape in shapes]
    assert run_on_cpu(library, node.op_type, inputs, attributes_of(node), like=[])[0] == "shapes refused"
    assert complaint in capfd.readouterr().err


def test_the_form_that_v2_plugins_are_saved_in(library):
    saved = struct.pack("<2I", 1, 3)
    saved += struct.pack("<I9s2I2i", 9, b"crop_size", 0, 2, 7, 5)
    saved += struct.pack("<I3s2If", 3, b"iou", 1, 1, 0.5)
    saved += struct.pack("<I6s2I4s", 6, b"layout", 2, 4, b"nv12")
    save_again, out = ctypes.CDLL(library).save_again, ctypes.create_string_buffer(len(saved))
    assert (save_again(saved, len(saved), out), out.raw) == (len(saved), saved)
    damaged = [saved[:size] for size in range(len(saved))] + [saved + b"\0", b"\2" + saved[1:]]
    assert {save_again(each, len(each), out) for each in damaged} == {-1}
