"""Whatever goes wrong, the previous bundle still verifies, the cause is named, and the next run succeeds."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import trtbuild
from support.graphs import built, manifest_of, small_cnn, write_recipe
from support.matrix import start
from support.needs import need

BUNDLE = "artifacts/net/rtx"
FIXTURES = Path(__file__).parent.parent / "fixtures"
# Kills the build at the moment that it starts a program, or opens a file, with these words in its name.
KILLED_AT = """
import os, sys
def hook(event, arguments):
    if event in ("open", "subprocess.Popen") and all(word in str(arguments) for word in sys.argv[1].split()):
        os.kill(os.getpid(), 9)
sys.addaudithook(hook)
from trtbuild.cli import main
main(["recipe.yaml"])
"""


@pytest.fixture(autouse=True)
def recipe(isolated, tmp_path, monkeypatch):
    Path("tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    small_cnn()
    write_recipe("precision: fp16\ninputs: {x: images}")


def debris():
    patterns = ("tmp/build-engine*", "tmp/tmp*", "cache/partial/*/*", "cache/**/*.partial", "artifacts/*/.*")
    return [path for pattern in patterns for path in Path().glob(pattern)]


def test_kill_9_at_each_stage(cli):
    cli("recipe.yaml")
    before = manifest_of()
    small_cnn(seed=1)
    moments = [f"partial/{stage}/ entry.sealed" for stage in ("read", "edit", "graph", "checks", "references", "fit")]
    moments += ["trtbuild.board.base.child serve", "partial/engine/ entry.sealed", "history/ .partial"]
    for moment in [*moments, ".rtx.partial/model.engine", ".rtx.partial/manifest.json"]:
        killed = subprocess.run([sys.executable, "-c", KILLED_AT, moment], capture_output=True, text=True)
        assert killed.returncode == -9, (moment, killed.stderr)
        assert manifest_of() == before and trtbuild.verify(BUNDLE, "rtx")
        assert 1 <= len(debris()) <= 2
    cli("recipe.yaml")
    assert manifest_of()["inputs"] != before["inputs"] and trtbuild.verify(BUNDLE, "rtx")
    assert debris() == []


@pytest.fixture
def small_disk(tmp_path):
    """Runs a shell command where `disk` is a file system of 4 MB, which no other process sees."""
    Path("disk").mkdir()
    unshare, _ = need("unshare", "compilers"), need("mount", "compilers")
    command = [unshare, "-rm", "sh", "-c", "mount -t tmpfs -o size=4m none disk && echo mounted && cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        if not holder.stdout.readline():
            pytest.skip("needs user namespaces, which this system forbids: `unshare -rm true` must work")

        def shell(line, code=0):
            script = f'cd {tmp_path}; be() {{ {sys.executable} -m trtbuild "$@"; }}; {line}'
            inside = ["nsenter", f"--target={holder.pid}", "-U", "-m", "--preserve-credentials", "sh", "-c", script]
            done = subprocess.run(inside, capture_output=True, text=True)
            assert done.returncode == code and "Traceback" not in done.stderr, done.stderr
            return done.stdout + done.stderr

        yield shell


FILL = "head -c 9M /dev/zero > disk/fill; truncate -s -{} disk/fill"


@pytest.mark.parametrize(
    ("build", "harm", "mend", "cause"),
    [
        ("be recipe.yaml --out disk", FILL.format("40K"), "rm disk/fill", "No space left on device"),
        ("be recipe.yaml --cache disk", FILL.format("250K"), "rm disk/fill", "No space left on device"),
        ("TMPDIR=$PWD/disk be recipe.yaml", FILL.format("4K"), "rm disk/fill", "No space left on device"),
        ("be recipe.yaml --out disk", "mount -o remount,ro disk", "mount -o remount,rw disk", "Read-only file system"),
    ],
    ids=["full output", "full cache", "full temporary folder", "read-only output"],
)
def test_a_disk_that_takes_no_more(small_disk, build, harm, mend, cause):
    bundle = "disk/net/rtx" if "--out" in build else BUNDLE
    show = f"be verify {bundle} --target rtx >/dev/null && cat {bundle}/manifest.json"
    small_disk(build)
    before = small_disk(show)
    small_cnn(seed=1)
    message = small_disk(f"{harm}; {build}", code=1)
    assert cause in message and "disk" in message and "fix" in message
    assert small_disk(show) == before
    small_disk(f"{mend}; {build}")
    assert small_disk(show) != before
    assert small_disk("find disk -name '*.partial' -o -path '*/partial/*/*' -o -name 'build-engine*'") == ""
    assert debris() == []


@pytest.mark.parametrize("more", [[], ["--force"]])
def test_two_builds_of_one_recipe_at_once(more):
    builds = [start("recipe.yaml", "--json", *more) for _ in range(2)]
    found = [json.loads(build.communicate()[0]) for build in builds]
    assert [report["exit_code"] for report in found] == [0, 0], found
    made = [step["stage"] for report in found for step in report["stages"] if step["outcome"] == "built"]
    assert made.count("engine rtx") == made.count("checks") == (2 if more else 1)
    assert trtbuild.verify(BUNDLE, "rtx") and debris() == []


def test_a_damaged_cache_is_set_aside_and_does_not_pile_up(cli):
    cli("recipe.yaml")
    for pattern in ("stages/*/*/files/*", "**/*"):
        for path in filter(Path.is_file, list(Path("cache").glob(pattern))):
            status = path.stat()
            path.write_bytes(bytes(status.st_size))
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        assert trtbuild.verify(BUNDLE, "rtx")
        assert built(cli)["stages"]["engine rtx"]["reason"] == "the cached copy was damaged"
        assert trtbuild.verify(BUNDLE, "rtx") and len(list(Path("cache/damaged/engine").iterdir())) == 1
    cli("cache", "--prune")
    assert debris() == [] == list(Path("cache/damaged").glob("*/*"))


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 25))


@pytest.mark.parametrize(
    ("file", "text", "words"),
    [
        ("recipe.yaml", "#" * (2**20 + 1), "the limit is 1,048,576 bytes"),
        ("recipe.yaml", "a: " + "[" * 33 + "]" * 33, "deeper than 32 levels"),
        ("recipe.yaml", ALIASES, "more than 100,000 values"),
        ("recipe.yaml", "a: [" + "x," * 400_000 + "]", "more than 100,000 values"),
        ("net.cfg", "#" * (2**20 + 1), "the limit is 1,048,576 bytes"),
        (f"{BUNDLE}/manifest.json", " " * (2**23 + 1), "larger than 8,388,608 bytes"),
        (f"{BUNDLE}/manifest.json", '{"a":' * 66 + "1" + "}" * 66, "sensible depth"),
    ],
    ids=["recipe size", "recipe depth", "aliases", "values", "cfg size", "manifest size", "manifest depth"],
)
def test_the_stated_limits(cli, file, text, words):
    write_recipe(source="{kind: darknet, cfg: net.cfg, weights: model.onnx}")
    Path(BUNDLE).mkdir(parents=True)
    Path(file).write_text(text)
    result = cli("verify", BUNDLE, code=1) if BUNDLE in file else cli("recipe.yaml", code=2)
    assert words in result.stdout + result.stderr


def test_a_signed_bundle_of_format_1_verifies_for_ever(cli):
    """Never change the fixture. Its plan is a stand-in; its manifest and signature are as a build wrote them."""
    bundle, key = FIXTURES / "format-1", FIXTURES / "format-1.pub"
    assert json.loads((bundle / "manifest.json").read_text())["format"] == 1
    target = ("--tensorrt", "8.6.13.3", "--compute-capability", "8.7")
    assert json.loads(cli("verify", bundle, *target, "--key", key, "--json").stdout)["verdict"] == "pass"
    cli("verify", bundle, "--target", "drive-agx-xavier", code=1)
