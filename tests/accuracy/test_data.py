"""Data sets as people have them, and whether their classes line up with a model's."""

import shutil
from pathlib import Path

import pytest

from support.labelled import answering, detections, picture, read_data, trial, write
from trtbuild import UsageError
from trtbuild.accuracy.scoring import score
from trtbuild.datasets.classes import line_up
from trtbuild.datasets.dataset import Dataset
from trtbuild.tasks.boxes.yolo_labels import read_objects

BOX = "1 0.5 0.5 0.5 0.5\n"


@pytest.fixture
def folders():
    for stem in ("set/images/val/a", "set/images/train/t", "set/valid/images/a", "set/train/images/t"):
        picture(f"{stem}.jpg")
        write(stem.replace("images", "labels") + ".txt", BOX)
    write("set/val.txt", "./images/val/a.jpg\n\n")
    write("set/lists/val.txt", "images\\val\\a.jpg\r\n")


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("set/data.yaml", "val: images/val"),
        ("set/data.yaml", "path: .\nval: [images/val]\ntest:\ndownload: |\n  print(1)"),
        ("set/data.yaml", "path: /on/another/machine\nval: images\\val"),
        ("set/data.yaml", "path: ../datasets/set\nval: val.txt"),
        ("set/data.yaml", "val: lists/val.txt"),
        ("set/data.yaml", "train: ../train/images\nval: ../valid/images\nnc: 2"),
        ("data.yml", "path: set\nval: images/val"),
        ("configs/data.yaml", "path: set\nval: images/val"),
    ],
)
def test_the_forms_of_data_yaml(folders, file, text):
    found = read_data(write(file, f"{text}\nnames: [no, 7 up]\n"), "detect")
    assert [(item.file.name, item.truth.name) for item in found.items] == [("a.jpg", "a.txt")]
    assert found.names == {0: "no", 1: "7 up"}


@pytest.mark.parametrize("place", ["set", "set/images", "set/images/val", "set/labels/val", "set/valid", "set/val.txt"])
def test_a_folder_is_scored_on_its_validation_part(folders, place):
    assert [item.truth.name for item in read_data(Path(place), "detect").items] == ["a.txt"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("train: images/train", "has no `val`"),
        ("val: images/vall", "'images/vall' is not there"),
        ("val: images/val\nnc: 3\nnames: [a]", "`nc` is 3, and there are 1 names"),
        ("val: images/val\nnames: {a: b}", "not a valid data set file"),
        ("val: images/val\n\tnames: [a]", "data.yaml:2: not valid YAML"),
        ("- a", "holds no keys"),
        ("val: labels", "holds no pictures"),
    ],
)
def test_a_wrong_data_yaml_names_its_fault(folders, text, message):
    with pytest.raises(UsageError, match=message):
        read_data(write("set/data.yaml", text), "detect")


@pytest.mark.parametrize("task", ["detect", "semantic", "classify"])
def test_no_labels_is_an_error(task):
    picture("data/a.jpg")
    with pytest.raises(UsageError, match="no labels found"):
        read_data(Path("data"), task)


def test_empty_label_files_are_no_labels_either():
    picture("data/a.jpg"), write("data/a.txt", "\n")
    with pytest.raises(UsageError, match="no labels found"):
        score(trial("data"), None)


def coco(name="a.jpg", **changes):
    annotation = {"id": 0, "image_id": 0, "category_id": 3, "bbox": [16, 12, 32, 24]}
    image = {"id": 0, "file_name": name, "width": 64, "height": 48}
    return {"images": [image], "annotations": [annotation], "categories": [{"id": 3, "name": "car"}], **changes}


