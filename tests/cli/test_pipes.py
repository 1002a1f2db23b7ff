"""Secrets in CI come as `<(command)`, which can be read only once."""

import json
import subprocess
import sys
from pathlib import Path

import trtbuild
from support.bundles import make_bundle
from support.matrix import recipes
from trtbuild.board.base.text import read_text, remembering_pipes
from trtbuild.bundle import signing


def in_bash(arguments):
    return subprocess.run(
        ["bash", "-c", f'"$0" -m trtbuild {arguments}', sys.executable], capture_output=True, text=True
    )


def test_one_piped_key_signs_and_verifies_every_bundle():
    signing.generate_keys(Path("release"))
    recipes(2)
    built = in_bash("r0.yaml r1.yaml --jobs 2 --sign <(cat release.key)")
    assert built.returncode == 0, built.stderr
    assert all(trtbuild.verify(f"artifacts/n{index}/rtx", key="release.pub") for index in (0, 1))
    make_bundle("unsigned")
    verified = in_bash("verify artifacts/*/rtx unsigned --json --key <(cat release.pub)")
    assert [json.loads(line)["verdict"] for line in verified.stdout.splitlines()] == ["pass", "pass", "fail"]


def test_every_job_sees_a_piped_hosts_file():
    recipes(2)
    built = in_bash("r0.yaml r1.yaml --jobs 2 --json --hosts <(echo 'hosts: {rtx: {shh: board}}')")
    lines = built.stdout.splitlines()
    assert len(lines) == 2 and all("unknown key 'shh'" in line for line in lines)


def test_nothing_is_remembered_of_a_file_or_past_the_command():
    key = Path("key")
    with subprocess.Popen(["echo", "piped"], stdout=subprocess.PIPE) as echo:
        pipe = f"/dev/fd/{echo.stdout.fileno()}"
        with remembering_pipes():
            assert [read_text(pipe, "a key") for _ in range(2)] == ["piped\n"] * 2
            for text in ("old", "new"):
                key.write_text(text)
                assert read_text("key", "a key") == text
        assert read_text(pipe, "a key") == ""
