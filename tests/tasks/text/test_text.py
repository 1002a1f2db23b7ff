"""Text recognisers: their decoding, the blank and the characters, the verdict, the labels and the metric."""

import functools
import itertools
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support.crop_models import both_ways, set_up, write_constant
from trtbuild import pictures
from trtbuild.board.base.errors import UsageError
from trtbuild.board.differences.tolerance import tolerance_for
from trtbuild.board.parity.comparison import Comparison
from trtbuild.board.tasks.text.edits import edit_distance
from trtbuild.metrics.measure import once_each
from trtbuild.metrics.metric import Answer
from trtbuild.tasks.registry import host_task

SIZE = (96, 24)
FIRST = {"name": "ctc", "blank": "first"}


def shares(steps, classes="-abc", best=0.9):
    """(T, C), in which each of the steps has its class as the best."""
    is_best = np.array([[step == each for each in classes] for step in steps])
    best = np.reshape(best, (-1, 1))
    return np.where(is_best, best, (1 - best) / (len(classes) - 1))


LAYOUTS = {
    "N, T, C": lambda x: x[None],
    "N, C, T": lambda x: x.T[None],
    "T, N, C": lambda x: x[:, None],
    "N, C, 1, T": lambda x: x.T[None, :, None],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("as_given", [lambda x: x, lambda x: np.log(x) + 80], ids=["probabilities", "logits"])
def test_repeats_are_merged_before_blanks_are_dropped(layout, as_given):
    best = np.linspace(0.5, 0.95, 13)
    write_constant(SIZE, y=LAYOUTS[layout](as_given(shares("aa-a--bb---cc", best=best))))
    task, results = both_ways(head=FIRST, labels=list("abc"))
    assert task.predict(results) == ("aabc", pytest.approx(best[[0, 3, 6, 11]].mean(), abs=1e-4))
    assert results["characters"].tolist() == [[0, -2, -1, 0, -1, -1, 1, -2, -1, -1, -1, 2, -2]]


@pytest.mark.parametrize(
    ("classes", "blank", "labels"),
    [
        ("-ab ", "first", ["a", "b", " "]),
        ("-ab ", "first", ["<blank>", "a", "b", " "]),
        ("-ab ", "first", ["a", "b"]),
        ("a b-", "last", "a\r\n\r\nb\r\n"),
        ("-ab ?", "first", "a\nb\n \n"),
        ("ab -", "last", ["a", "b", " ", "-"]),
    ],
)
def test_the_labels_may_leave_out_the_blank(classes, blank, labels):
    if isinstance(labels, str):
        Path("characters.txt").write_text(labels, "utf-8-sig")
        labels = "characters.txt"
    write_constant(SIZE, y=shares("---b- -a---", classes)[None])
    task, results = both_ways(head={"name": "ctc", "blank": blank}, labels=labels)
    assert task.predict(results).text == "b a"


def test_the_metadata_gives_the_characters_and_the_blank():
    write_constant(SIZE, {"character": "é\n　\n京"}, y=shares("---京- -é　---", "-é　京 ")[None])
    task, results = both_ways(head="ctc")
    assert task.predict(results).text == "京 é　"
    assert not set_up()[0].decodes


def test_no_text_has_a_score_of_0():
    write_constant(SIZE, y=shares("-" * 9)[None])
    task, results = both_ways(head=FIRST, labels=list("abc"))
    assert task.predict(results) == ("", 0)


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"head": "ctc", "labels": list("abc")}, "on a blank picture the first class wins"),
        ({"head": {"name": "ctc", "blank": "last"}, "labels": list("abc")}, "write `blank: first`"),
        ({"head": FIRST}, "give the characters as `labels`"),
        ({"head": FIRST, "labels": list("abcde")}, "there are 5 labels, and the model has 12 or 4 classes"),
        ({"head": FIRST, "labels": ["<blank>", "a", "b"]}, "'<blank>' would be read as a character"),
    ],
)
def test_nothing_is_guessed(keys, problem):
    write_constant(SIZE, y=shares("-" * 12)[None])
    with pytest.raises(UsageError, match=problem):
        set_up(**keys)


@pytest.mark.parametrize(("size", "filled"), [((50, 30), 80), ((51, 31), 79), ((900, 30), 320)])
def test_a_line_fills_the_height_and_is_squeezed_only_where_it_must(size, filled):
    settings = {"resize": "line", "fill": 127.5, "channels": "bgr", "scale": 1 / 255, "mean": [0.5], "std": [0.5]}
    values, _ = pictures.to_input(Image.new("RGB", size, "white"), (1, 3, 48, 320), "float32", settings)
    np.testing.assert_allclose(values, np.broadcast_to(np.arange(320) < filled, values.shape), atol=1e-6)


def model_of(labels="abc"):
    write_constant(SIZE, y=shares("-" * 30, "-" + labels)[None])
    return set_up(head=FIRST, labels=list(labels), ocr=False)[1]


