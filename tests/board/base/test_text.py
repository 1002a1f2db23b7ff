import json
from pathlib import Path

import pytest

from support.graphs import small_cnn, write_recipe
from trtbuild import UsageError
from trtbuild.board.base import text as text_module
from trtbuild.board.base.text import read_text
from trtbuild.board.targets import lookup

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


def read(text, encoding):
    Path("labels.txt").write_bytes(text.encode(encoding))
    return read_text("labels.txt", "a list of labels")


@pytest.mark.parametrize("encoding", UNICODE)
@pytest.mark.parametrize("text", ["person\n", "sign\nbicycle\n30€\n", "ÄÖÜ\näöü\n", "car\n人\n汽车\n", "x\n🚗\n"])
def test_unicode_is_never_misread(text, encoding):
    assert read(text, encoding) == text


@pytest.mark.parametrize("text", ["é\n", "Fußgänger\nStraße\n", "piéton\nvélo\n", "señal\nniño\ncamión\n"])
def test_labels_in_windows_1252(text):
    assert read(text, "cp1252") == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("人\n车\n", "gbk"),
        ("行人\n汽车\n卡车\n公交车\n", "gbk"),
        ("猫\n犬\n自転車\nくるま\n", "shift_jis"),
        ("человек\nмашина\n", "cp1251"),  # noqa: RUF001
    ],
)
def test_labels_in_another_code_page(text, encoding):
    assert read(text, encoding) == text


def test_an_accent_in_the_last_line_of_a_long_file():
    text = "images/a.jpg\n" * 30_000 + "images/vélo.jpg\n"
    assert read(text, "utf-8") == read(text, "cp1252") == text


def test_what_is_no_text_is_refused():
    with pytest.raises(UsageError, match=r"(?s)is not a text file.*save it as UTF-8"):
        read("\x08\x07\x12\0\0\0\x01\xff" * 9, "latin-1")


def test_a_target_file_in_a_code_page_opens_on_a_host_and_a_board_asks_for_utf_8(monkeypatch):
    Path("car.yaml").write_bytes("preset: drive-agx-orin\ngpu: Prüfstand\n".encode("cp1252"))
    assert lookup.resolve("car.yaml").gpu == "Prüfstand"
    monkeypatch.setattr(text_module, "_detect_encoding", json.detect_encoding)
    assert [read("Prüfstand", encoding) for encoding in UNICODE] == ["Prüfstand"] * len(UNICODE)
    with pytest.raises(UsageError, match="save it as UTF-8"):
        lookup.resolve("car.yaml")


def test_a_comment_in_any_code_page_does_not_close_a_file_of_settings():
    assert read("a: b # 模型\n", "gbk").startswith("a: b #")
    assert read("a: 20°C\n", "cp1252") == "a: 20°C\n"


def test_a_build_takes_labels_in_gbk(cli):
    small_cnn()
    labels = ["行人", "汽车", "卡车"]
    Path("labels.txt").write_bytes("\r\n".join(labels).encode("gbk"))
    write_recipe("labels: labels.txt\nchecks: false")
    cli("recipe.yaml")
    (manifest,) = Path("artifacts").glob("*/*/manifest.json")
    assert json.loads(manifest.read_bytes())["model"]["labels"] == labels
