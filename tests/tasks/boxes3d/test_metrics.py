"""KITTI's and nuScenes' metrics, against the figures that their reference programs give for the same seeded data."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from support.labelled import write
from support.lidar_labels import KITTI_SIZES, NUSCENES_SIZES, objects_of, results_of, write_kitti, write_nuscenes
from support.lidar_models import keys_for
from support.small_models import write_recipe
from trtbuild import UsageError
from trtbuild.datasets.classes import with_class_map
from trtbuild.metrics.measure import once_each
from trtbuild.metrics.metric import Answer
from trtbuild.tasks.registry import host_task

FORMATS = {"kitti": (KITTI_SIZES, 0.07, write_kitti), "nuscenes": (NUSCENES_SIZES, 0.6, write_nuscenes)}
SAMPLES = 80
# From `eval_class` in tool/eval/eval.py of NVIDIA's CUDA-PointPillars, with Shapely's areas for its CUDA kernel's
KITTI = {
    "mAP R40": [0.26747476, 0.1745162, 0.09693877],
    "easy": [0.09941687, 0.0255609, 0.01974476],
    "hard": [0.42547299, 0.22864117, 0.14812235],
    "from above": [0.29035324, 0.19760631, 0.11259519],
}
# From `accumulate` and `calc_ap` of nuscenes-devkit 1.2.0, as the mean over the four distances
NUSCENES = {"mAP": [0.34363208, 0.37887995, 0.22882327]}


def scenes_of(form, seeds=range(SAMPLES)):
    sizes, noise, _ = FORMATS[form]
    return [objects_of(seed, sizes, noise) for seed in seeds]


def task_of(form):
    head = {"task": "detect3d", "layout": "anchors", "classes": 3}
    return host_task({"head": head, "labels": list(FORMATS[form][0])[:3]})


def scored(form, scenes, class_map=None, folder="data"):
    task = task_of(form)
    data = task.read_data(Path(FORMATS[form][2]([labels for labels, _ in scenes], folder)))
    metric = task.metric(with_class_map(data, class_map or {}))
    for number, (item, (_, answers)) in enumerate(zip(data.items, scenes, strict=True)):
        metric.add(Answer(number, item, results_of(answers)))
    return metric


def by_class(measure, weights):
    return [float(each.values[0]) for each in measure.by_class(weights)]


@pytest.mark.parametrize(("form", "expected"), [("kitti", KITTI), ("nuscenes", NUSCENES)])
def test_each_class_has_the_references_figure(form, expected):
    figures = {
        each.name: by_class(each.measure, once_each(SAMPLES)) for each in scored(form, scenes_of(form)).figures()
    }
    assert {name: figures[name] for name in expected} == {k: pytest.approx(x, abs=1e-7) for k, x in expected.items()}


@pytest.mark.parametrize("form", FORMATS)
def test_a_resample_scores_as_those_samples_alone_do(form):
    scenes = scenes_of(form, range(40))
    whole, part = (next(scored(form, x, folder=f"data{len(x)}").figures()).measure for x in (scenes, scenes[:25]))
    assert by_class(whole, (np.arange(40) < 25)[None].astype(np.uint8)) == pytest.approx(by_class(part, once_each(25)))


@pytest.mark.parametrize("form", FORMATS)
def test_blindness_at_a_distance_shows_in_that_range_alone(form):
    scenes = scenes_of(form, range(40))
    blind = [(labels, [x for x in answers if np.hypot(*x[2][:2]) < 21]) for labels, answers in scenes]
    sound, damaged = ([x.measure.mean(once_each(40))[0] for x in scored(form, y).subsets()] for y in (scenes, blind))
    assert damaged[0] == pytest.approx(sound[0], abs=0.01) and sound[0] > 0
    assert damaged[1] < 0.3 * sound[1]


@pytest.mark.parametrize(("form", "kind"), [("kitti", "Truck"), ("nuscenes", "trailer")])
def test_finding_an_object_of_an_ignored_class_is_no_error(form, kind):
    car = next(iter(FORMATS[form][0]))
    boxes = [np.array([10 + 6 * n, 0, -1, 3.9, 1.6, 1.5, 0]) for n in range(2)]
    answers = [(0, 0.9, boxes[1]), (0, 0.8, boxes[0])]
    labels = [(car, boxes[0]), (kind, boxes[1])]
    values = [
        next(scored(form, [(labels, found)] * 12, {kind: None}).figures()).measure.mean(once_each(12))[0]
        for found in (answers, answers[1:])
    ]
    assert values[0] == values[1] > 0


def test_kitti_leaves_out_what_the_camera_does_not_see():
    scenes = scenes_of("kitti", range(20))
    unseen = [(0, 1.0, np.array([x, y, -1, 3.9, 1.6, 1.5, 0])) for x, y in ((-10, 0), (5, 30))]
    with_unseen = [(labels, unseen + answers) for labels, answers in scenes]
    first, second = (next(scored("kitti", x).figures()).measure.mean(once_each(20)) for x in (scenes, with_unseen))
    assert first == second


def test_kittis_own_folders_give_its_validation_split():
    write_kitti([labels for labels, _ in scenes_of("kitti", range(5))], "kitti/training")
    write("kitti/ImageSets/val.txt", "000003\r\n000001\r\n")
    for place in ("kitti", "kitti/training", "kitti/ImageSets/val.txt"):
        assert [item.file.stem for item in task_of("kitti").read_data(Path(place)).items] == ["000001", "000003"]


def in_a_maps_frame():
    labels = json.loads(Path("data/val.json").read_text())
    for boxes in labels["results"].values():
        for box in boxes:
            box["translation"][0] += 600
    write("data/val.json", json.dumps(labels))


@pytest.mark.parametrize(
    ("form", "damage", "complaint"),
    [
        ("kitti", lambda: Path("data/velodyne/000001.bin").unlink(), "1 of the 4 labelled clouds are not in"),
        ("kitti", lambda: Path("data/label_2/000001.txt").unlink(), "000001.bin has no data/label_2/000001.txt"),
        ("kitti", lambda: shutil.rmtree("data/calib"), "has no data/calib/000000.txt"),
        ("kitti", lambda: shutil.rmtree("data/label_2"), "no set of labelled point clouds"),
        ("nuscenes", lambda: Path("data/samples/token002.pcd.bin").unlink(), "1 of the 4 labelled clouds"),
        ("nuscenes", lambda: write("data/val.json", '{"results": {"a": [{}]}}'), "not in nuScenes' result format"),
        ("nuscenes", lambda: write("data/val.json", "{"), "not in nuScenes' result format"),
        ("nuscenes", in_a_maps_frame, "are in a map's frame"),
    ],
)
def test_damaged_data_is_refused(form, damage, complaint):
    FORMATS[form][2]([labels for labels, _ in scenes_of(form, range(4))])
    damage()
    with pytest.raises(UsageError, match=complaint):
        task_of(form).read_data(Path("data"))


def test_eval_counts_point_clouds(cli):
    data = write_kitti([labels for labels, _ in scenes_of("kitti", range(4))], "kitti")
    recipe = write_recipe(**keys_for("pointpillars") | {"labels": list(KITTI_SIZES)[:3]})
    assert "on 4 point clouds" in cli("eval", recipe, "--data", data).stdout
