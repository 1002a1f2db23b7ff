"""The reader against the real TensorRT-RTX, which builds plans and checks their container without a GPU."""

import json
import random
import subprocess
import sys

import pytest

import trtbuild
from support.bundles import check, write
from support.tiny_rtx import BUILD

LOAD = """
import json, sys, tensorrt_rtx as trt
class Logger(trt.ILogger):
    def log(self, severity, message):
        said[-1] += message
said = [""]
runtime = trt.Runtime(Logger())
for name in sys.argv[1:]:
    said.append("")
    runtime.deserialize_cuda_engine(open(name, "rb").read())
print(json.dumps(said[1:]))
"""
GPUS = {"SM75": "7.5", "SM80": "8.0", "SM86": "8.6", "SM89": "8.9", "SM120": "12.0", "SM121": "12.1"}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rtx")
    subprocess.run([sys.executable, "-c", BUILD, "default", *GPUS], cwd=folder, check=True)
    return folder


def test_each_bit_of_the_gpu_mask(built):
    assert {name: trtbuild.inspect(built / name).compute_capabilities for name in GPUS} == {
        name: (gpu,) for name, gpu in GPUS.items()
    }


def test_a_default_build_passes_on_the_rtx_preset_and_a_narrow_one_fails(built):
    assert check(trtbuild.verify(built / "default", "rtx"), "version").status == "pass"
    assert trtbuild.verify(built / "default", "rtx").verdict == "pass"
    assert check(trtbuild.verify(built / "SM86", "rtx"), "gpu").status == "fail"


def test_what_the_runtime_refuses_does_not_pass_and_its_words_are_foretold(built):
    data, seeded = (built / "default").read_bytes(), random.Random(3)
    foretold = [data[:-9], data + b"\0", data[:-64] + bytes(64), b"version https://git-lfs" + bytes(99)]
    flips = [(at, 1 << seeded.randrange(8)) for at in (*range(24), *range(64, 112), *range(len(data) - 4, len(data)))]
    flipped = [data[:at] + bytes([data[at] ^ bit]) + data[at + 1 :] for at, bit in flips]
    names = [str(write(case, f"{index}.engine")) for index, case in enumerate(foretold + flipped)]
    said = json.loads(subprocess.run([sys.executable, "-c", LOAD, *names], capture_output=True, check=True).stdout)
    results = [trtbuild.verify(name, "rtx") for name in names]
    refused = [(name, result) for name, result, text in zip(names, results, said, strict=True) if "Serializ" in text]
    assert len(refused) > 50
    assert [name for name, result in refused if result] == []
    for result, text in zip(results[: len(foretold)], said, strict=False):
        assert any(one.tensorrt_error and one.tensorrt_error in text for one in result.checks), text
