import csv
import io
import os
import pickle
import struct
import tarfile
import zipfile

import pytest

import trtbuild
from support.bundles import check, make_bundle, obstacles, sha256, write
from support.plans import archive_plan, container_plan, flatbuffer_plan, one_of_each, patched, ultralytics
from trtbuild.board.formats import plan

EACH = one_of_each()


def test_every_real_sample_is_read_as_expected(shared_data):
    with open(shared_data / "plans" / "expected.tsv") as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    assert len(rows) >= 14
    for row in rows:
        path = shared_data / "plans" / row["file"]
        assert sha256(path.read_bytes()) == row["sha256"]
        found = trtbuild.inspect(path)
        gpus = ",".join(found.compute_capabilities or "-")
        assert (found.kind, found.version or "-", gpus) == (row["kind"], row["version"], row["compute_capabilities"])
        if found.kind != "plan":
            assert obstacles(trtbuild.verify(path)) == {"format": "fail"}
            continue
        assert found.flavor == ("tensorrt-rtx" if row["file"].startswith("rtx") else "tensorrt")
        assert found.size == found.declared_size == path.stat().st_size
        assert trtbuild.verify(path, tensorrt=row["version"], compute_capability=gpus).verdict == "pass"


@pytest.mark.parametrize("version", EACH)
def test_every_layout(version):
    gpus, data = EACH[version]
    found = trtbuild.inspect(write(data)).to_json()
    assert (found["version"], found["compute_capabilities"], found["declared_size"]) == (version, gpus, len(data))
    assert (found["wrapper"], found["problems"]) == (None, [])


@pytest.mark.parametrize("version", EACH)
def test_a_cut_plan_is_still_known_as_one(version):
    data = EACH[version][1]
    found = trtbuild.inspect(write(data[:300]))
    assert (found.kind, found.size, found.declared_size) == ("plan", 300, len(data))
    assert "cut short" in found.problems[0].detail


def test_a_cut_tensorrt_5_plan_has_no_version_to_guess():
    found = trtbuild.inspect(write(flatbuffer_plan()[:300]))
    assert (found.version, found.compute_capabilities, found.is_readable) == (None, None, False)


@pytest.mark.parametrize("name", ["trt-10.3.0.26-sm75", "trt-7.1.3.0-sm72", "trt-8.5.3.1-sm90-two-profiles"])
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data.replace(b"\n", b"\r\n"), "turned each LF into CRLF"),
        (lambda data: data + data, "second copy"),
        (lambda data: data + b"\0", "bytes were added"),
        (lambda data: data[:-1], "cut short"),
    ],
)
def test_the_likely_cause_of_a_wrong_size_is_named(shared_data, name, damage, cause):
    real = shared_data / "plans" / f"{name}.engine"
    result = trtbuild.verify(write(damage(real.read_bytes())))
    assert cause in check(result, "size").detail
    assert trtbuild.inspect("some.engine").version in (None, trtbuild.inspect(real).version)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data.decode(errors="replace").encode(), "UTF-8"),
        (lambda data: data.decode("latin-1").encode(), "UTF-8"),
        (lambda data: data.decode("latin-1").encode("utf-16"), "UTF-16"),
        (lambda data: data[:300] + data[301:], "dropped"),
    ],
)
def test_other_text_mode_damage(damage, cause):
    assert cause in str(trtbuild.verify(write(damage(container_plan()))).error())