def judged(pairs, precision="fp16"):
    comparison = Comparison(tolerance_for(precision), model_of())
    for number, pair in enumerate(pairs):
        comparison.add(*({"y": np.float32(side)[None]} for side in pair), f"sample {number}")
    return comparison


SAME = [(shares("-a--b--cc-"),) * 2] * 15


def test_a_tie_and_a_character_that_comes_a_step_later_pass():
    unsure = [0.9] * 4 + [0.5] + [0.9] * 5
    tie = shares("-a--b--cc-", best=unsure), shares("--a-c--cc-", best=unsure)
    comparison = judged([*SAME, tie, (shares("-a--b--cc-"), shares("--a-bb--c-"))])
    assert not comparison.problem and "the same text on 16 of 17, and a CER of 1.96%" in comparison.summary()


@pytest.mark.parametrize("wrong", ["-a--a--cc-", "-a-----cc-", "-a--b--c-c", "-" * 10])
def test_one_clear_change_fails_fp16_and_no_text_is_quoted(wrong):
    problem = judged([*SAME * 10, (shares("-a--b--cc-"), shares(wrong))]).problem
    assert "sample 150" in problem and "abc" not in problem


def test_a_look_alike_that_fp32_was_unsure_of_passes_only_int8():
    pair = shares("-a--b--cc-", best=[0.9] * 4 + [0.7] + [0.9] * 5), shares("-a--c--cc-", best=0.95)
    assert not judged([*SAME, pair], "int8").problem and judged([*SAME, pair]).problem


def test_a_rare_character_that_is_lost_fails_int8():
    common = [(shares("-a--b--aa-"),) * 2] * 400
    lost = [(shares("-a--c--aa-"), shares("-a--b--aa-"))] * 5
    assert "the character 'c': 5 of 5 clear characters" in judged(common + lost, "int8").problem


def test_samples_with_no_text_say_nothing():
    assert judged([(shares("-" * 9),) * 2] * 3).is_vacuous


def test_the_edit_distance_is_levenshteins():
    @functools.cache
    def defined(a, b):
        if not (a and b):
            return len(a + b)
        return min(defined(a[1:], b) + 1, defined(a, b[1:]) + 1, defined(a[1:], b[1:]) + (a[0] != b[0]))

    words = ["".join(letters) for length in range(4) for letters in itertools.product("abc", repeat=length)]
    assert all(edit_distance(a, b) == defined(a, b) for a in words for b in words)


def labels_in(place, *names):
    for name in names:
        Path("data", name).parent.mkdir(parents=True, exist_ok=True)
        Path("data", name).touch()
    return host_task(model_of("abcé ,")).read_data(Path(place))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("gt.txt", "p/1 a.png\ta b\np/2.JPG\té,c\n".encode()),
        ("gt.txt", "p\\1 a.png a b \r\n\r\np\\2.JPG é,c".encode("utf-16")),
        ("gt.txt", 'p/1 a.png, "a b"\np/2.JPG, "é,c"\n'.encode("utf-8-sig")),
        ("gt.csv", 'filename,words\np/1 a.png,a b\np/2.JPG,"é,c"\n'.encode()),
        ("gt.csv", "p/1 a.png;a b\np/2.JPG;é,c\n".encode()),
    ],
)
def test_lists_as_people_save_them(name, content):
    Path("data").mkdir()
    Path("data", name).write_bytes(content)
    Path("data/README.txt").write_text("Number plates\n")
    data = labels_in("data", "p/1 a.png", "p/2.JPG")
    assert [(item.file.name, item.truth) for item in data.items] == [("1 a.png", "a b"), ("2.JPG", "é,c")]
    assert not data.warnings


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("1.png\ta\n2.png\n", "line 2 of"),
        ("1.png\ta\n3.png\tb\n", "1 of the 2 pictures"),
        ("1.png\ta\n1.png\tb\n", "two different texts"),
    ],
)
def test_a_list_that_cannot_be_scored_whole(text, problem):
    Path("data").mkdir()
    Path("data/gt.txt").write_text(text)
    with pytest.raises(UsageError, match=problem):
        labels_in("data/gt.txt", "1.png", "2.png")


def test_file_names_give_the_exact_share_and_the_cer():
    data = labels_in("data", "ab_1.jpg", "abca-2.jpg", "ax.jpg", "ce\u0301.jpg")
    assert [item.truth for item in data.items] == ["ab", "abca", "ax", "cé"] and "1 of the 4 texts" in data.warnings[0]
    task = host_task(model_of("abcé ,"))
    metric = task.metric(data)
    for number, (item, steps) in enumerate(zip(data.items, ["ab", "ba", "a-", "cé"], strict=True)):
        metric.add(Answer(number, item, task.board.results({"y": shares(steps, "-abcé ,")[None]})))
    found = {each.name: (each.measure.mean(once_each(4))[0], each.higher_is_better) for each in metric.figures()}
    assert found == {"exact share": (0.5, True), "CER": (pytest.approx(3 / 10), False)}
