import base64
import io
import json

import numpy as np
import pytest
from PIL import Image

from support.reported import DETECT, NO_GPU, PASSED, answer, detector, references
from trtbuild.board.formats import manifest
from trtbuild.board.job.gpu_checks.judge import judge
from trtbuild.bundle.diff import diff
from trtbuild.reporting.jobs import judge_bundle
from trtbuild.reporting.samples import gallery_of

ORANGE = (240, 120, 20)
SOURCE, ENGINE = (1, 0.875, 8, 8, 40, 32), (1, 0.8711, 8.25, 8, 40, 32)


def gallery(folder):
    return gallery_of(judge_bundle(str(folder)), {})


def sample(image=()):
    return references(Image.new("RGB", (64, 48), ORANGE), answer(SOURCE), image=image)


def test_the_engines_side_is_what_the_gpu_checks_were_answered():
    """A function stands in for the engine."""
    found, files = sample()
    content = manifest.read(str(detector(folder="plain", files=files)))
    assert content["model"]["detect"] == DETECT

    def infer(_profile, feed, _byte):
        return {name: value.repeat(len(feed["images"]), axis=0) for name, value in answer(ENGINE).items()}

    checks = judge(infer, content, found, {"tolerance": {}, "checks": ["parity"]}, lambda _: None)
    shown = gallery(detector(files=files, checks=json.loads(json.dumps(checks))))
    assert list(shown.samples[0].source.drawn) == [(1, 0.875, (8, 8, 40, 32))]
    assert list(shown.engine[0].drawn) == [(1, 0.8711, (8.25, 8, 40, 32))]
    assert not [found.key for found in diff("plain", "artifacts/net/orin") if "samples" in found.key]


@pytest.mark.parametrize(("checks", "why"), [(NO_GPU, "not run on a GPU"), (PASSED, "kept no detections")])
def test_the_sources_detections_never_stand_in_for_the_engines(checks, why):
    shown = gallery(detector(files=sample()[1], checks=checks))
    assert shown.samples[0].source.count == 1 and shown.engine == {} and why in shown.absent


def test_normalisation_and_channel_order_are_undone():
    image = {"channels": "bgr", "mean": [0.4, 0.5, 0.6], "std": [0.2, 0.3, 0.25]}
    url = gallery(detector(image, files=sample(image)[1])).samples[0].picture
    picture = Image.open(io.BytesIO(base64.b64decode(url.split(",")[1])))
    assert picture.size == (64, 48) and np.asarray(picture)[20, 20].tolist() == pytest.approx(ORANGE, abs=3)


def test_references_that_are_absent_damaged_or_unreadable_are_not_drawn():
    (detector(folder="damaged", files=sample()[1]) / "references.npz").write_bytes(b"PK")
    detector(folder="absent"), detector(folder="unreadable", files={"references.npz": b"PK\3\4"})
    for folder, why in (("absent", "no references"), ("damaged", "damaged"), ("unreadable", "cannot be drawn")):
        assert not gallery(folder).samples and why in gallery(folder).absent
