"""The engine's decoding and the host's, against plain loops that follow NVIDIA's and Autoware's post-processing."""

import math

import numpy as np
import onnx_graphsurgeon as gs
import pytest
from shapely import affinity, box

from support.lidar_models import CENTRE_CODES, KITTI_ANCHORS
from trtbuild.board.tasks.boxes3d.decoding import decode, with_defaults
from trtbuild.board.tasks.boxes3d.outputs import boxes_3d, limits_hit
from trtbuild.graph.ops import Ops, new_graph
from trtbuild.graph.session import Session
from trtbuild.tasks import families
from trtbuild.tasks.boxes3d.graph import add_detection
from trtbuild.tasks.raw import Output, RawModel

LIDAR = {"range": [0, -12, -3, 32, 12, 1], "pillars": 100, "max_points": 1000}
ROWS, COLUMNS = 30, 40  # as anchors, enough for the choice in two steps


def maps_of(channels, scores, busy):
    random = np.random.default_rng(0)
    maps = {name: random.normal(0, 0.5, (count, ROWS, COLUMNS)) for name, count in channels.items()}
    for name in scores:
        maps[name] = np.where(random.random(maps[name].shape) < busy, maps[name] * 4, -9)
    return {name: values[None].astype(np.float32) for name, values in maps.items()}


def anchor_maps(busy=0.006, channels_last=True):
    maps = maps_of({"cls_preds": 18, "box_preds": 42, "dir_cls_preds": 12}, ["cls_preds"], busy)
    return {name: x.transpose(0, 2, 3, 1).copy() for name, x in maps.items()} if channels_last else maps


def centre_maps(head_classes):
    heatmaps = {f"hm_{n}": classes for n, classes in enumerate(head_classes)}
    codes = {f"{name}_{n}": size for n in range(len(head_classes)) for name, size in CENTRE_CODES.items()}
    return maps_of(codes | heatmaps, heatmaps, 0.05)


def both_ways(family, maps, options=None, counts=(9, 9, 9, 0), ends_in=(), **given):
    raw = RawModel(
        [Output(name, x.shape[1:]) for name, x in maps.items()],
        None,
        options=options or {},
        last_operators=lambda _: set(ends_in),
    )
    model = {"head": families.fit(family, raw), "lidar": LIDAR}
    feed = maps | {"cloud_counts": np.array([counts], np.int32)}
    graph = new_graph("head")
    for name, values in feed.items():
        graph.inputs.append(gs.Variable(f"given {name}", values.dtype, values.shape))
        Ops(graph).output(graph.inputs[-1], name, values.dtype, values.shape)
    add_detection(
        graph, model, with_defaults({"rounds": 16, "candidates": 300, **given}, model["head"]), ["cloud_counts"]
    )
    in_graph = Session(graph.toposort()).run({f"given {name}": values for name, values in feed.items()})
    return in_graph, decode(feed, model, {"candidates": 300, **given})


def sigmoid(x):
    return 1 / (1 + math.exp(-x))


