import concurrent.futures
import hashlib
import json
import os
import select
import shutil
import socket
from pathlib import Path

import fsspec
import pytest

import trtbuild
from support.boards import board_without_bindings
from support.graphs import manifest_of, write_recipe
from support.matrix import recipes, reports, s3, s3_port, s3_settings, stages  # noqa: F401
from support.plugin_projects import headers, write_project  # noqa: F401
from trtbuild import Error
from trtbuild.board.base.sealed import seal, unseal
from trtbuild.store import cache as cache_module
from trtbuild.store.cache import Cache
from trtbuild.store.journal import Journal
from trtbuild.store.shared import open_shared
from trtbuild.store.upkeep import Limits, tend_shared


@pytest.fixture(params=["file", "s3"])
def shared(request, tmp_path):
    return (
        request.getfixturevalue("s3") if request.param == "s3" else (fsspec.filesystem("file"), f"file://{tmp_path}/s")
    )


def on_new_machine(url, text="right", **inputs):
    def make(folder):
        (folder / "sub").mkdir()
        (folder / "sub/out").write_text(text)
        (folder / "sub/out").chmod(0o755)
        return {"said": text}

    cache = Cache(Path(os.urandom(4).hex()), Journal(), "recipe", url=url)
    entry = cache.stage("stage", inputs, make)
    assert (entry.folder / "sub/out").read_text() == entry.result["said"] and os.access(
        entry.folder / "sub/out", os.X_OK
    )
    return cache.journal.steps[0].outcome, entry.result["said"], cache.journal.warnings


def test_a_second_machine_with_an_empty_disk_builds_and_downloads_nothing(cli, s3):  # noqa: F811
    names, url = recipes(2, "precision: fp16"), s3[1]
    Path("mirror").mkdir()
    pinned = hashlib.sha256(Path(shutil.move("m1.onnx", "mirror")).read_bytes()).hexdigest()
    source = f"{{kind: onnx, model: {{url: 'http://127.0.0.1:1/m1.onnx', sha256: {pinned}}}}}"
    write_recipe(source=source, name="n1", path="r1.yaml")
    cli("r0.yaml")  # what a machine had before is shared too
    cli(*names, "--cache", url, env={"BUILD_ENGINE_MIRROR": "mirror"})
    first = manifest_of("n0")
    for folder in ("cache", "artifacts", "mirror"):
        shutil.rmtree(folder)
    found = reports(cli, *names, "--cache", url)
    assert [stages(report) for report in found] == [{}, {}]
    assert stages(found[0], "reused")["engine rtx"] == "from the shared cache"
    assert manifest_of("n0") == first and trtbuild.verify("artifacts/n1/rtx", "rtx")
    assert json.loads(cli("cache", "--cache", url, "--json").stdout)["kinds"]["engine"]["entries"] == 2


@pytest.mark.parametrize(
    ("folder", "change"),
    [
        ("blobs", lambda data: b"wrong"),
        ("blobs", lambda data: data + b"!"),
        ("blobs", None),
        ("entries", lambda data: data.replace(b"right", b"wrong")),
        ("entries", lambda data: b"[" * 9999),
    ],
)
def test_a_bad_entry_is_set_aside_and_rebuilt(shared, folder, change):
    files, url = shared
    on_new_machine(url)
    (path,) = files.find(f"{url}/{folder}")
    files.pipe(path, change(files.cat(path))) if change else files.rm(path)
    outcome, said, (warning,) = on_new_machine(url)
    assert (outcome, said) == ("built", "right") and "damaged" in warning and files.find(f"{url}/damaged")
    assert on_new_machine(url) == ("reused", "right", [])


def test_an_entry_serves_only_its_own_inputs_and_kind_of_machine(shared, monkeypatch):
    files, url = shared
    on_new_machine(url, "one", model=1)
    (first,) = files.find(f"{url}/entries")
    on_new_machine(url, "two", model=2)
    (second,) = set(files.find(f"{url}/entries")) - {first}
    files.copy(first, second)
    assert on_new_machine(url, "two", model=2)[:2] == ("built", "two")
    monkeypatch.setattr(cache_module, "_PLATFORM", ["Linux", "another"])
    assert on_new_machine(url, "three", model=1)[:2] == ("built", "three")


