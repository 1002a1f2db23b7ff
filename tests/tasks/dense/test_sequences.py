"""A flow takes each frame with the next, from a folder or a video."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support.dense_models import SIZE, seeded
from support.frameworks import open_recipe
from support.small_models import write_recipe
from trtbuild import UsageError
from trtbuild.feeds import Feeder
from trtbuild.pictures import sequences, video
from trtbuild.pipeline.preview import preview
from trtbuild.pipeline.setup import make_setup
from trtbuild.stages.export.step import export


@pytest.mark.parametrize(
    ("names", "pairs", "lone"),
    [
        ("1 2 3", "1,2 2,3", ""),
        ("a b c", "a,b b,c", ""),
        ("1 2 3 5 6 9", "1,2 2,3 5,6", "9"),
        ("10 20 30", "10,20 20,30", ""),
        ("x/1 x/2 y/1 y/2", "x/1,x/2 y/1,y/2", ""),
        ("7_10 7_11 8_10 8_11 cover", "7_10,7_11 8_10,8_11", "cover"),
        ("7_a 7_b 8_a 8_b", "7_a,7_b 8_a,8_b", ""),
        ("1_rgb 2_rgb 3_rgb", "1_rgb,2_rgb 2_rgb,3_rgb", ""),
        ("first/1 first/2 second/1 second/2", "first/1,second/1 first/2,second/2", ""),
    ],
)
def test_which_files_make_a_pair(names, pairs, lone):
    warnings = []
    found = sequences.group(list(map(Path, names.split())), {"first": 1, "second": 1}, warnings.append)
    assert " ".join(",".join(map(str, pair)) for pair in found) == pairs
    assert [text.rpartition(": ")[2] for text in warnings] == lone.split()


def recipe_for_video(frames):
    """Each frame is 2 levels brighter than the last."""
    with video.writing(Path("drive.mp4"), Fraction(10)) as add:
        for number in range(frames):
            add(Image.new("RGB", SIZE, (20 + 2 * number,) * 3))
    head = {"name": "flow", "unit": "cells"}
    return open_recipe(write_recipe(source=seeded("flow"), head=head, checks={"samples": "drive.mp4"}))


def steps(feeds):
    return np.array([255 * (feed["second"] - feed["first"]).mean() for feed in feeds])


def test_run_and_the_checks_take_neighbours_from_a_long_video():
    context = recipe_for_video(110)
    feeder = Feeder(preview(context)[0], None)
    (take,) = feeder.samples([Path("drive.mp4")], ())
    all_steps = steps(feed.arrays for feed in feeder.frames(take))
    chosen = steps(make_setup(context, export(context)).samples.feeds(0))
    assert len(all_steps) == 109 and all_steps.mean() == pytest.approx(2, abs=0.05)
    assert 1 < len(chosen) <= 64 and np.isin(chosen, all_steps).all()


def test_a_video_of_one_frame_is_refused():
    feeder = Feeder(preview(recipe_for_video(1))[0], None)
    with pytest.raises(UsageError, match="no frame follows"):
        list(feeder.frames([Path("drive.mp4")]))
