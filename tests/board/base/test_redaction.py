import pytest

from trtbuild.board.base.redaction import public_name, public_prose, without_folders, without_secrets


@pytest.mark.parametrize(
    ("text", "public"),
    [
        ("cannot fetch https://h/a.onnx?token=x&b=y: gone", "cannot fetch https://h/a.onnx: gone"),
        ("'https://h/a#x' (https://x@h:8/b?x)", "'https://h/a' (https://h:8/b)"),
        ("s3://key:x/y+z@bucket/a", "s3://bucket/a"),
        ("https://me:p@x@h/a", "https://h/a"),
        ("/recipes/https:/me:x@h/a?x does not exist", "/recipes/https:/h/a does not exist"),
        (
            "Max retries exceeded with url: /a.onnx?token=x (refused)",
            "Max retries exceeded with url: /a.onnx (refused)",
        ),
        ("ssh://me:x@board", "ssh://board"),
    ],
)
def test_a_url_loses_its_login_query_and_fragment(text, public):
    assert without_secrets(text) == public


@pytest.mark.parametrize(
    "text",
    ["hf://o/n@main/f", "torchvision://resnet18@V1", "ssh://git@h/r", "http://h:80/a@b", "did you mean 'a'? #1"],
)
def test_what_holds_no_secret_stays(text):
    assert without_secrets(text) == text


def test_a_path_loses_its_folders_and_a_node_keeps_its_name():
    assert without_folders("-I/a/b -DX=/c/d/e.h;~/f/g https://h/i/j k/l/m") == "-Ib -DX=e.h;g https://h/i/j k/l/m"
    assert public_prose("'/head/cv1/Conv' in /usr/me/net.onnx") == "'/head/cv1/Conv' in net.onnx"
    places = ["../my files/net.py:make", "C:\\me\\net.pt", "https://h/a b?x y", "file:///me/repo/", "git@h:o/r.git"]
    assert list(map(public_name, places)) == ["net.py:make", "net.pt", "https://h/a%20b", "repo", "git@h:o/r.git"]