def test_an_engine_serves_only_the_kind_of_board_that_built_it(cli, tmp_path):
    def engine(target, version="8.5.2.2"):
        env = board_without_bindings(version)
        shutil.copy("orin.json", "nano.json")
        shutil.rmtree("cache", ignore_errors=True)
        (report,) = reports(cli, "r0.yaml", "--target", target, "--cache", f"file://{tmp_path}/s", env=env)
        return [stage for stage in stages(report) if stage.startswith("engine")]

    recipes(1)
    assert [engine("orin.json"), engine("orin.json"), engine("nano.json")] == [["engine orin"], [], ["engine nano"]]
    assert engine("orin.json", "8.5.2.3") == ["engine orin"]


def test_a_targets_own_plugins_are_compiled_on_one_machine_only(cli, tmp_path, headers):  # noqa: F811
    write_project("tiny")
    recipes(1, f"targets: [{{target: rtx, plugins: [{{source: tiny, headers: {headers}}}]}}]")
    arguments = ("r0.yaml", "--cache", f"file://{tmp_path}/s")
    assert "plugins rtx" in stages(*reports(cli, *arguments))
    shutil.rmtree("cache")
    assert stages(*reports(cli, *arguments)) == {} and not Path("cache/plugins").exists()
    assert (
        trtbuild.verify("artifacts/n0/rtx", "rtx") and manifest_of("n0")["plugins"][0]["file"] == "plugins/libtiny.so"
    )
    cli("plugins", *arguments)
    assert Path("artifacts/n0/rtx-plugins/libtiny.so").is_file()
    write_project("tiny", after="# changed")
    assert stages(*reports(cli, *arguments, "--dry-run"), "pending") == {"plugins rtx": "plugins changed"}


def test_an_entry_cannot_name_a_file_outside_its_folder(tmp_path):
    on_new_machine(url := f"file://{tmp_path}/s")
    (path,) = Path("s/entries/stage").iterdir()
    record = unseal(["stage", path.name], path.read_bytes()).replace(b"sub/out", b"../../../../../escaped")
    path.write_bytes(seal(["stage", path.name], record))
    assert on_new_machine(url)[0] == "built" and not list(Path().rglob("escaped"))


def test_writers_of_one_entry_at_once_leave_one_that_is_whole(shared):
    with concurrent.futures.ThreadPoolExecutor(8) as threads:
        found = list(threads.map(lambda n: on_new_machine(shared[1], str(n) * 100_000), range(8)))
    assert [warnings for _, _, warnings in found] == [[]] * 8
    assert on_new_machine(shared[1])[0] == "reused"


def test_pruning_keeps_a_file_that_another_entry_lists(shared):
    files, url = shared
    files.makedirs(f"{url}/blobs", exist_ok=True)
    files.pipe(f"{url}/blobs/notes.txt", b"mine")
    for model in (1, 2):
        on_new_machine(url, model=model)
    size = tend_shared(open_shared(url), None).to_json()["size"]
    assert tend_shared(open_shared(url), Limits(size=size - 1)).to_json()["entries"] == 1
    assert sorted(on_new_machine(url, model=model)[::2] for model in (1, 2)) == [("built", []), ("reused", [])]
    tend_shared(open_shared(url), Limits(days=0))
    assert [Path(path).name for path in files.find(url)] == ["notes.txt"]


def test_a_cache_that_cannot_be_written_is_a_warning(s3):  # noqa: F811
    outcome, _, (warning,) = on_new_machine("s3://no-such-bucket/cache")
    assert outcome == "built" and "cannot write to the cache s3://no-such-bucket/cache" in warning


@pytest.mark.parametrize(("url", "words"), [("nonsense://a", "not known"), ("ftp://me:secret@127.0.0.1:1", "password")])
def test_a_wrong_url(url, words):
    with pytest.raises(Error, match=words) as caught:
        on_new_machine(url)
    assert "secret" not in str(caught.value)


def test_offline_connects_to_no_cache_and_no_scheduler_and_online_a_dead_cache_is_an_error(cli):
    with socket.create_server(("127.0.0.1", 0)) as server:
        env, address = s3_settings(server.getsockname()[1]), f"tcp://127.0.0.1:{server.getsockname()[1]}"
        assert "not used" in cli(*recipes(1), "--cache", "s3://b/c", "--offline", env=env).stderr
        cli("r0.yaml", "--scheduler", address, env={"BUILD_ENGINE_OFFLINE": "1"}, code=2)
        cli("cache", "--cache", "s3://b/c", "--offline", env=env, code=3)
        assert select.select([server], [], [], 0)[0] == []
    env |= {"FSSPEC_S3": '{"config_kwargs": {"retries": {"max_attempts": 0}}}'}
    assert "cannot use the cache s3://b/c" in cli("r0.yaml", "--cache", "s3://b/c", env=env, code=3).stderr
