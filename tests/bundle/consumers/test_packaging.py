import os
from pathlib import Path

import pytest

import trtbuild
from support.bundles import reseal
from support.reported import NO_GPU, detector
from trtbuild.bundle.consumers import Consumer, package, packaging

OUT = Path("out")


def test_the_bundle_and_its_copy_verify_with_their_signature(cli):
    folder = detector(checks=NO_GPU)
    cli("keygen", "release")
    command = ("package", folder, "--for", "deepstream", "-o", OUT, "--key", "release.pub")
    assert "not signed" in cli(*command, code=1).stderr
    cli("sign", folder, "--key", "release.key")
    done = cli(*command)
    assert "done: out/net/nvinfer.txt" in done.stdout and "never ran: gpu-run" in done.stderr
    assert trtbuild.verify(folder, key="release.pub") and trtbuild.verify("out/net/bundle", key="release.pub")


@pytest.mark.parametrize("consumer", Consumer)
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda b: (b / "model.engine").write_bytes(b"short"), "model.engine"),
        (lambda b: (b / "stray").touch(), "stray"),
        (lambda b: reseal(b, lambda content: content.update(untrained=True)), "UNTRAINED"),
        (lambda b: reseal(b, lambda content: content["target"].update(tensorrt="8.5.2.2")), "cannot be loaded"),
        (lambda b: reseal(b, lambda content: content.update(name="../net")), "cannot name a folder"),
        (lambda b: reseal(b, lambda content: content["engine"].pop("tensors")), "has no 'tensors'"),
    ],
)
def test_nothing_is_made_from_a_bad_bundle(consumer, damage, message):
    damage(folder := detector())
    with pytest.raises(trtbuild.Error, match=message):
        package(str(folder), consumer, OUT)
    assert not OUT.exists()


def test_untrained_weights_are_marked_where_they_are_allowed():
    package(str(detector(untrained=True)), Consumer.triton, OUT, allow_untrained=True)
    assert "UNTRAINED" in Path("out/net/config.pbtxt").read_text()


def test_no_package_goes_into_a_bundle_or_over_one():
    folder = detector()
    for out, message in ((folder, "inside the bundle"), (Path("artifacts"), "would delete them")):
        with pytest.raises(trtbuild.Error, match=message):
            package(str(folder), Consumer.triton, out, force=True)
    assert trtbuild.verify(folder)


def test_edits_are_lost_only_on_request_and_other_files_never():
    folder = str(detector())
    config = package(folder, Consumer.triton, OUT).folder / "config.pbtxt"
    config.write_text(config.read_text() + "# mine\n")
    with pytest.raises(trtbuild.UsageError, match="--force"):
        package(folder, Consumer.triton, OUT)
    Path("out/net/notes").touch()
    with pytest.raises(trtbuild.Error, match="notes"):
        package(folder, Consumer.triton, OUT, force=True)
    assert "mine" in config.read_text()
    Path("out/net/notes").unlink()
    package(folder, Consumer.triton, OUT, force=True)
    assert "mine" not in config.read_text() and os.listdir(OUT) == ["net"]


def test_a_bundle_that_changes_after_its_verification_is_not_packaged(monkeypatch):
    folder = detector()
    monkeypatch.setattr(packaging, "refuse_inside_bundle", lambda _: (folder / "model.engine").write_bytes(b"new"))
    with pytest.raises(trtbuild.Error, match="changed while"):
        package(str(folder), Consumer.triton, OUT)
    assert os.listdir(OUT) == []
