"""The zipapp and the command, on the same inputs."""

import subprocess
import sys
from pathlib import Path

import pytest
import typer

from support.bundles import make_bundle, write
from support.plans import container_plan, ultralytics
from trtbuild import cli as entry
from trtbuild.board.commands import main as on_board
from trtbuild.executors.zipapp import zipapp

PROGRAMS = {"command": ["-m", "trtbuild"], "zipapp": ["build-engine.pyz"]}


@pytest.fixture(autouse=True)
def inputs(isolated):
    Path("build-engine.pyz").write_bytes(zipapp())
    make_bundle()
    write(ultralytics(container_plan())[:-1], "cut\x1b")


def run(program, arguments, **streams):
    command = ["bash", "-c", f'exec "$@" {arguments}', "-", sys.executable, *PROGRAMS[program]]
    done = subprocess.run(command, text=True, **(streams or {"capture_output": True}))
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize(
    ("arguments", "code", "lines"),
    [
        ("check absent bundle/manifest.json cut* --json", 2, 3),
        ("check absent cut*", 2, 4),
        ("inspect bundle cut* absent", 2, 15),
        ("verify bundle cut* --target jetson-nano --compute-capability 8.7 --json", 1, 2),
        ("targets xavier-10.0", 0, 5),
        ("probe --flavor other", 2, 0),
    ],
)
def test_both_print_the_same(arguments, code, lines):
    found = run("command", arguments)
    assert found == run("zipapp", arguments)
    assert found[0] == code and found[1].count("\n") >= lines and "\x1b" not in found[1] + found[2]


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("inspect", "--extract --json"),
        ("verify", "--target --tensorrt --compute-capability --key --strict --allow-untrained --load --junit --json"),
        ("check", "--strict --record --sign --samples --verbose --json"),
        ("probe", "-o --out --name --flavor --force --json"),
        ("targets", "--all --json"),
    ],
)
def test_both_have_the_flags(name, flags, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["build-engine.pyz", name, "--help"])
    with pytest.raises(SystemExit, match="0"):
        on_board.main()
    assert set(flags.split()) <= set(capsys.readouterr().out.replace(",", " ").split())
    command = typer.main.get_command(entry._make_app((name,))).commands[name]
    on_host = {flag for each in command.params for flag in each.opts if flag.startswith("-")}
    assert on_host == {*flags.split(), *(["--hosts", "--data", "--kit"] if name == "check" else [])}


def test_there_is_one_python_api():
    import trtbuild
    from trtbuild.board.commands import api

    only_on_a_host = {"include_dir", "build", "evaluate", "run", "Artifact", "Evaluation", "RunResult"}
    assert set(trtbuild.__all__) - set(api.__all__) == only_on_a_host
    assert all(getattr(trtbuild, name) is getattr(api, name) for name in api.__all__)


@pytest.fixture
def unread():
    """A pipe whose reader has gone, as after `| head`."""
    with subprocess.Popen(["true"], stdin=subprocess.PIPE) as reader:
        reader.wait()
        yield reader.stdin


@pytest.mark.parametrize("program", PROGRAMS)
@pytest.mark.parametrize("closing", ["", ">&-"])
def test_a_closed_stdout_is_no_fault(program, closing, unread):
    for arguments in ("--help", "targets --json"):
        assert run(program, f"{arguments} {closing}", stdout=unread, stderr=subprocess.PIPE) == (0, None, "")


@pytest.mark.parametrize("program", PROGRAMS)
@pytest.mark.parametrize("closing", ["2>&1", "<&- >&- 2>&-"])
def test_with_nobody_reading_the_verdict_and_the_report_stay(program, closing, unread):
    assert run(program, f"verify bundle cut* --junit r.xml {closing}", stdout=unread)[0] == 1
    assert Path("r.xml").read_text().count("<testsuite ") == 2
