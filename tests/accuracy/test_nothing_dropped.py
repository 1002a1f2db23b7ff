"""Every labelled sample is scored, or an error names it. Nothing else is scored."""

import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support.labelled import answering, picture, read_data, trial, write
from trtbuild import UsageError
from trtbuild.accuracy.scoring import score
from trtbuild.board.base.media import files_below

BOX = "1 0.5 0.5 0.5 0.5\n"


def names(place, task="detect", outputs=()):
    return [item.file.name for item in read_data(Path(place), task, outputs).items]


def labelled(stem, suffix=".jpg"):
    picture(stem + suffix)
    write(stem.replace("images", "labels") + ".txt", BOX)


def coco(path, *files, labelled=(0,)):
    images = [{"id": number, "file_name": name} for number, name in enumerate(files)]
    boxes = [{"image_id": number, "category_id": 1, "bbox": [1, 1, 9, 9]} for number in labelled]
    return write(path, {"images": images, "annotations": boxes, "categories": [{"id": 1, "name": "car"}]})


@pytest.fixture
def layouts():
    labelled("yolo/images/val/a")
    write("yolo/data.yaml", "val: images/val")
    write("yolo/val.txt", "images/val/a.jpg\n")
    labelled("flat/a")
    picture("classes/cat/a.jpg")
    picture("masked/images/a.jpg")
    picture("masked/masks/a.png")


def test_a_picture_is_known_by_its_content_whatever_its_suffix(layouts):
    labelled("yolo/images/val/b", ".gif")
    picture("classes/__background__/c.png").rename("classes/__background__/c")
    write("classes/cat/README", "Cats.")
    assert names("yolo") == ["a.jpg", "b.gif"]
    assert names("classes", "classify") == ["c", "a.jpg"]


@pytest.mark.parametrize(
    ("place", "task", "file", "message"),
    [
        ("yolo", "detect", "yolo/images/val/lost.heic", "format that cannot be read"),
        ("yolo", "detect", "yolo/labels/val/lost.txt", "belong to no picture"),
        ("yolo/labels/val", "detect", "yolo/labels/val/night/lost.txt", "belong to no picture"),
        ("flat", "detect", "flat/lost.txt", "belong to no picture"),
        ("classes", "classify", "classes/cat/lost.HEIC", "format that cannot be read"),
        ("classes", "classify", "classes/cat/lost.mp4", "has videos"),
        ("masked", "semantic", "masked/masks/lost.png", "belong to no picture"),
        ("masked", "semantic", "masked/masks/a_2.tif", "belong to no picture"),
    ],
)
@pytest.mark.parametrize("is_link", [False, True])
def test_what_cannot_be_scored_is_named(layouts, place, task, file, message, is_link):
    write(file, BOX)
    if is_link:
        os.remove(file)
        os.symlink("gone", file)
    with pytest.raises(UsageError, match="lead nowhere" if is_link else message) as raised:
        names(place, task)
    assert Path(file).name in str(raised.value.details)


def test_notes_and_other_renderings_are_no_orphans(layouts):
    write("yolo/labels/val/classes.txt", "0\n1\n")
    write("flat/README.txt", "2 cameras, 30 frames")
    picture("masked/masks/a_color.png")
    assert names("yolo") == names("flat") == names("masked", "semantic") == ["a.jpg"]


def test_a_list_may_choose_among_the_labels_and_may_not_lose_any(layouts):
    labelled("yolo/images/val/b")
    assert names("yolo/val.txt") == ["a.jpg"]
    for line in ("images/val/gone.heic", "images/val/b"):
        with pytest.raises(UsageError, match=r"1 of the 2 pictures .* are missing"):
            names(write("yolo/val.txt", f"images/val/a.jpg\n{line}\n"))
    os.remove("yolo/labels/val/b.txt")
    os.symlink("gone", "yolo/labels/val/b.txt")
    with pytest.raises(UsageError, match=r"b\.txt leads to no file"):
        names(write("yolo/val.txt", "images/val/a.jpg\nimages/val/b.jpg\n"))


def test_a_picture_needs_a_mask_for_every_output_or_for_none():
    for file in ("images/a.jpg", "images/b.jpg", "road/a.png", "road/b.png", "lanes/a.png"):
        picture(file)
    with pytest.raises(UsageError, match="none for 'lanes'"):
        names(".", "semantic", ("road", "lanes"))


