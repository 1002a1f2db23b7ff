"""Embeddings, keypoints and text in C++, against Python's reading of the same tensors."""

import json

import numpy as np
import pytest

from support.echo_bundles import echo_bundle
from trtbuild.board.tasks.embedding.task import unit_vectors
from trtbuild.board.tasks.registry import open_task

RANDOM = np.random.default_rng(0)
LABELS = ["京", "", "a"]
OUTPUTS = {
    "embed": {"embedding": unit_vectors(RANDOM.normal(size=(2, 6)))},
    "keypoints": {"keypoints": RANDOM.random((2, 3, 3), np.float32)},
    "ocr": {"characters": np.int32([[0, -2, 1, -1, 2, 3, 2], [-1] * 7]), "text_score": np.float32([[0.75], [0]])},
}


def printed(stand_in, model, outputs):
    np.zeros(2, np.float32).tofile("input")
    bundle = echo_bundle({"x": ("float32", [-1, 1])}, model, outputs)
    return list(map(json.loads, stand_in("typed", bundle, 2, "x=input").stdout.splitlines()))


@pytest.mark.parametrize(("task", "section"), [("embed", "embed"), ("top-down", "keypoints"), ("ocr", "ocr")])
def test_each_row(stand_in, task, section):
    outputs = OUTPUTS[section]
    model = {"head": {"task": task}, section: {"in_engine": True}, "labels": LABELS}
    expected = [open_task(model).predict({name: x[row:] for name, x in outputs.items()}) for row in range(2)]
    for found, wanted in zip(printed(stand_in, model, outputs), expected, strict=True):
        if task == "ocr":
            assert found == wanted._asdict()
        elif task == "embed":
            assert found == pytest.approx([wanted.similarity(expected[0]), *wanted.vector])
        else:
            assert found == pytest.approx(np.ravel(wanted))


def test_a_raw_output_of_a_results_name_is_no_result(stand_in):
    assert printed(stand_in, {"head": {"task": "embed"}, "embed": None}, OUTPUTS["embed"]) == []
