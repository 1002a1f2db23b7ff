"""Embeddings: their decoding, the verdict, the labels and the metric."""

from pathlib import Path

import numpy as np
import pytest

from support.crop_models import both_ways, set_up, write_constant
from support.graphs import normal
from trtbuild.board.base.errors import UsageError
from trtbuild.board.differences.tolerance import tolerance_for
from trtbuild.board.parity.comparison import Comparison
from trtbuild.board.tasks.embedding.task import unit_vectors
from trtbuild.metrics.measure import once_each
from trtbuild.metrics.metric import Answer
from trtbuild.tasks.registry import host_task

MODEL = {"head": {"task": "embed", "outputs": ["y"]}, "embed": {"in_engine": True}}


@pytest.mark.parametrize("name", ["y", "embedding"])
@pytest.mark.parametrize("shape", [(1, 64), (1, 64, 1, 1)])
def test_the_engine_gives_a_unit_vector(name, shape):
    features = normal(*shape) * 300
    write_constant((8, 8), **{name: features})
    task, results = both_ways(head="embedding")
    found = task.predict(results)
    np.testing.assert_allclose(found.vector, features.ravel() / np.linalg.norm(features), atol=1e-6)
    assert found.similarity(found) == pytest.approx(1)


def test_features_that_are_all_zero_stay_zero():
    write_constant((8, 8), y=np.zeros((1, 8)))
    assert not both_ways(head="embedding")[1]["embedding"].any()


def test_of_two_vectors_one_has_to_be_named():
    write_constant((8, 8), a=normal(1, 8), b=normal(1, 9))
    with pytest.raises(UsageError, match="'a', 'b' all fit; name one with"):
        set_up(head="embedding")
    assert list(both_ways(head={"name": "embedding", "output": "b"})[1]) == ["embedding", "a"]


def judged(expected, actual, precision="int8"):
    comparison = Comparison(tolerance_for(precision), MODEL)
    for number, (one, other) in enumerate(zip(expected, actual, strict=True)):
        comparison.add({"embedding": one[None]}, {"embedding": other[None]}, f"sample {number}")
    return comparison


def noisy(vectors, spread):
    return unit_vectors(vectors + spread * unit_vectors(normal(*vectors.shape, seed=1)))


PEOPLE = unit_vectors(normal(20, 128).repeat(3, 0) + normal(60, 128))
NARROW = unit_vectors(PEOPLE / 30 + unit_vectors(normal(1, 128)))


def test_rounding_passes():
    comparison = judged(PEOPLE, noisy(PEOPLE, 0.1))
    assert not comparison.problem and "60 of 60 keep their nearest neighbour" in comparison.summary()
    assert not judged(NARROW, noisy(NARROW, 0.001), "fp16").problem


@pytest.mark.parametrize(
    ("expected", "actual", "problem"),
    [
        (PEOPLE, noisy(PEOPLE, 0.4), "the cosine with FP32's embedding is 0.9"),
        (PEOPLE, np.r_[noisy(PEOPLE[:1], 1.5), PEOPLE[1:]], "one embedding has a cosine of only"),
        (PEOPLE, PEOPLE * 2, "the cosine"),
        (NARROW, noisy(NARROW, 0.05), "have lost their nearest neighbour"),
        (NARROW, NARROW[:1].repeat(60, 0), "have lost their nearest neighbour"),
    ],
    ids=["noise", "one sample", "length", "noise in a narrow cone", "one answer to all"],
)
def test_damage_fails(expected, actual, problem):
    assert problem in judged(expected, actual).problem


def touch(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


def scores(place, vector_of):
    task = host_task(MODEL)
    data = task.read_data(Path(place))
    metric = task.metric(data)
    for add, items in ((metric.add_to_gallery, data.gallery), (metric.add, data.items)):
        for number, item in enumerate(items):
            add(Answer(number, item, {"embedding": vector_of[str(item.file)][None]}))
    return data, {each.name: each.measure.mean(once_each(len(data.items)))[0] for each in metric.figures()}


def test_market_1501_is_scored_by_its_protocol():
    random = np.random.default_rng(0)
    queries, gallery = (
        [(f"m/{part}/{who:04}_c{camera}s1_{n}.jpg".replace("-001", "-1"), who, camera) for n, (who, camera) in rows]
        for part, rows in (
            ("query", enumerate(random.integers((1, 1), (30, 4), (40, 2)).tolist())),
            ("bounding_box_test", enumerate(random.integers((-1, 1), (30, 4), (100, 2)).tolist())),
        )
    )
    looks = normal(31, 16)
    vectors = {name: unit_vectors(looks[who] + random.normal(size=(1, 16)))[0] for name, who, _ in queries + gallery}
    touch(*vectors, "m/query/Thumbs.db", "m/bounding_box_train/0001_c1s1.jpg")
    precisions = []
    firsts = []
    for name, who, camera in queries:
        others = [row for row in gallery if row[1] != -1 and row[1:] != (who, camera)]
        others.sort(key=lambda row: np.linalg.norm(vectors[row[0]] - vectors[name]))
        matches = np.array([row[1] == who for row in others])
        if matches.any():
            precisions.append((matches.cumsum() / np.arange(1, len(matches) + 1))[matches].mean())
            firsts.append(matches.argmax())
    data, found = scores("m", vectors)
    expected = [np.mean(precisions), np.mean(np.array(firsts) < 1), np.mean(np.array(firsts) < 5)]
    assert [found["mAP"], found["rank-1"], found["rank-5"]] == pytest.approx(expected) and 0.2 < found["mAP"] < 0.9
    assert data.warnings[0].startswith(f"{len(queries) - len(precisions)} pictures are no queries")


def test_in_folders_each_picture_is_looked_for_among_the_others():
    angles = {"p/ann/1.jpg": 0, "p/ann/2.jpg": 0.5, "p/bob/1.jpg": 0.3, "p/bob/2.jpg": 2, "p/cy/1.jpg": 4}
    touch(*angles)
    data, found = scores("p", {name: np.array([np.cos(x), np.sin(x)]) for name, x in angles.items()})
    assert (found["mAP"], found["rank-1"]) == (pytest.approx((1 / 2 + 1 / 2 + 1 / 3 + 1 / 2) / 4), 0)
    assert "p/cy/1.jpg" in data.warnings[0]


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        (["a/1.jpg", "a/2.jpg", "b/1.jpg", "loose.jpg"], "pictures of no identity"),
        (["a/1.jpg", "a/2.jpg", "b/1.mp4"], "has videos"),
        (["a/1.jpg", "a/2.jpg"], "fewer than two identities"),
        (["a/1.jpg", "b/1.jpg"], "has another of its identity"),
        (["query/0001_c1.jpg", "other/0001_c2.jpg"], "only one of the queries and their gallery"),
        (["query/0001_c1.jpg", "query/x.jpg", "gallery/0001_c2.jpg"], "pictures of no identity"),
    ],
)
def test_data_that_cannot_be_scored_whole(files, problem):
    touch(*(f"data/{name}" for name in files))
    with pytest.raises(UsageError, match=problem):
        host_task(MODEL).read_data(Path("data"))