def test_our_own_drawings_are_no_data(layouts):
    for folder in ("yolo/images/val", "classes/cat", "classes/out", "masked/images"):
        picture(f"{folder}/a.detections.jpg")
        picture(f"{folder}/a.classes.jpg")
        write(f"{folder}/a.outputs.npz", "")
    write("yolo/val.txt", "images/val/a.detections.jpg\nimages/val/a.jpg\n")
    listed = coco("yolo/images/val/labels.json", "a.jpg", "a.detections.jpg")
    assert names("yolo") == names("yolo/val.txt") == names(listed) == ["a.jpg"]
    assert names("classes", "classify") == names("masked", "semantic") == ["a.jpg"]
    assert read_data(Path("classes"), "classify").names == {0: "cat"}
    assert files_below(Path("classes")) == [Path("classes/cat/a.jpg")]
    with pytest.raises(UsageError, match="labels for drawings"):
        names(coco(listed, "a.jpg", "a.detections.jpg", labelled=(0, 1)))


@pytest.mark.parametrize("text", ["val: ../valid/images", "val: ../valid", "path: .\nval: valid/images"])
def test_another_data_set_s_folder_is_never_taken(text):
    for stem in ("valid/images/other", "set/valid/images/own", "set/train/images/t"):
        labelled(stem)
    assert names(write("set/data.yaml", text)) == ["own.jpg"]
    os.rename("set/valid", "set/gone")
    with pytest.raises(UsageError, match="is not there"):
        names("set/data.yaml")


def test_a_coco_file_takes_no_namesakes_from_another_folder():
    for file in ("train/1.jpg", "train/2.jpg", "valid/1.jpg"):
        picture(file)
    with pytest.raises(UsageError, match="1 of the 2 pictures"):
        names(coco("valid/_annotations.coco.json", "1.jpg", "2.jpg"))
    with pytest.raises(UsageError, match="2 of the 2 pictures"):
        names(coco("valid/_annotations.coco.json", "day/1.jpg", "night/1.jpg"))
    with pytest.raises(UsageError, match="several folders"):
        names(coco("annotations/all.json", "1.jpg"))


def scored(masks, answer=(0, 0, 0, 0), classes=2):
    Path("masks").mkdir(exist_ok=True)
    for number, mask in enumerate(masks):
        picture(f"images/{number}.jpg", (4, 1))
        mask.save(f"masks/{number}.png")
    ours = trial(".", "semantic", classes, size=(4, 1), head={"forms": [{"classes": classes}]})
    return score(ours, answering({"y": np.array([[answer]], np.int32)} for _ in masks)).value


def mask(ground, paint, dtype=np.uint8):
    return Image.fromarray(np.array([[ground, ground, ground, paint]], dtype))


ONE_PIXEL_IN_FOUR = {
    "one bit": mask(0, 1, bool),
    "16 bits": mask(0, 65535, np.uint16),
    "16 bits, numbered": mask(0, 1, np.uint16),
    "black on clear": mask((0, 0, 0, 0), (0, 0, 0, 255)),
    "white on clear white": mask((255, 0), (255, 255)),
    "half-clear red": mask((0, 0, 0, 0), (255, 0, 0, 128)),
    "opaque": mask((0, 255), (255, 255)),
}


@pytest.mark.parametrize("form", ONE_PIXEL_IN_FOUR)
def test_a_model_that_finds_nothing_scores_the_same_on_every_form_of_mask(form):
    assert scored([ONE_PIXEL_IN_FOUR[form]]) == 0.375
    assert scored([ONE_PIXEL_IN_FOUR[form]], (0, 0, 0, 1)) == 1


def test_what_white_and_black_mean_is_told_by_all_the_masks():
    assert scored([mask(0, 255), mask(0, 1, bool), mask(0, 65535, np.uint16)]) == 0.375
    painted_over = mask((0, 255), (0, 255))
    assert scored([mask((0, 0), (0, 255)), painted_over, painted_over]) == 3 / 12 / 2


@pytest.mark.parametrize(
    ("stored", "classes", "message"),
    [
        (mask(0, 255), 3, "show only class 0"),
        (mask(0, 0), 2, "show only class 0"),
        (mask((0, 1), (0, 2)), 3, "degrees of transparency"),
    ],
)
def test_masks_on_which_a_blind_model_would_be_perfect_are_refused(stored, classes, message):
    with pytest.raises(UsageError, match=message):
        scored([stored], classes=classes)


def test_class_numbers_in_16_bit_colour_are_refused():
    import cv2

    scored([mask(0, 255)])
    cv2.imwrite("masks/0.png", np.ones((1, 4, 3), np.uint16))
    with pytest.raises(UsageError, match="several channels of 16 bits"):
        scored([])


def test_a_mask_has_the_size_limit_of_a_picture():
    with pytest.raises(UsageError, match=r"(?s)0\.png is too large.*13000x13000"):
        scored([Image.new("1", (13000, 13000))])
