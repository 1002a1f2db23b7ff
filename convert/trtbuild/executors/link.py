"""One connection to a board's `agent`, through the system's OpenSSH."""

import contextlib
import hashlib
import json
import os
import shlex
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from typing import BinaryIO, cast

from ..board.base import errors
from ..board.base.child import Progress
from ..board.base.json_types import Json
from ..board.commands.agent.store import read_exactly
from .hosts import Host
from .zipapp import zipapp

_GREETING = b"build-engine agent "
_LONGEST_LINE = 32 << 20
_SSH_OPTIONS = ("-T", "-oConnectTimeout=30", "-oServerAliveInterval=15", "-oServerAliveCountMax=4")
_SSH_FAILED = 255

# The first thing that the board's Python reads. It asks for the zipapp unless it has it whole, and starts it.
_BOOTSTRAP = """
import hashlib, os, sys
def say(text):
    os.write(1, b"\\n" + GREETING + text.encode() + b"\\n")
if sys.version_info < (3, 6):
    sys.exit("this is Python %d.%d, and 3.6 or later is needed" % sys.version_info[:2])
usual = os.path.join(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "build-engine")
cache = os.path.abspath(os.path.expanduser(os.environ.get("BUILD_ENGINE_CACHE") or usual))
path = os.path.join(cache, "received", DIGEST)
partial = "%s.%d" % (path, os.getpid())
try:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if not os.path.isfile(path) or hashlib.sha256(open(path, "rb").read()).hexdigest() != DIGEST:
        say("send")
        data = sys.stdin.buffer.read(SIZE)
        if hashlib.sha256(data).hexdigest() != DIGEST:
            sys.exit("the program changed on its way here")
        with open(partial, "wb") as file:
            file.write(data)
        os.replace(partial, path)
    os.utime(path)
except OSError as error:
    if os.path.exists(partial):
        os.unlink(partial)
    say("error %d %s" % (error.errno, ascii(cache)[1:-1]))
    sys.exit(1)
sys.path[0] = path
from trtbuild.board.commands.agent.serve import serve
say("ready")
serve(cache)
"""


def ssh_command(host: Host, script_size: int) -> list[str]:
    """The remote shell sees only the hosts file's `env` and `python`, quoted. All else goes through standard input."""
    start = f"import sys;exec(getattr(sys.stdin,'buffer',sys.stdin).read({script_size}))"
    python = host.python.replace("~/", "./", 1) if host.python.startswith("~/") else host.python
    remote = ["env", *(f"{name}={value}" for name, value in host.env.items()), python, "-c", start]
    return [
        "ssh",
        *(["-F", host.ssh_config] if host.ssh_config else []),
        *_SSH_OPTIONS,
        "--",
        host.ssh,
        shlex.join(remote),
    ]


class Link:
    def __init__(self, host: Host, progress: Progress) -> None:
        self.name = host.ssh
        self._host = host
        self._progress = progress
        self._is_up = False
        program = zipapp()
        constants = {"GREETING": _GREETING, "DIGEST": hashlib.sha256(program).hexdigest(), "SIZE": len(program)}
        script = ("".join(f"{name} = {value!r}\n" for name, value in constants.items()) + _BOOTSTRAP).encode()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            pipe = subprocess.PIPE
            self._ssh = subprocess.Popen(ssh_command(host, len(script)), stdin=pipe, stdout=pipe, stderr=self._log)
        except OSError as error:
            self._log.close()
            raise errors.UnavailableError(
                f"cannot run ssh: {error.strerror}", fix="install OpenSSH's client"
            ) from error
        self._out = cast(BinaryIO, self._ssh.stdin)
        self._in = cast(BinaryIO, self._ssh.stdout)
        try:
            self._start(script, program)
        except BaseException:
            self.close()
            raise

    def call(self, call: str, request: Json, data: Iterable[bytes] = ()) -> Json:
        """`data` follows the message."""
        self._send([json.dumps({"call": call, "request": request}).encode() + b"\n"])
        try:
            self._send(data)
        except BaseException:  # the board is still waiting for the rest
            self._ssh.kill()
            raise
        return self._answer()

    def read(self, size: int) -> Iterator[bytes]:
        try:
            yield from read_exactly(self._in, size)
        except EOFError:
            raise self._lost() from None

    def close(self) -> None:
        """The end of its input makes the agent stop whatever it is doing."""
        if self._ssh.poll() is None and not self._is_up:
            self._ssh.kill()
        with contextlib.suppress(OSError):
            self._out.close()
        try:
            self._ssh.wait(3)
        except subprocess.TimeoutExpired:
            self._ssh.kill()
            self._ssh.wait()
        self._in.close()
        self._log.close()

    def _start(self, script: bytes, program: bytes) -> None:
        self._send([script])
        while (word := self._greeting()) != "ready":
            if word.startswith("error"):
                _, number, folder = word.split(" ", 2)
                raise self._on_board(errors.from_os_error(OSError(int(number), os.strerror(int(number)), folder)))
            self._progress("sending build-engine.pyz")
            self._send([program])
        self._is_up = True
        self._answer()

    def _greeting(self) -> str:
        """Skips whatever the board's login scripts print."""
        while line := self._in.readline(_LONGEST_LINE):
            if line.startswith(_GREETING):
                return line[len(_GREETING) :].decode(errors="replace").strip()
        raise self._lost()

    def _send(self, chunks: Iterable[bytes]) -> None:
        try:
            for chunk in chunks:
                self._out.write(chunk)
            self._out.flush()
        except BrokenPipeError:
            raise self._lost() from None

    def _answer(self) -> Json:
        while (line := self._in.readline(_LONGEST_LINE)).endswith(b"\n"):
            try:
                message = dict(json.loads(line))
            except (ValueError, TypeError):
                raise errors.Error(
                    f"{self.name} sent something that is no answer",
                    [("line", repr(line[:80]))],
                    "keep the board's login scripts from printing in the background",
                ) from None
            if "error" in message:
                raise self._on_board(errors.from_json(message["error"]))
            if "result" in message:
                return dict(message["result"])
            self._progress(message["progress"])
        raise self._lost()

    def _on_board(self, error: errors.Error) -> errors.Error:
        error.message = f"on {self.name}: {error.message}"
        return error

    def _lost(self) -> errors.Error:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._ssh.wait(5)
        self._log.seek(0)
        log_lines = self._log.read().decode(errors="replace").replace("\r", "").strip().splitlines()[-6:]
        details = [("ssh", "\n".join(log_lines))] if log_lines else []
        if self._is_up:
            fix = "run the same command again; the files that arrived whole are not sent twice"
            return errors.UnavailableError(f"the connection to {self.name} was lost", details, fix)
        if self._ssh.returncode in (_SSH_FAILED, None) or self._ssh.returncode < 0:
            return errors.UnavailableError(f"cannot reach {self.name}", details, f"check that `ssh {self.name}` works")
        fix = "set that host's `python` in the hosts file to a Python of 3.6 or later"
        return errors.UnavailableError(f"{self._host.python} does not start on {self.name}", details, fix)
