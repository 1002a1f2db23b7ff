"""The metrics against their formulas, and the files and folders that data sets come in."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support.dense_models import write_label
from trtbuild import UsageError
from trtbuild.accuracy.summing_up import score_of, scorecard_of
from trtbuild.board.base.placement import stretched
from trtbuild.metrics.metric import Answer
from trtbuild.pictures import fit
from trtbuild.tasks.dense.label_files import read_flow, read_scalars
from trtbuild.tasks.registry import host_task

SIZE = (40, 30)
FAMILIES = {"disparity": ("stereo", "stereo-disparity"), "flow": ("flow", "optical-flow")}


def task_of(kind):
    name, task = FAMILIES.get(kind, ("depth", "monocular-depth"))
    return host_task(
        {"head": {"name": name, "task": task, "kind": kind, "input": SIZE, "placement": stretched(SIZE, SIZE)}}
    )


def write_pictures(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", SIZE).save(name)


def maps(seed, *channels, low=1, high=100):
    """In steps that every format holds. A third of the pixels have no label."""
    random = np.random.default_rng(seed)
    values = random.integers(64 * low, 64 * high, (*SIZE[::-1], *channels)) / 64
    values[random.random(SIZE[::-1]) < 0.1 + 0.2 * seed] = np.nan
    return values


def scored(kind, answers, place="data"):
    task = task_of(kind)
    data = task.read_data(Path(place))
    metric = task.metric(data)
    for number, (item, values) in enumerate(zip(data.items, answers, strict=True)):
        metric.add(Answer(number, item, {kind: np.float32(values)[None]}, fit(SIZE, SIZE, "stretch")))
    return score_of(scorecard_of([metric], data.items), "pictures", [])


def near(truth, seed, spread):
    return np.nan_to_num(truth, nan=5) * np.exp(np.random.default_rng(seed).normal(0, spread, truth.shape))


def depth_data():
    truths = [maps(seed) for seed in range(3)]
    for number, truth in enumerate(truths):
        write_pictures(f"data/images/val/{number}.jpg")
        write_label(f"data/depth/val/{number}.png", truth)
    return truths


@pytest.mark.parametrize("kind", ["depth", "relative_depth", "inverse_depth"])
def test_depth_metrics_are_means_of_each_pictures(kind):
    truths = depth_data()
    answers = [near(truth, seed, 0.2) for seed, truth in enumerate(truths)]
    answers = [{"depth": x, "relative_depth": 7 * x, "inverse_depth": 30 / x + 2}[kind] for x in answers]
    rows = []
    for truth, answer in zip(truths, answers, strict=True):
        g, p = truth[truth < 80], answer[truth < 80]
        if kind == "relative_depth":
            p = p * np.median(g) / np.median(p)
        if kind == "inverse_depth":
            p = 1 / np.maximum(np.polyval(np.polyfit(p, 1 / g, 1), p), 1 / 80)
        p = p.clip(0.001, 80)
        deltas = [np.mean(np.maximum(p / g, g / p) < 1.25**n) for n in (1, 2, 3)]
        rows.append(
            [np.mean(abs(p - g) / g), *deltas, np.mean((p - g) ** 2) ** 0.5, 100 * np.std(np.log(p) - np.log(g))]
        )
    expected = dict(zip(["AbsRel", "delta1", "delta2", "delta3", "RMSE", "SILog"], np.mean(rows, 0), strict=True))
    score = scored(kind, answers)
    assert (score.metrics, score.higher_is_better) == (pytest.approx(expected, rel=1e-4), False)


def test_a_data_yaml_gives_the_scale_the_range_and_the_crop():
    truths = depth_data()
    Path("data/data.yaml").write_text("val: images/val\ndepth_scale: 512\nmax_depth: 20\ncrop: eigen\n")
    answers = [np.nan_to_num(truth) / 2 for truth in truths]
    for answer in answers:
        answer[answer >= 20] = 1
        answer[:12] = 1
    score = scored("depth", answers)
    assert (score.value, score.parts[-1].name) == (0, "10 to 20 metres away")


def test_millimetres_are_not_taken_for_kittis_steps():
    with pytest.raises(UsageError, match="seem to be in millimetres"):
        scored("depth", [np.nan_to_num(truth) * 0.256 for truth in depth_data()])


@pytest.mark.parametrize(("kind", "outliers"), [("disparity", "D1"), ("flow", "Fl-all")])
def test_epe_is_a_mean_of_pictures_and_outliers_are_pooled(kind, outliers):
    truths = [maps(seed, 2, low=-70, high=70) if kind == "flow" else maps(seed) for seed in range(3)]
    for number, truth in enumerate(truths):
        write_pictures(
            *(f"data/{name}".format(number) for name in ("image_2/{}_10.png", "image_2/{}_11.png", "image_3/{}_10.png"))
        )
        write_label(f"data/{'flow_occ' if kind == 'flow' else 'disp_occ_0'}/{number}_10.png", truth)
    answers = [near(truth, seed, 0.03 + 0.03 * seed) for seed, truth in enumerate(truths)]
    errors = [np.linalg.norm(np.atleast_3d(x - truth), axis=2) for x, truth in zip(answers, truths, strict=True)]
    sizes = np.linalg.norm([np.atleast_3d(truth) for truth in truths], axis=3)
    error, size = np.array(errors)[np.isfinite(sizes)], sizes[np.isfinite(sizes)]
    score = scored(kind, answers)
    assert (score.value, score.unit) == (pytest.approx(np.mean(list(map(np.nanmean, errors))), rel=1e-4), "px")
    assert score.metrics[outliers] == pytest.approx(np.mean((error > 3) & (error / size > 0.05)))
    assert score.metrics["bad-2"] == pytest.approx(np.mean(error > 2))
    assert score.parts[-1].value == pytest.approx(error[size >= (40 if kind == "flow" else 64)].mean(), rel=1e-4)


@pytest.mark.parametrize("suffix", [".png", ".pfm", ".npy", ".flo"])
def test_each_format_gives_what_was_written_and_a_cut_file_is_refused(suffix):
    vectors = maps(1, 2, low=-300, high=300)
    path = write_label("flow" + suffix, vectors)
    np.testing.assert_array_equal(read_flow(path), vectors)
    if suffix != ".flo":
        np.testing.assert_array_equal(read_scalars(write_label("depth" + suffix, maps(1)), 256), maps(1))
    with pytest.raises(UsageError, match="cannot read the label"):
        read_scalars(path, 256)
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(UsageError, match="cannot read the label"):
        read_flow(path)


DRIVE = "2011_09_26_drive_0002_sync"
LAYOUTS = {  # the kind, the label, and the pictures of a sample; {} is its number
    "kitti selection": (
        "depth",
        f"groundtruth_depth/{DRIVE}_groundtruth_depth_000000000{{}}_image_02.png",
        f"image/{DRIVE}_image_000000000{{}}_image_02.png",
    ),
    "kitti drive": ("depth", "d/proj_depth/groundtruth/image_02/{}.png", "d/image_02/data/{}.png"),
    "nyu": ("depth", "room/sync_depth_{}.png", "room/rgb_{}.jpg"),
    "beside": ("depth", "{}_depth.npy", "{}.png"),
    "folders": ("disparity", "disparity/{}.pfm", "left/{}.png", "right/{}.jpg"),
    "middlebury": ("disparity", "scene{}/disp0GT.pfm", "scene{}/im0.png", "scene{}/im1.png"),
    "scene flow": (
        "disparity",
        "disparity/A/left/{}.pfm",
        "frames_cleanpass/A/left/{}.png",
        "frames_cleanpass/A/right/{}.png",
    ),
    "sintel": (
        "flow",
        "training/flow/s{}/frame_0001.flo",
        "training/clean/s{}/frame_0001.png",
        "training/clean/s{}/frame_0002.png",
    ),
    "chairs": ("flow", "{}_flow.flo", "{}_img1.ppm", "{}_img2.ppm"),
    "middlebury flow": (
        "flow",
        "other-gt-flow/s{}/flow10.flo",
        "other-data/s{}/frame10.png",
        "other-data/s{}/frame11.png",
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_label_is_scored_or_named(layout):
    kind, *names = LAYOUTS[layout]
    samples = [[Path("data", name.format(number)).absolute() for name in names] for number in range(4)]
    for label, *pictures in samples:
        write_pictures(*pictures)
        write_label(label, maps(0, 2) if kind == "flow" else maps(0))
    samples.pop()[0].unlink()
    data = task_of(kind).read_data(Path("data"))
    assert [[item.label_file, item.file, *item.partners] for item in data.items] == samples
    assert "have no label" in data.warnings[0]
    for picture in samples[1][:0:-1]:
        picture.unlink()
        with pytest.raises(UsageError, match=r"no second picture|belong to no picture"):
            task_of(kind).read_data(Path("data"))