def _zipped(name, data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(name, data)
    return buffer.getvalue()


def _tarred(data):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        entry = tarfile.TarInfo("model.engine")
        entry.size = len(data)
        archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


class _LeavesAMark:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


_CHECKPOINT = pickle.dumps({"mark": _LeavesAMark(), "engine": bytearray(archive_plan())}, protocol=2)
LOOKALIKES = {
    "empty": (b"", "empty", None),
    "html": (b"\n<!DOCTYPE html><title>404 Not Found</title>", "unknown", "html"),
    "zip": (_zipped("model.engine", container_plan()), "unknown", "archive"),
    "tar": (_tarred(container_plan()), "unknown", "archive"),
    "torch2trt": (_zipped("archive/data.pkl", _CHECKPOINT), "unknown", "torch2trt"),
    "old torch2trt": (pickle.dumps(0x1950A86A20F9469CFC6C, protocol=2) + _CHECKPOINT, "unknown", "torch2trt"),
    "checkpoint": (_zipped("archive/data.pkl", pickle.dumps({"w": 1}, protocol=2)), "unknown", "pickle"),
    "lfs with CRLF": (b"version https://git-lfs.github.com/spec/v1\r\nsize 12\r\n", "lfs-pointer", None),
    "junk": (bytes(range(255, 0, -1)) * 9, "unknown", None),
    "zeros": (bytes(5000), "unknown", None),
    "damaged magic": (patched(container_plan(), 0, b"x"), "unknown", None),
}


@pytest.mark.parametrize("name", LOOKALIKES)
def test_lookalikes_are_explained_and_fail(name):
    data, kind, looks_like = LOOKALIKES[name]
    found = trtbuild.inspect(write(data))
    assert (found.kind, found.looks_like, found.version) == (kind, looks_like, None)
    assert found.fix
    assert obstacles(trtbuild.verify("some.engine")) == {"format": "fail"}
    assert not os.path.exists("unpickled")


def test_an_onnx_model_is_not_taken_for_the_engine_embedded_in_it():
    from onnx import helper

    node = helper.make_node("EPContext", [], ["y"], ep_cache_context=container_plan())
    model = helper.make_model(helper.make_graph([node], "g", [], []), producer_name="pytorch")
    assert trtbuild.inspect(write(model.SerializeToString())).kind == "onnx"


@pytest.mark.parametrize("version", EACH)
@pytest.mark.parametrize(
    ("wrap", "wrapper", "verdict"),
    [(ultralytics, "ultralytics", "fail"), (lambda data: b"DWNN ptrt ftrt 1234" + data, "unknown", "unknown")],
)
def test_a_wrapped_plan_is_read_and_extracted_but_does_not_pass(version, wrap, wrapper, verdict):
    data = EACH[version][1]
    found = trtbuild.inspect(write(wrap(data)))
    assert (found.kind, found.wrapper, found.version, found.declared_size) == ("plan", wrapper, version, len(data))
    assert obstacles(trtbuild.verify("some.engine")) == {"wrapper": verdict}
    plan.extract(found, "plain.engine")
    with open("plain.engine", "rb") as plain:
        assert plain.read() == data


def test_metadata_that_cannot_be_printed_as_json_is_an_unknown_prefix():
    found = trtbuild.inspect(write(struct.pack("<I", 11) + b'{"a":1e999}' + container_plan()))
    assert (found.wrapper, found.metadata) == ("unknown", None)


def test_a_trailer_belongs_to_an_unknown_wrapper_and_a_cut_plan_in_one_fails():
    data = archive_plan("6.3.1.3")
    assert obstacles(trtbuild.verify(write(b"DWNN" + data + b"trailer"))) == {"wrapper": "unknown"}
    assert obstacles(trtbuild.verify(write(b"DWNN" + data[:-1]))) == {"size": "fail", "wrapper": "unknown"}
    with pytest.raises(trtbuild.Error, match="damaged"):
        plan.extract(trtbuild.inspect("some.engine"), "plain.engine")
    assert os.listdir() == ["some.engine"]


@pytest.mark.parametrize(
    ("offset", "replacement", "expected"),
    [
        (-4, bytes(4), {"end-marker": "fail"}),
        (8, struct.pack("<Q", 1 << 63), {"sections": "fail"}),
        (27, b"\x08", {"sections": "fail"}),
        (32, b"XXXX", {"sections": "fail"}),
        (64, struct.pack("<Q", 88), {"sections": "fail"}),
        (72, struct.pack("<Q", 1 << 62), {"sections": "fail"}),
        (88, b"\x01", {"sections": "fail"}),
        (100 + 152, b"\xff", {"gpu": "unknown"}),
        (4, b"\x01", {"size": "unknown", "sections": "unknown", "version": "unknown", "gpu": "unknown"}),
    ],
)
def test_damage_to_a_container(offset, replacement, expected):
    assert obstacles(trtbuild.verify(write(patched(container_plan("10.13.3.9"), offset, replacement)))) == expected


def test_an_engine_section_of_a_future_release_is_unknown_not_damaged():
    result = trtbuild.verify(write(patched(container_plan("11.4.1.2"), 80, b"new!")))
    assert (result.exit_code, obstacles(result)) == (3, {"sections": "unknown", "gpu": "unknown"})


@pytest.mark.parametrize("name", ["trt-7.0.0.11-sm61", "trt-8.0.1.6-sm72"])
def test_the_crc_catches_a_changed_weight(shared_data, name):
    data = (shared_data / "plans" / f"{name}.engine").read_bytes()
    assert obstacles(trtbuild.verify(write(patched(data, 2000, b"oops")))) == {"crc": "fail"}


def test_a_bundle_and_a_folder_that_is_none():
    found = trtbuild.inspect(make_bundle())
    assert (found.kind, found.version, found.metadata["name"]) == ("bundle", "8.6.13.3", "model")
    assert trtbuild.inspect(".").kind == "unknown"


def test_a_pipe_is_refused_not_waited_for():
    os.mkfifo("pipe")
    for path in ("pipe", "missing"):
        with pytest.raises(trtbuild.UsageError, match=f"cannot read {path}"):
            trtbuild.inspect(path)


@pytest.mark.parametrize("start", [container_plan(), b"junk"], ids=["plan", "junk"])
def test_what_is_read_does_not_grow_with_the_file(monkeypatch, start):
    pread, totals = os.pread, []
    for size in (1 << 22, 1 << 36):
        counts = []
        os.truncate(write(start), size)
        monkeypatch.setattr(os, "pread", lambda fd, n, at, counts=counts: counts.append(n) or pread(fd, n, at))
        trtbuild.inspect("some.engine")
        totals.append(sum(counts))
    os.unlink("some.engine")
    assert 0 < totals[0] == totals[1] < 2 << 20
