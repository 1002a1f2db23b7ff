from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support.bags import compressed, image, part_of, write_bag
from trtbuild.pictures import seeded_picture, video
from trtbuild.recordings import Sensors, read_frames
from trtbuild.recordings.variety import most_varied, picture_thumbnail


def scene(seed):
    return np.asarray(seeded_picture(np.random.default_rng(seed)).resize((64, 48)))


@pytest.mark.parametrize("kind", ["raw", "jpeg", "video"])
def test_a_red_light_does_not_fill_the_set(kind):
    random = np.random.default_rng(0)
    light = scene(99)
    waiting = [(light + random.normal(0, 2, light.shape)).clip(0, 255).astype(np.uint8) for _ in range(200)]
    drive = [*map(scene, range(10)), *waiting, *map(scene, range(10, 20))]
    if kind == "video":
        path = Path("drive.mp4")
        with video.writing(path, Fraction(10)) as add:
            for pixels in drive:
                add(Image.fromarray(pixels))
    else:
        path = part_of(
            write_bag("drive", {"/cam": [image(x) if kind == "raw" else compressed(x, kind) for x in drive]})
        )
    numbers = [frame.number for frame in read_frames([path], Sensors({"x": 1}), pytest.fail, 21)]
    assert numbers[:10] == list(range(10)) and numbers[11:] == list(range(210, 220))


def test_the_night_gets_its_share():
    drive = [*map(scene, range(40)), *(scene(seed) // 4 for seed in range(40, 80))]
    chosen = most_varied(dict(enumerate(map(picture_thumbnail, drive))), 40)
    assert len(chosen) == 40 and sum(number >= 40 for number in chosen) >= 5


def test_repeats_are_left_out_and_frames_that_are_all_alike_are_spread():
    thumbnails = [picture_thumbnail(scene(seed)) for seed in range(12)]
    assert len(most_varied({number: thumbnails[number // 20] for number in range(240)}, 64)) == 12
    assert most_varied(dict.fromkeys(range(101), thumbnails[0]), 5) == [0, 25, 50, 75, 100]
