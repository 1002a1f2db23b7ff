"""A builder is one file and one row."""

from pathlib import Path

import pytest

from trtbuild import UsageError
from trtbuild.board import builders
from trtbuild.board.builders import features, tensorrt
from trtbuild.board.targets.lookup import resolve
from trtbuild.board.targets.machine import BUILDERS

NEW = """
from .request import Builder, since
BUILDER = Builder("the new one", print, {"building from ONNX": since(8), "int8": since(9)})
"""


def test_each_builder_file_has_its_row_and_names_only_known_features():
    files = Path(builders.__file__).parent.glob("*.py")
    assert {file.stem for file in files if "\nBUILDER = " in file.read_text()} == set(BUILDERS)
    assert all(builders.named(name).features.keys() <= tensorrt.FEATURES.keys() for name in BUILDERS)


def test_a_new_file_is_held_to_the_features_that_it_states(monkeypatch, tmp_path):
    (tmp_path / "new.py").write_text(NEW)
    monkeypatch.setattr(builders, "__path__", [*builders.__path__, str(tmp_path)])
    orin = resolve("drive-agx-orin")
    features.require("new", orin, features.wanted({}))
    with pytest.raises(UsageError, match=r"(?s)the new one .*needs TensorRT 9 or later.*plugins +it has none"):
        features.require("new", orin, ["int8", "plugins"])
