"""What is too large for the machine is refused before it is allocated. The machine here has 16 GiB."""

import io
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support.darknet import write_cfg
from support.graphs import write_recipe
from trtbuild import UsageError, pictures
from trtbuild.board.base import limits
from trtbuild.checks.arrays import read_arrays
from trtbuild.checks.samples import Samples
from trtbuild.recipe.load import load_recipe
from trtbuild.recipe.resolve_profiles import resolve_profiles
from trtbuild.sources.darknet.convert import convert


@pytest.fixture(autouse=True)
def machine(monkeypatch):
    Path("limit").write_text(str(16 << 30))
    monkeypatch.setattr(limits, "_CONTAINER_LIMITS", ["absent", "limit"])
    monkeypatch.setattr(limits.os, "sysconf", lambda name: 1 << 20)


@pytest.mark.parametrize(
    ("layers", "size", "words"),
    [
        ("[conv] filters=2", 100_000, r"net.cfg:1: \[net\] an input of 100000x100000x4 takes 149.0 GiB"),
        ("[conv] filters=2000000000", 8, r"net.cfg:5: \[conv\] its block of biases takes 7.5 GiB"),
        ("[upsample] stride=100000", 8, r"net.cfg:5: \[upsample\] its output of 800000x800000x4"),
    ],
)
def test_a_cfg(layers, size, words):
    with pytest.raises(UsageError, match=words + r".* the limit is 4.0 GiB \(1/4 of this machine's memory\)"):
        convert(write_cfg(layers, height=size, width=size))


def profiles(text, shape, dtype="float32"):
    Path("model.onnx").touch()
    return resolve_profiles(load_recipe(write_recipe(text)), [{"name": "x", "dtype": dtype, "shape": shape}])


@pytest.mark.parametrize(
    ("text", "shape", "words"),
    [
        ("profiles: {a: {batch: [1, 1, 100000000]}}", [-1, 3, 416, 416], ":4: profiles.a: the input 'x' at"),
        ("profiles: {a: {batch: [1, 1, 100000000]}}", [-1, 1], "lower the batch"),
        ("", [1, 3, 100_000, 100_000], "takes 111.8 GiB"),
        ("camera: {format: nv12, width: 16384, height: 16384}", [-1, 24576, 16384], ":4: camera: a 16384x16384"),
    ],
)
def test_a_recipe(text, shape, words):
    with pytest.raises(UsageError, match=words):
        profiles(text, shape)


def test_sound_large_recipes_pass():
    assert profiles("profiles: {a: {batch: [1, 8, 128]}}", [-1, 3, 1280, 1280])
    assert profiles("profiles: {a: {batch: [1, 8, 512]}}\nchecks: false", [-1, 3, 1280, 1280])
    camera = "camera: {format: rgb, width: 7680, height: 4320}\nprofiles: {a: {batch: [1, 8, 32]}}"
    assert profiles(camera, [-1, 4320, 7680, 3], "uint8")


def header(*shape):
    data = io.BytesIO()
    np.lib.format.write_array_header_1_0(data, {"descr": "<f8", "fortran_order": False, "shape": shape})
    return data.getvalue()


def test_arrays_whose_header_claims_too_much():
    with zipfile.ZipFile("a.npz", "w") as archive:
        archive.writestr("x.npy", header(114, 1 << 27))
    with pytest.raises(UsageError, match=r"a.npz: by its headers, its content takes 114.0 GiB"):
        read_arrays(Path("a.npz"), "x")
    Path("a.npy").write_bytes(header(114, 1 << 27))
    with pytest.raises(UsageError, match="cannot read arrays"):
        read_arrays(Path("a.npy"), "x")


def test_an_npy_is_held_one_sample_at_a_time_and_a_picture_whole():
    Path("limit").write_text("4096")
    inputs = [{"name": "x", "dtype": "float32", "shape": [-1, -1]}]
    samples = Samples(inputs, inputs, [Path("a.npy")], {})
    np.save("a.npy", np.ones((1000, 4)))
    assert [one.feed["x"].dtype for one in samples.stream({"x": [1, 4]}, 0)] == [np.float32] * 1000
    np.save("a.npy", np.ones((4, 1000)))
    with pytest.raises(UsageError, match="one sample takes"):
        next(samples.stream({"x": [1, 1000]}, 0))
    Image.new("RGB", (64, 64)).save("a.png")
    with pytest.raises(UsageError, match="scale the picture down"):
        pictures.open_picture(Path("a.png"))
