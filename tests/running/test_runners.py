"""The line to the child that runs an engine. The child is real, and its GPU is a stand-in."""

import contextlib
from pathlib import Path

import numpy as np
import pytest

import support.stand_in_gpu
from trtbuild import UnavailableError, UsageError
from trtbuild.board.base import cuda
from trtbuild.running.runners import OnGpu

FRAMES = [np.full((4, 8), n, np.float32) for n in range(9)]


@pytest.fixture
def runner(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(support.stand_in_gpu.__file__).parent.parent))
    monkeypatch.setattr(cuda, "current_gpu", lambda: None)
    monkeypatch.setattr(OnGpu, "job", "support.stand_in_gpu:serve_job")
    with contextlib.closing(OnGpu(Path(), None, print)) as made:
        yield made


def test_one_child_serves_pictures_and_videos_of_any_length_and_passes_on_its_error(runner):
    for count in (9, 1, 0, 3):
        assert runner.infer({"x": FRAMES[4]})["y"].tolist() == FRAMES[8].tolist()
        assert [y["y"][0, 0] for y in runner.map({"x": x} for x in FRAMES[:count])] == list(range(0, 2 * count, 2))
    with pytest.raises(UsageError, match="must be float32"):
        list(runner.map({"x": x.astype(float)} for x in FRAMES))


def test_with_no_gpu_the_recipe_is_offered(monkeypatch):
    def refuse():
        raise UnavailableError("there is no GPU here", fix="get one")

    monkeypatch.setattr(cuda, "current_gpu", refuse)
    with contextlib.closing(OnGpu(Path(), None, print)) as runner, pytest.raises(UnavailableError, match="the recipe"):
        runner.infer({"x": FRAMES[0]})
