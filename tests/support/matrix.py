"""Several small recipes at once, and a real S3 server on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import uuid

import pytest

from support.boards import free_port, wait_until
from support.graphs import small_cnn, write_recipe


def recipes(count, more=""):
    for index in range(count):
        small_cnn(f"m{index}.onnx", seed=index)
        write_recipe(more, f"{{kind: onnx, model: m{index}.onnx}}", f"n{index}", f"r{index}.yaml")
    return [f"r{index}.yaml" for index in range(count)]


def reports(cli, *arguments, **options):
    return [json.loads(line) for line in cli(*arguments, "--json", **options).stdout.splitlines()]


def stages(report, outcome="built"):
    return {step["stage"]: step["reason"] for step in report["stages"] if step["outcome"] == outcome}


def _heed_ctrl_c():
    """A shell starts its background jobs with SIGINT ignored, and the command rightly keeps it so."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def start(*arguments, env=None, **options):
    command = [sys.executable, "-m", "trtbuild", *map(str, arguments)]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env={**os.environ, **(env or {})}, preexec_fn=_heed_ctrl_c, **streams, **options)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def s3_settings(port):
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "FSSPEC_S3_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }


@pytest.fixture(scope="module")
def s3_port():
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: is_listening(port))
            yield port
        finally:
            server.kill()


@pytest.fixture
def s3(s3_port, monkeypatch):
    """A file system, and the URL of a cache in a new bucket. Commands that the test starts reach the same server."""
    import s3fs

    settings = s3_settings(s3_port)
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    files = s3fs.S3FileSystem(endpoint_url=settings["AWS_ENDPOINT_URL"], use_listings_cache=False)
    files.mkdir(bucket := uuid.uuid4().hex)
    return files, f"s3://{bucket}/cache"