def as_nvidia(maps):
    """Rows of score, class, task head and the box."""
    logits, codes, directions = (x[0].reshape(ROWS, COLUMNS, 6, -1) for x in maps.values())
    for row, column, anchor in np.argwhere(logits.max(axis=3) > math.log(0.1 / 0.9)):
        length, width, height, bottom = KITTI_ANCHORS[anchor // 2]
        t = codes[row, column, anchor].tolist()
        diagonal = math.hypot(length, width)
        x = column * 32 / (COLUMNS - 1) + t[0] * diagonal
        y = -12 + row * 24 / (ROWS - 1) + t[1] * diagonal
        sizes = np.exp(t[3:6]) * (length, width, height)
        turn = (t[6] + 1.57 * (anchor % 2) - 0.78539) % math.pi
        yaw = turn + 0.78539 + math.pi * directions[row, column, anchor].argmax()
        own = logits[row, column, anchor]
        yield [sigmoid(own.max()), own.argmax(), 0, x, y, bottom + height / 2 + t[2] * height, *sizes, yaw]


def as_autoware(maps, head_classes, score, is_plain):
    """With the yaw that its ROS node publishes, unless the model `is_plain`: length first, and its angle is the yaw."""
    for head in range(len(head_classes)):
        heat, offset, z, size, turn, velocity = (maps[f"{name}_{head}"][0] for name in ("hm", *CENTRE_CODES))
        for row, column in np.argwhere(heat.max(axis=0) > math.log(score / (1 - score))):
            at = (slice(None), row, column)
            x = 0.8 * (column + offset[at][0])
            y = 0.8 * (row + offset[at][1]) - 12
            sizes = np.exp(size[at])[[0, 1, 2] if is_plain else [1, 0, 2]]
            angle = math.atan2(*turn[at])
            yaw = angle if is_plain else math.remainder(-angle - math.pi / 2, math.tau)
            category = sum(head_classes[:head]) + heat[at].argmax()
            yield [sigmoid(heat[at].max()), category, head, x, y, z[at][0], *sizes, yaw, *velocity[at]]


def greedy(rows, iou=None, radii=None, group=2):
    def outline(row):
        turned = affinity.rotate(box(-row[6] / 2, -row[7] / 2, row[6] / 2, row[7] / 2), row[9], use_radians=True)
        return affinity.translate(turned, row[3], row[4])

    def suppresses(one, other):
        distance = math.dist(one[3:5], other[3:5])
        if radii or distance > 15:
            return bool(radii) and distance < radii[one[2]]
        return outline(one).intersection(outline(other)).area > iou * outline(one).union(outline(other)).area

    rows = sorted(rows, reverse=True)
    kept = []
    for row in rows:
        if not any(other[group] == row[group] and suppresses(other, row) for other in kept):
            kept.append(row)
    assert 10 < len(kept) < len(rows)
    return kept


def assert_found(all_results, expected):
    for results in all_results:
        actual = [[x.score, x.category, *x.numbers, *(x.velocity or ())] for x in boxes_3d(results)]
        np.testing.assert_allclose(actual, np.delete(expected, 2, axis=1), atol=1e-4, rtol=1e-5)
        assert limits_hit(results) == []
        assert set(results["classes"][0, len(actual) :]) == {-1}
        assert not results["boxes_3d"][0, len(actual) :].any()


@pytest.mark.parametrize("channels_last", [True, False])
@pytest.mark.parametrize(("settings", "iou", "group"), [({}, 0.01, 2), ({"iou": 0.1, "across_classes": False}, 0.1, 1)])
def test_pointpillars_as_nvidia_decodes_it(channels_last, settings, iou, group):
    results = both_ways("pointpillars", anchor_maps(channels_last=channels_last), **settings)
    assert_found(results, greedy(as_nvidia(anchor_maps()), iou, group=group))


@pytest.mark.parametrize(
    ("head_classes", "options", "settings", "score", "nms"),
    [
        ([3], {}, {}, 0.35, {"radii": [0.5]}),
        ([3], {"sizes": "lwh", "yaw_from": "x"}, {"iou": 0.1}, 0.35, {"iou": 0.1}),
        ([1, 2, 1], {}, {}, 0.1, {"iou": 0.2}),
        ([1, 2, 1], {}, {"radius": [2, 0.6, 1]}, 0.1, {"radii": [2, 0.6, 1]}),
    ],
)
def test_centerpoint_as_autoware_decodes_it(head_classes, options, settings, score, nms):
    maps = centre_maps(head_classes)
    results = both_ways("centerpoint", maps, options, max_detections=300, **settings)
    assert_found(results, greedy(as_autoware(maps, head_classes, score, bool(options)), **nms))


@pytest.mark.parametrize(
    ("changes", "limit"),
    [
        ({"candidates": 40}, "detect3d.candidates"),
        ({"max_detections": 5}, "detect3d.max_detections"),
        ({"counts": (9, 9, 101, 0)}, "lidar.pillars"),
        ({"counts": (1001, 9, 100, 5)}, "lidar.max_points"),
    ],
)
def test_a_limit_that_is_reached_is_reported_and_the_best_are_kept(changes, limit):
    expected = [row[0] for row in greedy(as_nvidia(anchor_maps()), 0.01)]
    for results in both_ways("pointpillars", anchor_maps(), **changes):
        scores = [each.score for each in boxes_3d(results)]
        assert (limits_hit(results), scores) == ([limit], pytest.approx(expected[: max(len(scores), 5)], abs=1e-6))


def test_an_export_that_ends_in_the_sigmoid_gives_the_same():
    maps = centre_maps([1, 2])
    shares = {name: 1 / (1 + np.exp(-x)) if name.startswith("hm") else x for name, x in maps.items()}
    expected = greedy(as_autoware(maps, [1, 2], 0.1, False), 0.2)
    assert_found(both_ways("centerpoint", shares, ends_in=["Sigmoid"]), expected)


def test_nms_that_has_not_settled_is_reported():
    assert limits_hit(both_ways("pointpillars", anchor_maps(), rounds=1)[0]) == ["detect3d.rounds"]


def test_candidates_that_all_fall_into_one_sort_are_never_lost_unreported():
    maps = anchor_maps(busy=0)
    maps["cls_preds"].reshape(-1, 3)[::251, 0] = np.linspace(0, 3, 29)
    in_graph, on_host = both_ways("pointpillars", maps)
    assert (limits_hit(in_graph), limits_hit(on_host)) == (["detect3d.candidates"], [])


def test_absurd_sizes_stay_finite_where_nothing_is_found():
    maps = anchor_maps(busy=0)
    maps["box_preds"] += 500
    for results in both_ways("pointpillars", maps):
        assert boxes_3d(results) == [] and all(np.isfinite(values).all() for values in results.values())
