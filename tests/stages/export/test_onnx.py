import functools
import hashlib
import http.server
import json
import threading
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from support.frameworks import built, exported, refusal, write_recipe
from support.needs import large
from trtbuild.graph.skeleton import refer


def save(path, rows, columns=64, location="weights.bin"):
    """y = the rows `index` of a table that lies in another file."""
    table = TensorProto(name="table", data_type=TensorProto.FLOAT, dims=[rows, columns])
    refer(table, location, 0, rows * columns * 4)
    index = helper.make_tensor_value_info("index", TensorProto.INT32, ["N"])
    y = helper.make_tensor_value_info("y", TensorProto.FLOAT, ["N", columns])
    graph = helper.make_graph([helper.make_node("Gather", ["table", "index"], ["y"])], "g", [index], [y], [table])
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
    with (path.parent / location).open("wb") as file:
        file.write(np.arange(2 * columns, dtype=np.float32).tobytes())
        file.truncate(rows * columns * 4)


@pytest.fixture
def pinned(tmp_path):
    """Serves the folder `served`, and gives a recipe's entry for a file in it."""
    save(tmp_path / "served/net.onnx", 32)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield lambda name: {
            "url": f"http://127.0.0.1:{server.server_port}/{name}",
            "sha256": hashlib.sha256(Path("served", name).read_bytes()).hexdigest(),
        }
        server.shutdown()


def test_a_download_with_pinned_external_data_builds(pinned):
    manifest = built(write_recipe({"kind": "onnx", "model": pinned("net.onnx"), "data": pinned("weights.bin")}))
    assert manifest["inputs"]["data:weights.bin"]["sha256"] == pinned("weights.bin")["sha256"]


def test_a_download_never_takes_unpinned_data(pinned):
    assert "keeps its weights in weights.bin; list" in refusal({"kind": "onnx", "model": pinned("net.onnx")})
    wrong = {**pinned("weights.bin"), "sha256": "0" * 64}
    assert "not the file that the recipe pins" in refusal(
        {"kind": "onnx", "model": pinned("net.onnx"), "data": wrong}, 1
    )


def test_a_hub_model_takes_its_data_from_the_same_commit(cli, tmp_path):
    repository, commit = tmp_path / "hub/models--owner--net", "c" * 40
    save(repository / "blobs/net.onnx", 32)
    (repository / f"snapshots/{commit}/onnx").mkdir(parents=True)
    for name in ("net.onnx", "weights.bin"):
        (repository / f"snapshots/{commit}/onnx/{name}").symlink_to(repository / "blobs" / name)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    recipe = write_recipe({"kind": "onnx", "model": "hf://owner/net/onnx/net.onnx"})
    cli(recipe, "--offline", env={"HF_HUB_CACHE": str(tmp_path / "hub")})
    inputs = json.loads(Path("artifacts/model/rtx/manifest.json").read_text())["inputs"]
    assert inputs["data:weights.bin"]["origin"] == f"hf://owner/net@{commit}/onnx/weights.bin"


@large
def test_a_model_past_2_gb_is_checked_and_built(tmp_path):
    save(tmp_path / "big.onnx", 2**19 + 64, 1024)
    manifest = built(write_recipe({"kind": "onnx", "model": "big.onnx"}))
    assert manifest["inputs"]["data:weights.bin"]["size"] > 2**31
    assert manifest["files"]["model.engine"]["size"] > 2**31


def test_external_data_that_is_cut_short_or_missing(tmp_path):
    source = {"kind": "onnx", "model": "net.onnx"}
    save(tmp_path / "net.onnx", 32)
    assert list(exported(source).model.files) == ["net.onnx", "weights.bin"]
    Path("weights.bin").write_bytes(bytes(100))
    assert "cut short" in refusal(source)
    Path("weights.bin").unlink()
    assert "which is missing" in refusal(source)


@pytest.mark.parametrize("kind", ["onnx", "tensorflow", "pytorch"])
@pytest.mark.parametrize(
    ("name", "route"), [("a.uff", "`kind: tensorflow`"), ("a.caffemodel", "to ONNX"), ("a.prototxt", "to ONNX")]
)
def test_uff_and_caffe_files_get_the_route_to_onnx(kind, name, route):
    Path(name).write_bytes(b"\x08\x01\x10\x01")
    assert route in refusal({"kind": kind, "model": name})
    assert route in refusal({"kind": "uff" if name == "a.uff" else "Caffe", "model": name})


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"PK\3\4cut", "cut short"),
        (b"\x1c\0\0\0TFL3", "write `kind: tensorflow`"),
        (b"\x80\x02}q", "name it in `weights`"),
    ],
)
@pytest.mark.parametrize("kind", ["onnx", "pytorch"])
def test_a_file_of_another_kind_is_named(kind, content, words):
    Path("model.bin").write_bytes(content)
    assert words in refusal({"kind": kind, "model": "model.bin"})
