"""Prebuilt libraries, of which only the bytes are known."""

import subprocess
from pathlib import Path

import pytest

from support.needs import need
from support.plugin_projects import CREATOR, KERNEL, ORIN, RTX
from trtbuild import Error
from trtbuild.board.formats.elf import Elf
from trtbuild.board.toolchain.audit_library import audit_switches
from trtbuild.board.toolchain.build import build_plugins, fingerprint
from trtbuild.board.toolchain.gpu_code import Image, covers
from trtbuild.board.toolchain.spec import PluginSpec
from trtbuild.board.toolchain.toolchain import cuda_root, find_toolchain

RECORDED = ("-O3", "-frecord-gcc-switches")
CALLS_HELPER = "namespace yolo { int helper(float); }\nint use() { return yolo::helper(1); }"


def prebuilt(source, *flags, compiler="g++"):
    Path("library.cpp").write_text(source)
    program = need(compiler, "compilers" if compiler == "g++" else "plugins")
    subprocess.run([program, "-shared", "-fPIC", "library.cpp", *flags, "-o", "libgiven.so"], check=True)
    return PluginSpec("libgiven.so")


def statuses(spec, target=RTX):
    (plugin,) = build_plugins(spec, target, "out")
    return {check["id"]: check["status"] for check in plugin.checks}


def test_a_good_library_passes_all_that_can_be_seen(tiny_library):
    spec = PluginSpec(tiny_library.path)
    (plugin,) = build_plugins(spec, RTX, "out")
    assert [check["id"] for check in plugin.checks if check["status"] != "pass"] == ["plugin-units"]
    assert (plugin.record["build_type"], plugin.record["creators"]) == (None, [{"name": "Tiny", "version": "2"}])
    assert plugin.record["sha256"] == tiny_library.record["sha256"] == fingerprint(spec, RTX)["source"]
    assert "-O3" in plugin.record["cxx_flags"]


def test_unrecorded_switches_are_skipped_not_passed(headers):
    include = cuda_root(find_toolchain(RTX).nvcc) + "/include"
    assert statuses(prebuilt(CREATOR, "-w", "-I", headers, "-I", include))["plugin-switches"] == "skipped"


def test_the_merged_records_of_an_old_gcc_can_fail_a_library_but_not_pass_it(tiny_library):
    spec = PluginSpec(tiny_library.path)
    found = [audit_switches(Elf("x86_64", True, (line,)), spec).status for line in ("-O0 -fPIC -O3", "-O3 -O0")]
    assert found == ["skipped", "fail"]


@pytest.mark.parametrize(
    ("source", "flags", "complaint"),
    [
        ("int x;", ["-frecord-gcc-switches"], "it records a file compiled with no -O"),
        ("int x;", [*RECORDED, "-O0"], "it records a file compiled with -O0"),
        ("int x;", [*RECORDED, "-ffast-math"], "it records a file compiled with -ffast-math"),
        ("#include <cassert>\nvoid f(int x) { assert(x); }", RECORDED, "it calls assert"),
        (CALLS_HELPER, RECORDED, r"yolo::helper\(float\) is undefined"),
        (CALLS_HELPER, [*RECORDED, "-Wl,--no-as-needed", "-l:libz.so.1"], r"undefined symbol: yolo::helper\(float\)"),
    ],
)
def test_a_bad_library_is_refused_with_the_cause(source, flags, complaint):
    with pytest.raises(Error, match=complaint):
        statuses(prebuilt(source, *flags))


def test_an_x86_library_is_refused_for_an_aarch64_target(tiny_library):
    with pytest.raises(Error, match=r"it is for x86_64\s+expected: a shared library for aarch64"):
        statuses(PluginSpec(tiny_library.path), ORIN)


def test_an_undefined_symbol_is_found_in_a_library_that_cannot_be_loaded_here(headers):
    with pytest.raises(Error, match=r"yolo::helper\(float\) is undefined"):
        statuses(prebuilt(CALLS_HELPER, *RECORDED, compiler="aarch64-linux-gnu-g++"), ORIN)


def test_a_library_for_another_gpu_is_refused(tiny_library):
    with pytest.raises(Error, match=r"not every kernel has code for 12.0; it holds sm_86"):
        statuses(PluginSpec(tiny_library.path), RTX._replace(compute_capabilities=("8.9", "12.0")))


def test_gpu_debug_code_is_found(headers):
    Path("kernel.cu").write_text(KERNEL)
    nvcc = find_toolchain(RTX).nvcc
    flags = ["-G", "-arch=sm_86", "-shared", "-Xcompiler=-fPIC", f"-L{cuda_root(nvcc)}/lib"]
    subprocess.run([nvcc.path, *flags, "kernel.cu", "-o", "libgiven.so"], check=True)
    with pytest.raises(Error, match="it holds GPU code compiled with -G"):
        statuses(PluginSpec("libgiven.so"))


@pytest.mark.parametrize("keep", [0, 3, 100, 5000, -200])
def test_a_cut_library_is_an_error(tiny_library, keep):
    Path("libcut.so").write_bytes(Path(tiny_library.path).read_bytes()[:keep])
    with pytest.raises(Error, match=r"libcut\.so is not a Linux library"):
        statuses(PluginSpec("libcut.so"))


@pytest.mark.parametrize(
    ("images", "gpu", "expected"),
    [
        ("elf:80", "8.9", True),
        ("elf:89", "8.6", False),
        ("elf:86", "8.7", False),
        ("elf:87", "8.9", False),
        ("elf:90a", "9.0", True),
        ("elf:120a", "12.1", False),
        ("elf:100", "10.1", False),
        ("ptx:87", "8.7", False),
        ("elf:72 elf:87 elf:72", "8.7", False),
        ("", "8.7", True),
    ],
)
def test_which_code_a_gpu_runs(images, gpu, expected):
    assert covers([Image(*each.split(":"), False) for each in images.split()], gpu) is expected
