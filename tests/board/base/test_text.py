from pathlib import Path

import pytest

from support.graphs import small_cnn, write_recipe
from trtbuild import UsageError
from trtbuild.board.base.text import read_text

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


def read(text, encoding, **options):
    Path("labels.txt").write_bytes(text.encode(encoding))
    return read_text("labels.txt", "a list of labels", **options)


@pytest.mark.parametrize("encoding", UNICODE)
@pytest.mark.parametrize("text", ["a\n", "sign\nbicycle\n30€\n", "ÄÖÜ\näöü\n", "car\n人\n汽车\n", "x\n🚗\n"])
def test_unicode_is_never_misread(text, encoding):
    assert read(text, encoding, exact=True) == text


@pytest.mark.parametrize("text", ["é\n", "Fußgänger\nStraße\n", "piéton\nvélo\n", "señal\nniño\ncamión\n"])
def test_labels_in_windows_1252(text):
    assert read(text, "cp1252", exact=True) == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("人\n车\n", "gbk"),
        ("行人\n汽车\n卡车\n公交车\n", "gbk"),
        ("猫\n犬\n自転車\nくるま\n", "shift_jis"),
        ("человек\nмашина\n", "cp1251"),  # noqa: RUF001
        ("кот\nпёс\n", "koi8_r"),  # noqa: RUF001
    ],
)
def test_labels_in_another_code_page_are_refused(text, encoding):
    with pytest.raises(UsageError, match=r"(?s)not a text file in Unicode or Windows-1252.*save it as UTF-8"):
        read(text, encoding, exact=True)


def test_a_comment_in_any_code_page_does_not_close_a_file_of_settings():
    assert read("a: b # 模型\n", "gbk").startswith("a: b #")
    assert read("a: 20°C\n", "cp1252") == "a: 20°C\n"


def test_a_build_refuses_labels_in_gbk(cli):
    small_cnn()
    Path("labels.txt").write_bytes("行人\n汽车\n卡车\n".encode("gbk"))
    write_recipe("labels: labels.txt")
    assert "save it as UTF-8" in cli("recipe.yaml", code=2).stderr
