"""Cfgs and weights as people have them, sound or not."""

from pathlib import Path

import numpy as np
import pytest

from support.darknet import RECIPES, converted, write_cfg, write_weights
from support.graphs import normal, run_graph
from trtbuild import Error, UsageError
from trtbuild.graph import files
from trtbuild.sources.darknet.convert import convert

TWO = "[conv] filters=2 activation=leaky [conv] filters=3 activation=linear"
FLOATS = normal(2 + 8 + 3 + 6)
X = normal(1, 4, 6, 8)


def output(cfg, weights):
    return run_graph(converted(cfg, weights).graph, images=X)["output"]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n[", "\n\n[").encode() + b"\n\n",
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("=", " = ").replace("\n", "\t # gr\xf6\xdfe\n; note\n").encode("cp1252"),
        lambda text: text.replace("[net]", "[net]\nbatch=64\nsubdivisions=8\nsteps=400,450\nbatch=1").encode(),
    ],
)
def test_a_cfg_with_no_blank_line_reads_as_any_other_saving_of_it(save):
    tight, weights = write_cfg(TWO), write_weights(FLOATS)
    Path("other.cfg").write_bytes(save(tight.read_text()))
    assert np.array_equal(output("other.cfg", weights), output(tight, weights))


def test_the_header_decides_its_own_size():
    old = write_weights(FLOATS, path="yolov3.weights", version=(0, 1))
    new = write_weights(FLOATS, path="yolov2.weights")
    assert (old.stat().st_size, new.stat().st_size) == (92, 96)
    assert np.array_equal(output(write_cfg(TWO), old), output("net.cfg", new))


@pytest.mark.parametrize(
    ("floats", "words"),
    [
        (FLOATS[:-1], ["96 bytes", "92 bytes", "weights of layer 1", "net.cfg:8"]),
        (FLOATS[:1], ["96 bytes", "24 bytes", "biases of layer 0", "net.cfg:5"]),
        ([*FLOATS, 0, 0], ["96 bytes", "104 bytes", "8 bytes after the last layer"]),
        ([*FLOATS[:-1], np.nan], ["NaN", "weights of layer 1"]),
    ],
)
def test_every_weight_byte_is_accounted_for(floats, words):
    with pytest.raises(Error) as caught:
        files.save(converted(write_cfg(TWO), write_weights(floats)).graph, Path("net.onnx"))
    assert [word for word in words if word not in str(caught.value)] == []


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "0 bytes"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"<!DOCTYPE html>", "web page"),
    ],
)
def test_what_is_mistaken_for_weights(content, words):
    Path("net.weights").write_bytes(content)
    with pytest.raises(Error, match=words):
        converted(write_cfg(TWO), "net.weights")


@pytest.mark.parametrize(
    ("layers", "line", "words"),
    [
        ("[dropout] [convolutionl]", 6, "not a supported layer; did you mean 'convolutional'"),
        ("[lstm]", 5, "not a supported layer"),
        ("[conv] filters=2 strid=2", 7, "unknown key 'strid'; did you mean 'stride'"),
        ("[conv] xnor=1", 6, "xnor changes the result"),
        ("[conv] dontload=1", 6, "dontload changes the result"),
        ("[maxpool] antialiasing=1", 6, "antialiasing changes the result"),
        ("[conv] activation=mesh", 6, "did you mean 'mish'"),
        ("[conv] filters=2 filters=3", 6, "2 here and to 3 on line 7"),
        ("[conv] filters=two", 6, "not a number"),
        ("[conv] filters=1.5", 6, "must be whole"),
        ("[conv] stride=0", 6, "too small"),
        ("[conv] size=9", 6, "larger than its input"),
        ("[conv] filters=4 groups=3", 7, "must divide"),
        ("[conv] filters", 6, "cannot read 'filters'"),
        ("[route]", 5, "lacks layers"),
        ("[dropout] [route] layers=-2", 7, "names layer -2"),
        ("[dropout] [route] layers=1", 7, "names layer 1"),
        ("[dropout] [route] layers=0 groups=2 group_id=2", 9, "must be below"),
        ("[yolo] classes=3 anchors=1,1", 6, "set filters=8"),
        ("[yolo] num=2 anchors=1,1", 7, "needs 4 numbers"),
        ("[yolo] mask=1 anchors=1,1", 6, "outside 0 to 0"),
        ("[yolo] scale_x_y=1,2 anchors=1,1", 6, "with a point"),
        ("[region] tree=9k.tree", 6, "tree changes the result"),
        ("[conv] filters=6 [yolo] classes=1 anchors=1,1 [conv]", 10, "detection head"),
    ],
)
def test_mistakes_are_errors_with_their_line(layers, line, words):
    with pytest.raises(UsageError) as caught:
        convert(write_cfg(layers))
    assert str(caught.value).startswith(f"net.cfg:{line}: ")
    assert words in str(caught.value)


def test_a_size_that_is_no_multiple_of_the_stride_is_refused_with_the_nearest_that_are():
    with pytest.raises(
        UsageError, match=r"(?s)\[route\] joins maps of .*stride, 32: change height=1080 to 1056 or 1088$"
    ):
        convert(RECIPES / "yolov3.cfg", width=1920, height=1080)
