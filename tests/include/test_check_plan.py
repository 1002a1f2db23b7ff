"""The C++ header, under the address and undefined-behaviour sanitizers, on the files that Python is tested on."""

import random
import subprocess
from pathlib import Path

import pytest

import trtbuild
from support.bundles import write
from support.needs import need
from support.plans import one_of_each, patched, ultralytics

FLAGS = "-std=c++14 -pedantic -Wall -Wextra -Wconversion -Wshadow -Werror -fno-exceptions -fno-rtti"
SANITIZERS = "-fsanitize=address,undefined -fno-sanitize-recover=all"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    program = tmp_path_factory.mktemp("cxx") / "driver"
    source = Path(__file__).with_name("driver.cpp")
    options = [*FLAGS.split(), *SANITIZERS.split(), "-I", trtbuild.include_dir()]
    subprocess.run([need("g++", "compilers"), *options, source, "-o", program], check=True)

    def check(version, cases):
        paths = [write(data, f"{index}.engine") for index, data in enumerate(cases)]
        command = [program, *version.split("."), *paths]
        output = subprocess.check_output(command, text=True, env={"ASAN_OPTIONS": "detect_leaks=0"})
        return [line.split()[:3] for line in output.splitlines()]

    return check


def assert_agrees_with_python(run, data):
    found = trtbuild.inspect(write(data))
    if found.kind != "plan":
        assert run("8.5.3.1", [data])[0][0] == "not-a-plan"
        return
    answers = run(found.version, [data, data[: len(data) // 2], data + b"\0", data[:27], b"", ultralytics(data)])
    assert answers[0] == ["ok", str(len(data)), found.version]
    assert [answer[:2] for answer in answers[1:3]] == [["size", str(len(data))]] * 2
    assert answers[3][0] in ("size", "not-a-plan")
    assert [answer[0] for answer in answers[4:]] == ["not-a-plan"] * 2
    assert run(found.version.rpartition(".")[0] + ".255", [data])[0][0] == "version"


def test_real_files(run, shared_data):
    for path in sorted((shared_data / "plans").iterdir()):
        assert_agrees_with_python(run, path.read_bytes())


def test_every_layout(run):
    for _, data in one_of_each().values():
        assert_agrees_with_python(run, data)


def test_a_zeroed_tail_is_damage(run):
    for version in ("8.5.10.4", "8.6.13.3", "1.7.1.116"):
        assert run(version, [patched(one_of_each()[version][1], -8, bytes(8))])[0][0] == "damaged"


def test_damaged_headers_are_read_within_bounds_and_no_cut_passes(run):
    seeded = random.Random(5)
    for version, (_, data) in one_of_each().items():
        assert "ok" not in [answer[0] for answer in run(version, [data[:size] for size in range(64)])]
        places = [*range(48), *range(-64, -4)]
        noisy = [patched(data, at, seeded.choice([b"\xff" * 4, seeded.randbytes(1)])) for at in places]
        for case, (status, declared, found) in zip(noisy, run(version, noisy), strict=True):
            assert status != "ok" or (int(declared), found) == (len(case), version)
