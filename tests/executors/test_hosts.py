import shlex
from pathlib import Path

import pytest

from trtbuild import UsageError
from trtbuild.executors.hosts import Host, read_hosts
from trtbuild.executors.link import ssh_command


def read(text):
    Path("hosts.yaml").write_text(text)
    return read_hosts(Path("hosts.yaml"))


def test_an_entry_is_a_destination_or_a_mapping():
    hosts = read(
        "hosts:\n  Drive-AGX-Orin: nvidia@orin\n  lab: {ssh: 'ssh://a@b:22', env: {N: 010}, python: ~/v/python}"
    )
    assert hosts.find("unknown", "drive-agx-orin") == Host(ssh="nvidia@orin")
    *_, separator, destination, remote = ssh_command(hosts.require("lab"), 1)
    assert (separator, destination, shlex.split(remote)[:3]) == ("--", "ssh://a@b:22", ["env", "N=010", "./v/python"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hosts: {a: -v}", "needs an SSH destination"),
        ("hosts: {a: 'orin -p 22'}", "needs an SSH destination"),
        ("hosts: {a: {python: x}}", "needs an SSH destination"),
        ("hosts: {a: {ssh: b, pyhton: x}}", "did you mean 'python'"),
        ("hosts: {a: {ssh: b, env: {'A B': c}}}", "cannot name a variable"),
        ("hosts: {a: {ssh: b, python: A=b}}", "variables go under `env`"),
        ("hosts: {a: {ssh: [b]}}", "one line of text"),
        ("hosts: {a: b, A: c}", "twice"),
        ("orin: b", "unknown key 'orin'"),
        ("hosts: {a: {shh: b}}", "unknown key 'shh'; did you mean 'ssh'"),
        ("hosts: [a]", "must be a mapping"),
        ("hosts: {", "is not YAML"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(UsageError, match=message):
        read(text)


def test_only_the_usual_file_may_be_absent(monkeypatch, tmp_path):
    monkeypatch.delenv("BUILD_ENGINE_HOSTS")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    assert read_hosts(None).by_target == {}
    with pytest.raises(UsageError, match="cannot read"):
        read_hosts(Path("absent.yaml"))


def test_blanks_take_the_default_and_a_tilde_is_home():
    assert read("").by_target == read("hosts:").by_target == {}
    host = read("hosts:\n a:\n  ssh: b\n  python:\n  env:\n  deploy: ~\n  ssh_config: c").require("a")
    assert host == Host(ssh="b", deploy="~", ssh_config="./c")
    assert read("hosts: {a: {ssh: b, env: {A: null, B: ''}}}").require("a").env == {"A": "null", "B": ""}
