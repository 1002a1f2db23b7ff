"""KITTI, BDD100K and Pascal VOC, their regions that do not count, and `accuracy.classes`."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support.labelled import answering, detections, picture, read_data, trial, write
from trtbuild.accuracy.scoring import score
from trtbuild.board.base.errors import UsageError

LABELS = ["person", "car", "truck"]
CAR = (1, 0.5, 8, 8, 24, 24)
STRAY = (1, 0.9, 40, 10, 50, 20)  # it outranks the car, and so halves the score unless it is ignored
CAR_BOX = CAR[2:]
STRAY_BOX = STRAY[2:]
AROUND_STRAY = (32, 0, 64, 48)


def kitti(name, box):
    return "{} 0.00 0 -1.58 {} {} {} {} 1.65 1.67 3.64 -0.65 1.71 46.70 -1.59\n".format(name, *box)


def voc_object(name, box, more=""):
    corners = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>".format(*box)
    return f"<object>{more}<name>{name}</name><bndbox>{corners}</bndbox></object>"


def voc(*objects, size=(64, 48)):
    sides = "<width>{}</width><height>{}</height>".format(*size)
    return f"<annotation><filename>renamed.jpg</filename><size>{sides}</size>{''.join(objects)}</annotation>"


def bdd(name, box, **attributes):
    return {"category": name, "attributes": attributes, "box2d": dict(zip(("x1", "y1", "x2", "y2"), box, strict=True))}


def value(place, *rows, labels=LABELS, **keys):
    return score(trial(place, labels=labels, **keys), answering([detections(rows)])).score.value


def as_kitti(*lines):
    picture("set/training/image_2/000000.png")
    write("set/training/label_2/000000.txt", kitti("Car", CAR_BOX) + "".join(lines))
    return "set"


def as_voc(*objects):
    picture("set/JPEGImages/a.jpg")
    write("set/Annotations/a.xml", voc(voc_object("car", CAR_BOX), *objects))
    return "set"


def as_bdd(*labels):
    picture("set/images/100k/val/a.jpg")
    write("set/labels/det_20/det_val.json", [{"name": "a.jpg", "labels": [bdd("car", CAR_BOX), *labels]}])
    return "set"


KITTI_CAR = kitti("Car", CAR_BOX)
VOC_CAR = voc(voc_object("car", CAR_BOX))
FRAME = {"name": "a.jpg", "labels": [bdd("car", CAR_BOX), {"category": "lane", "poly2d": []}]}
ONE_PICTURE = {"name": "a", "frames": [{"objects": FRAME["labels"]}]}


@pytest.mark.parametrize(
    ("given", "image", "label_file", "content"),
    [
        ("k", "k/training/image_2/0.png", "k/training/label_2/0.txt", KITTI_CAR),
        ("k/training/label_2", "k/training/image_2/0.png", "k/training/label_2/0.txt", KITTI_CAR),
        ("k/image_2", "k/image_2/0.png", "k/label_2/0.txt", "\ufeff" + KITTI_CAR.replace("\n", " 0.9\r\n")),
        (
            "k",
            "k/data_object_image_2/training/image_2/0.png",
            "k/data_object_label_2/training/label_2/0.txt",
            KITTI_CAR,
        ),
        ("tao", "tao/images/0.jpg", "tao/labels/0.txt", KITTI_CAR),
        ("v", "v/VOCdevkit/VOC2007/JPEGImages/a.jpg", "v/VOCdevkit/VOC2007/Annotations/a.xml", VOC_CAR),
        ("v", "v/images/a.jpg", "v/annotations/a.xml", '<?xml version="1.0" encoding="utf-16"?>\n' + VOC_CAR),
        ("v", "v/valid/a.jpg", "v/valid/a.xml", voc(voc_object("car", CAR_BOX), size=(0, 0))),
        ("b/det_val.json", "b/images/a.jpg", "b/det_val.json", [FRAME]),
        ("b", "b/images/100k/val/a.jpg", "b/labels/bdd100k_labels_images_val.json", [FRAME]),
        ("b", "b/images/a.jpg", "b/export.json", {"frames": [FRAME], "config": {"categories": []}}),
        ("b/images/100k/val", "b/images/100k/val/a.jpg", "b/labels/100k/val/a.json", ONE_PICTURE),
    ],
)
def test_each_layout_gives_the_same_score(given, image, label_file, content):
    picture(image)
    write(label_file, content)
    assert value(given, CAR) == pytest.approx(1)
    assert value(given, CAR, STRAY) == pytest.approx(0.5)


@pytest.mark.parametrize(
    "make",
    [
        lambda: as_kitti(kitti("DontCare", AROUND_STRAY)),
        lambda: as_voc(voc_object("car", STRAY_BOX, "<difficult>1</difficult>")),
        lambda: as_bdd(bdd("car", AROUND_STRAY, crowd=True)),
        lambda: as_bdd(bdd("other vehicle", AROUND_STRAY)),
    ],
)
def test_what_is_ignored_is_neither_wrong_to_find_nor_wrong_to_miss(make):
    place = make()
    assert value(place, CAR, STRAY) == pytest.approx(1)
    assert value(place, CAR) == pytest.approx(1)
    assert value(place, STRAY) == 0


def test_a_difficult_object_excuses_only_what_matches_it():
    assert value(as_voc(voc_object("car", AROUND_STRAY, "<difficult>1</difficult>")), CAR, STRAY) == pytest.approx(0.5)


def test_a_crowd_excuses_only_its_own_class():
    assert value(as_bdd(bdd("truck", AROUND_STRAY, crowd=True)), CAR, STRAY) == pytest.approx(0.5)


def test_the_parts_of_a_voc_object_are_no_objects():
    head = voc_object("head", (0, 0, 4, 4)).replace("object", "part")
    assert value(as_voc(voc_object("car", STRAY_BOX, head)), CAR, STRAY) == pytest.approx(1)


def test_weather_and_time_of_day_are_slices():
    frames = [
        {**FRAME, "attributes": {"weather": "rainy", "timeofday": "night", "scene": "highway"}},
        {"name": "b.jpg", "attributes": {"weather": "undefined", "timeofday": "daytime"}},
    ]
    for frame in frames:
        picture(f"set/images/{frame['name']}")
    items = read_data(write("set/det_val.json", frames), "detect").items
    assert [item.slices for item in items] == [("weather: rainy", "time of day: night"), ("time of day: daytime",)]


def test_a_split_s_list_chooses_the_pictures():
    for name in ("0", "1", "2"):
        picture(f"k/training/image_2/{name}.png")
        write(f"k/training/label_2/{name}.txt", KITTI_CAR)
    write("k/ImageSets/train.txt", "0\n2\n")
    write("k/ImageSets/val.txt", "1\r\n")
    for given, names in (("k", "1"), ("k/ImageSets/train.txt", "02"), ("k/training/label_2", "012")):
        assert [item.file.stem for item in read_data(Path(given), "detect").items] == list(names)


@pytest.mark.parametrize(
    ("make", "file", "content", "named"),
    [
        (as_kitti, "set/training/label_2/000007.txt", KITTI_CAR, "000007.txt"),
        (as_kitti, "set/training/label_2/000000.txt", KITTI_CAR + "Car 0 0 1 2\n", "000000.txt:2: 4 values"),
        (as_kitti, "set/ImageSets/val.txt", "000000\n000009\n", "000009"),
        (as_voc, "set/Annotations/gone.xml", VOC_CAR, "gone.xml"),
        (as_voc, "set/Annotations/a.xml", VOC_CAR[:-5], "a.xml is not a Pascal VOC file"),
        (as_voc, "set/Annotations/a.xml", VOC_CAR.replace(">8<", ">8,5<"), "<xmin> of object 1 (car) is '8,5'"),
        (as_voc, "set/Annotations/a.xml", voc(voc_object("car", CAR_BOX), size=(640, 480)), "640x480"),
        (as_bdd, "set/labels/det_20/det_val.json", [FRAME, {**FRAME, "name": "gone.jpg"}], "gone.jpg"),
        (as_bdd, "set/labels/det_20/det_val.json", [FRAME, FRAME], "a.jpg more than once"),
        (as_bdd, "set/labels/det_20/det_val.json", [FRAME, {"name": "b", "labels": [{"category": "car"}]}], "box2d"),
    ],
)
def test_a_label_that_cannot_be_scored_is_named(make, file, content, named):
    place = make()
    write(file, content)
    with pytest.raises(UsageError) as raised:
        value(place, CAR)
    assert named in str(raised.value.to_json())


def test_a_picture_labelled_in_another_format_than_the_rest_is_named():
    for name in "ab":
        picture(f"set/{name}.jpg")
    write("set/a.txt", "1 0.5 0.5 0.2 0.2")
    write("set/b.xml", VOC_CAR)
    with pytest.raises(UsageError, match=r"only \.xml files"):
        read_data(Path("set"), "detect")


def test_the_digest_follows_the_label_files_and_the_class_map():
    digests = {trial(as_kitti()).digest, trial(as_kitti(KITTI_CAR)).digest, trial("set", class_map={"Car": "0"}).digest}
    assert len(digests) == 3


def test_names_are_never_lined_up_by_their_alphabetical_order():
    with pytest.raises(UsageError) as raised:
        value(as_kitti(kitti("Van", STRAY_BOX)), CAR, labels=None, classes=2)
    assert "`labels`" in raised.value.fix


def test_a_class_that_the_model_lacks_is_mapped_or_ignored():
    place = as_kitti(kitti("Van", STRAY_BOX))
    with pytest.raises(UsageError) as raised:
        value(place, CAR)
    assert "classes: {Van: " in raised.value.fix
    assert value(place, CAR, class_map={"van": "car"}) == pytest.approx(0.5, abs=0.01)
    assert value(place, CAR, STRAY, class_map={"van": "1", "tram": None}) == pytest.approx(1)
    assert value(place, CAR, class_map={"Van": None}) == pytest.approx(1)
    assert value(place, CAR, STRAY, class_map={"Van": None}) == pytest.approx(1)


@pytest.mark.parametrize(
    ("class_map", "message"),
    [
        ({"Car": "cra"}, "did you mean 'car'"),
        ({"Car": "3"}, "no one such class"),
        ({"Car": None}, "ignores every label"),
    ],
)
def test_a_wrong_class_map_is_refused(class_map, message):
    with pytest.raises(UsageError, match=message):
        value(as_kitti(), CAR, class_map=class_map)


def test_a_misspelt_key_is_pointed_out():
    (warning,) = trial(as_kitti(kitti("Truck", STRAY_BOX)), class_map={"truk": "car"}).data.warnings
    assert "did you mean 'Truck'" in warning


def test_a_classifier_s_classes_are_mapped_and_ignored():
    for folder in ("blurred", "lorry", "truck"):
        picture(f"set/{folder}/a.png")
    spec = trial("set", "classify", labels=LABELS, class_map={"lorry": "truck", "blurred": None})
    found = score(spec, answering([{"y": np.array([[0, 0, 1.0]])}] * 2)).score
    assert (found.samples, found.value) == (2, 1)


def test_a_mask_s_classes_are_mapped_and_ignored():
    picture("set/images/a.png")
    Path("set/masks").mkdir()
    Image.fromarray(np.tile(np.repeat(np.uint8([0, 1, 7, 9]), 16), (48, 1))).save("set/masks/a.png")
    spec = trial("set", "semantic", 2, head={"forms": [{"classes": 2}]}, class_map={"7": "1", "9": None})
    answer = np.tile(np.repeat(np.int32([0, 1, 1, 0]), 16), (1, 48, 1))
    assert score(spec, answering([{"y": answer}])).score.value == 1