@pytest.mark.parametrize(
    ("file", "stored", "named"),
    [
        ("annotations/instances_val2017.json", "val2017/a.jpg", "a.jpg"),
        ("annotations/instances_val2017.json", "images/val2017/a.jpg", "a.jpg"),
        ("valid/_annotations.coco.json", "valid/a.jpg", "a.jpg"),
        ("labels.json", "data/a.jpg", "a.jpg"),
        ("result.json", "images/a.jpg", "C:\\Users\\x\\a.jpg"),
    ],
)
def test_the_pictures_of_a_coco_file_are_found(file, stored, named):
    picture(f"set/{stored}"), write(f"set/{file}", coco(named))
    for place in ("set", f"set/{file}"):
        assert score(trial(place, classes=80), answering([detections([[2, 0.9, 16, 12, 48, 36]])])).value == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (coco("b.jpg"), "1 of the 1 pictures in .* are missing"),
        (coco(annotations=[]), "no labels found"),
        (coco(categories=[]), "one is not listed"),
        (
            coco(images=[{"id": 0, "file_name": "a.jpg", "width": 48, "height": 64}]),
            "not the size that it was labelled",
        ),
        (coco()["annotations"], "it is a list"),
        ({"a": 1}, "'categories' is missing"),
        ("{", "not a COCO annotation file"),
    ],
)
def test_a_wrong_coco_file_names_its_fault(content, message):
    picture("set/a.jpg")
    with pytest.raises(UsageError, match=message):
        score(trial(write("set/labels.json", content), classes=1), answering([detections([])]))


@pytest.mark.parametrize("text", [BOX, "\ufeff1.0\t.5  5e-1 0.5 0.5 \r\n\r\n", "1 .25 .25 .75 .25 .75 .75 # a polygon"])
def test_label_lines(text):
    (found,) = read_objects(write("a.txt", text), (100, 200), None)
    assert (found.category, found.box) == (1, [25, 50, 50, 100])


@pytest.mark.parametrize(
    "line", ["1 0,5 0,5 0,5 0,5", "car .5 .5 .5 .5", "1 50 50 9 9", "1 .5 .5 .5 .5 .9", "1 nan 0 0 0"]
)
def test_a_wrong_label_line_is_named(line):
    with pytest.raises(UsageError, match=r"a\.txt:2: "):
        read_objects(write("a.txt", BOX + line), (100, 200), None)


def test_the_digest_is_of_the_content_wherever_it_lies(folders):
    first = trial("set").digest
    assert trial(shutil.copytree("set", "copy")).digest == first
    write("set/valid/labels/a.txt", BOX.replace("1", "0"))
    assert trial("set").digest != first


def lined_up(names, labels, count, used=None):
    names = dict(enumerate(names)) if isinstance(names, list) else names
    return line_up(Dataset(Path("data"), [], names), names if used is None else used, labels, count)


@pytest.mark.parametrize(
    ("names", "labels", "count", "expected"),
    [
        (["Traffic_Light", "motorbike"], ["motorcycle", "x", "traffic light"], 3, {0: 2, 1: 0}),
        ({2: "a", 9: "b"}, None, 2, {2: 0, 9: 1}),
        (["a", "b"], ["LABEL_0", "LABEL_1"], 2, {0: 0, 1: 1}),
        (["person", "stop sign", "toothbrush"], None, 91, {0: 1, 1: 13, 2: 90}),
        ({13: "stop sign", 90: "toothbrush"}, None, 80, {13: 11, 90: 79}),
        (["person", "cat"], ["N/A", "person", "N/A", "cat"], 4, {0: 1, 1: 3}),
        (["crane", "dog", "crane"], ["crane", "dog", "crane"], 3, {0: 0, 1: 1, 2: 2}),
        (["n01443537", "tench"], ["n01440764 tench, Tinca tinca", "n01443537 goldfish"], 2, {0: 1, 1: 0}),
        (["n01440764", "n01443537"], ["tench", "goldfish"], 2, {0: 0, 1: 1}),
        (["0", "10", "2"], None, 11, {0: 0, 1: 10, 2: 2}),
    ],
)
def test_classes_line_up(names, labels, count, expected):
    assert lined_up(names, labels, count) == expected


@pytest.mark.parametrize(
    ("names", "labels", "count", "used", "cause"),
    [
        (["car", "van"], ["car", "truck"], 2, None, "no one class named van"),
        (["a", "b"], None, 3, None, "the model has 3 classes, and the data has 2"),
        (["a", "b"], None, 2, [2], "use class 2, and the data names 2"),
        ([], None, 2, [0, 5], "use class 5, and the model has 0 to 1"),
        ([], None, 91, [0], "does not name its classes"),
        (["crane"], ["crane", "crane"], 2, None, "no one class named crane"),
    ],
)
def test_classes_that_do_not_line_up_are_an_error(names, labels, count, used, cause):
    with pytest.raises(UsageError, match=cause):
        lined_up(names, labels, count, used)
