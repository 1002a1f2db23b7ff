"""What tells like machines apart, and a TensorRT that is there and does not load."""

import json
import subprocess
from pathlib import Path

import pytest

import trtbuild
from support.bundles import compile_library, make_bundle
from support.machine import orin
from support.needs import need
from support.plans import container_plan
from trtbuild.board.targets import lookup


@pytest.mark.parametrize(
    ("built", "target", "verdict"),
    [
        (16, {"gpu": "Orin", "multiprocessors": 8}, "unknown"),
        (16, {"gpu": "Orin", "multiprocessors": 16}, "pass"),
        (16, {"gpu": "Orin"}, "pass"),
        (None, {"gpu": "Orin", "multiprocessors": 8}, "pass"),
        (16, {"preset": "jetson-orin-nano-6.2"}, "unknown"),
        (4, {"preset": "jetson-orin-nano-6.2"}, "pass"),
    ],
)
def test_orin_modules_differ_by_their_multiprocessors(built, target, verdict):
    environment = {"gpu": "Orin", "os": "linux", "arch": "aarch64", **({"multiprocessors": built} if built else {})}
    bundle = make_bundle(Path("bundle"), container_plan("10.3.0.30"), environment=environment)
    Path("board.json").write_text(json.dumps({"preset": "jetson-agx-orin-6.2", **target}))
    found = trtbuild.verify(bundle, "board.json")
    assert found.verdict == verdict
    assert ("gpu-model" in [check.id for check in found.checks]) == (verdict == "unknown")


def test_probe_records_the_count(cli):
    assert json.loads(cli("probe", "--json", env=orin()).stdout)["multiprocessors"] == 7


def test_presets_know_their_dla_and_jetpack_7_2_2():
    cores = {"jetson-agx-orin": 2, "drive-agx-xavier": 2, "jetson-orin-nano": 0, "jetson-thor": 0, "h100": 0}
    assert {name: lookup.resolve(name).dla_cores for name in cores} == cores
    assert lookup.resolve("jetson-agx-orin-7.2.2").tensorrt == "11.4.1"


def test_a_tensorrt_that_fails_to_load_is_not_called_absent(cli):
    env = orin(bindings=None)
    missing = compile_library(Path("gone/libnvdla_compiler.so").absolute(), "int dla;")
    Path("use.c").write_text("extern int dla; int use(void) { return dla; }")
    flags = "-shared -fPIC use.c -Lgone -lnvdla_compiler -o machine/libnvinfer.so.10"
    subprocess.run([need("gcc", "compilers"), *flags.split()], check=True)
    missing.unlink()
    for result in (cli("probe", "--flavor", "tensorrt", env=env, code=3), cli("probe", env=env)):
        assert "fails to load: libnvdla_compiler.so: cannot open" in result.stderr
    assert "libnvdla_compiler.so: cannot open" in cli("doctor", env=env).stdout
