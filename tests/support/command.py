"""Runs `build-engine` in a process of its own, which is forked from a warm interpreter where that changes nothing."""

import atexit
import json
import os
import queue
import subprocess
import sys
import tempfile
from pathlib import Path

_READ_AT_START = ("PYTHON", "LD_", "LC_", "LANG", "OMP_", "OPENBLAS_", "PYDANTIC_", "TYPER_")
_ENVIRONMENT = dict(os.environ)
# Two take turns, so that a rebuild has another hash seed than its build, as it has for a user.
_servers = queue.SimpleQueue()
for _ in range(2):
    _servers.put(None)


def run_command(arguments, environment):
    command = [sys.executable, "-m", "trtbuild", *arguments]
    names_a_descriptor = any("/dev/" in word or "/proc/" in word for word in arguments)
    if names_a_descriptor or _start_settings(environment) != _start_settings(_ENVIRONMENT):
        return subprocess.run(command, capture_output=True, text=True, env=environment)
    with tempfile.NamedTemporaryFile("r") as stdout, tempfile.NamedTemporaryFile("r") as stderr:
        streams = [os.devnull, stdout.name, stderr.name]
        code = _ask({"arguments": arguments, "environment": environment, "folder": os.getcwd(), "streams": streams})
        return subprocess.CompletedProcess(command, code, stdout.read(), stderr.read())


def _start_settings(environment):
    return {name: value for name, value in environment.items() if name.startswith(_READ_AT_START)}


def _ask(order):
    server, idle = _servers.get(), None  # an interrupted server is not used again
    try:
        server = server or _start_server()
        print(json.dumps(order), file=server.stdin, flush=True)
        code, idle = int(server.stdout.readline()), server
        return code
    finally:
        _servers.put(idle)


def _start_server():
    command = [sys.executable, Path(__file__).with_name("command_server.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    server = subprocess.Popen(command, cwd="/", env=_ENVIRONMENT, **pipes)
    atexit.register(server.communicate)
    return server
