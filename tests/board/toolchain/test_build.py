"""Real compilers on good and bad projects."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from support.plugin_projects import CREATOR, EXTRAS, KERNEL, ORIN, RTX, write_project
from trtbuild import Error, UnavailableError, UsageError
from trtbuild.board.formats.elf import read_elf
from trtbuild.board.formats.manifest import sha256_file
from trtbuild.board.toolchain.build import build_plugins, fingerprint
from trtbuild.board.toolchain.spec import PluginSpec, unoptimised_spec
from trtbuild.plugin_ops import library_sources


@pytest.fixture
def project(tmp_path, headers):
    return lambda **how: PluginSpec(write_project(tmp_path / "project", **how), headers=headers)


def not_passed(plugin):
    return {check["id"]: check["status"] for check in plugin.checks if check["status"] != "pass"}


def refusal(spec, target=RTX, kind=Error):
    with pytest.raises(kind) as caught:
        build_plugins(spec, target, "out")
    assert type(caught.value) is kind
    assert caught.value.fix
    assert not os.path.exists("out")
    return str(caught.value)


def test_our_library_passes_every_check(our_library):
    record = our_library.record
    assert not_passed(our_library) == {}
    assert record["file"] == "plugins/libbuild_engine_plugins.so"
    assert (record["sha256"], record["arch"]) == (sha256_file(our_library.path), "x86_64")
    assert {"-O3", "-DNDEBUG", "-Wall", "-Wextra", "-Werror"} <= set(record["cxx_flags"])
    assert {"-O3", "-DNDEBUG", "-gencode=arch=compute_86,code=[sm_86]"} <= set(record["cuda_flags"])
    assert record["compilers"]["cuda"].startswith("nvcc 1")
    names = ["Camera", "CropAndResize", "Proposal", "Voxelize", "YoloDetect"]
    assert record["creators"] == [{"name": "BuildEngine" + name, "version": "1"} for name in names]
    assert "/" not in json.dumps({**record, "file": ""})


def test_our_library_cross_builds_for_orin_with_the_v2_adapter(headers):
    spec = PluginSpec(
        str(library_sources()),
        cxx_flags=("-DBUILD_ENGINE_PLUGIN_INTERFACE=2",),
        headers=headers,
        toolchain_file=str(library_sources() / "cmake" / "aarch64-linux-gnu.cmake"),
        definitions=(("CUDA_AARCH64_LIBRARY_DIR", str(EXTRAS / "cuda-aarch64")),),
    )
    (plugin,) = build_plugins(spec, ORIN, "board")
    assert read_elf(plugin.path).machine == plugin.record["arch"] == "aarch64"
    assert plugin.record["compilers"]["cxx"].startswith("aarch64-linux-gnu-g++")
    assert {check["id"]: check["actual"] for check in plugin.checks}["plugin-gpu-code"] == "sm_87 (5)"
    assert not_passed(plugin) == {"plugin-creators": "skipped"}
    assert b"getPluginRegistry" in Path(plugin.path).read_bytes()


def test_a_project_with_no_build_type_is_built_in_release(tiny_library):
    assert tiny_library.record["build_type"] == "Release"
    assert tiny_library.record["cxx_flags"][:2] == tiny_library.record["cuda_flags"][:2] == ["-O3", "-DNDEBUG"]
    assert all(" -O3 " in line for line in read_elf(tiny_library.path).switches)


def test_stray_settings_and_another_folder_change_no_byte(project, tiny_library, monkeypatch):
    for name in ("CXXFLAGS", "CUDAFLAGS", "LDFLAGS", "NVCC_APPEND_FLAGS", "NVCC_PREPEND_FLAGS"):
        monkeypatch.setenv(name, "-O0 -ffast-math -G")
    monkeypatch.setenv("CMAKE_BUILD_TYPE", "Debug")
    monkeypatch.setenv("CUDAARCHS", "75")
    Path("NvInferRuntime.h").write_text("#error a header from CPATH")
    monkeypatch.setenv("CPATH", os.getcwd())
    spec, said = project(kernel_cu=KERNEL), []
    before = fingerprint(spec, RTX)
    (plugin,) = build_plugins(spec, RTX, "out", progress=said.append)
    assert plugin.record == tiny_library.record
    assert fingerprint(spec, RTX) == before
    assert said[-1].startswith("[3/3] Linking")


@pytest.mark.parametrize(
    ("how", "complaint"),
    [
        ({"before": "set(CMAKE_BUILD_TYPE Debug)"}, "the project sets CMAKE_BUILD_TYPE to Debug"),
        ({"before": 'set(CMAKE_BUILD_TYPE "" CACHE STRING "" FORCE)'}, "tiny.cpp is compiled with no -O"),
        ({"after": "target_compile_options(tiny PRIVATE -O0)"}, "tiny.cpp is compiled with -O0"),
        ({"before": "set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)\nadd_compile_options(-Og)"}, "compiled with -Og"),
        ({"before": "add_compile_options(-ffast-math)"}, "tiny.cpp is compiled with -ffast-math"),
        ({"before": "add_compile_options(-UNDEBUG)"}, "tiny.cpp is compiled with -UNDEBUG"),
        (
            {"after": "add_library(part STATIC part.cpp)\ntarget_compile_options(part PRIVATE -O0)\n"
             "file(WRITE part.cpp \"\")\ntarget_link_libraries(tiny part)"},
            "part.cpp is compiled with -O0",
        ),
        (
            {"before": 'file(WRITE ${CMAKE_BINARY_DIR}/more "-O0")\nadd_compile_options(@more)'},
            "tiny.cpp is compiled with -O0",
        ),
        ({"before": "nonsense()"}, 'Unknown CMake command "nonsense"'),
        ({"other_cpp": "int x = ;"}, "other.cpp:1:9: error"),
        ({"other_cpp": "int helper(float);\nint use() { return helper(1); }"}, "undefined  helper(float)"),
        ({"tiny_cpp": "int nothing() { return 0; }"}, "it registers no plugin"),
    ],
)  # fmt: skip
def test_a_bad_project_is_refused_with_the_cause(project, how, complaint):
    assert complaint in refusal(project(**how))


def test_each_bad_cuda_flag_is_named_with_its_file(project):
    flags = {"debug": "-G", "fast": "--use_fast_math", "slow": "-Xptxas;-O0", "host": "-Xcompiler=-ffast-math"}
    after = "\n".join(f'set_property(SOURCE {name}.cu PROPERTY COMPILE_OPTIONS "{f}")' for name, f in flags.items())
    message = refusal(project(after=after, good_cu="", **{f"{name}_cu": "" for name in flags}))
    for name, flag in {**flags, "slow": "-Xptxas=-O0", "host": "-ffast-math"}.items():
        assert f"{name}.cu is compiled with {flag}\n" in message
    assert "good.cu" not in message


def test_a_project_that_drops_the_flags_asked_for_is_refused(project):
    spec = project(before='set(CMAKE_CXX_FLAGS_RELEASE "-O3 -DNDEBUG")')._replace(cxx_flags=("-DSAFE=1",))
    assert "tiny.cpp is compiled without -DSAFE=1" in refusal(spec)


def test_a_project_that_picks_other_gpus_is_refused(project):
    spec = project(kernel_cu=KERNEL, after="set_property(TARGET tiny PROPERTY CUDA_ARCHITECTURES 75)")
    assert "not every kernel has code for 8.6; it holds PTX for sm_75 (1), sm_75 (1)" in refusal(spec)


def test_a_project_that_brings_other_headers_is_refused(project):
    spec = project(tiny_cpp='#include "NvInferVersion.h"')
    Path(spec.source, "NvInferVersion.h").write_text("#define NV_TENSORRT_MAJOR 8\n#define NV_TENSORRT_MINOR 6\n")
    assert "includes headers that are of tensorrt 8.6" in refusal(spec)


def test_headers_cannot_pass_for_a_target_of_unknown_version(project):
    assert not_passed(build_plugins(project(), RTX._replace(tensorrt=None), "out")[0]) == {}
    (plugin,) = build_plugins(project(), RTX._replace(flavor="tensorrt", tensorrt=None), "out")
    assert not_passed(plugin)["plugin-headers"] == "skipped"


def test_what_the_spec_asks_for_is_allowed_and_recorded(project):
    spec = project(before="add_compile_options(-ffast-math ${EXTRA})")
    asked = {"build_type": "Debug", "cxx_flags": ("-ffast-math",), "definitions": (("EXTRA", "-DX"), ("TYPO", "1"))}
    said = []
    (plugin,) = build_plugins(spec._replace(**asked), RTX, "out", progress=said.append)
    assert plugin.record["build_type"] == "Debug"
    assert {"-O0", "-ffast-math", "-DX"} <= set(plugin.record["cxx_flags"])
    assert [line for line in said if "warning" in line] == [f"warning: {spec.source} does not use the definition TYPO"]


def test_the_o0_build_is_really_unoptimised_or_not_built(project):
    (twin,) = build_plugins(unoptimised_spec(project()), RTX, "twin")
    assert all(" -O0 " in line and "-O3" not in line for line in read_elf(twin.path).switches)
    assert "it has no -O0 twin" in refusal(unoptimised_spec(project(before="add_compile_options(-O3)")))


def test_objects_from_a_script_are_reported_as_unaudited(project):
    script = """
        file(WRITE ${CMAKE_BINARY_DIR}/make.sh "echo | g++ -xc++ -fPIC -c - -o hidden.o")
        add_custom_command(OUTPUT hidden.o COMMAND sh make.sh)
        target_sources(tiny PRIVATE hidden.o)
    """
    (plugin,) = build_plugins(project(after=script), RTX, "out")
    assert not_passed(plugin) == {"plugin-units": "skipped"}
    assert "the flags are unknown for hidden.o" in str(plugin.checks)


def test_targets_choose_libraries_and_bring_what_they_link(project):
    after = """
        file(WRITE base.cpp "int base() { return 1; }")
        add_library(base SHARED base.cpp)
        set_target_properties(base PROPERTIES VERSION 1.2.3 SOVERSION 1)
        target_link_libraries(tiny base)
        add_library(unwanted SHARED base.cpp)
        target_compile_options(unwanted PRIVATE -O0)
    """
    spec = project(after=after, tiny_cpp=CREATOR + "int base();\nint use() { return base(); }")
    plugins = build_plugins(spec._replace(cmake_targets=("tiny",)), RTX, "both")
    found = {plugin.record["file"]: (plugin.record["creators"], not_passed(plugin)) for plugin in plugins}
    assert found["plugins/libtiny.so"] == ([{"name": "Tiny", "version": "2"}], {})
    assert sorted(os.listdir("both")) == ["libbase.so", "libtiny.so"]
    assert not Path(spec.source, "base.cpp").exists()
    assert "did you mean 'tiny'" in refusal(spec._replace(cmake_targets=("tin",)), kind=UsageError)


def test_another_cpu_needs_a_toolchain_file(project):
    assert "cannot be compiled on this x86_64 machine" in refusal(project(), ORIN, UnavailableError)


def test_a_toolchain_file_for_the_wrong_cpu_is_caught_in_the_result(project):
    Path("native.cmake").write_text("set(CMAKE_CXX_COMPILER g++)")
    assert "it is for x86_64" in refusal(project()._replace(toolchain_file="native.cmake"), ORIN)


def test_the_fingerprint_follows_everything_that_changes_the_library(project, tmp_path, monkeypatch):
    spec = project()
    seen = [fingerprint(spec, RTX)]
    seen += [fingerprint(spec, RTX._replace(compute_capabilities=("8.9",))), fingerprint(unoptimised_spec(spec), RTX)]
    for change in ({"build_type": "Debug"}, {"definitions": (("A", "1"),)}, {"cmake_targets": ("tiny",)}):
        seen.append(fingerprint(spec._replace(**change), RTX))
    subprocess.run(["cp", "-r", spec.headers, "copy"], check=True)
    assert fingerprint(spec._replace(headers="copy"), RTX) == seen[0]
    Path("copy/NvInfer.h").write_text("")
    seen.append(fingerprint(spec._replace(headers="copy"), RTX))
    Path(spec.source, "tiny.cpp").write_text("")
    seen.append(fingerprint(spec, RTX))
    monkeypatch.setenv("CXX", "aarch64-linux-gnu-g++")
    seen.append(fingerprint(spec, RTX))
    assert len({json.dumps(each, sort_keys=True) for each in seen}) == len(seen)


def test_every_file_from_outside_the_project_is_reported(project, tmp_path, headers):
    outside = tmp_path / "out side"
    outside.mkdir()
    files = {"host.h": "", "device.h": "", "more.cmake": "", "libmore.a": "!<arch>\n"}
    for name, text in {**files, "unused.h": ""}.items():
        (outside / name).write_text(text)
    spec = project(
        more_cpp=f'#include "{outside}/host.h"',
        kernel_cu=f'#include "{outside}/device.h"\n{KERNEL}',
        after=f'include("{outside}/more.cmake")\ntarget_link_libraries(tiny PRIVATE "{outside}/libmore.a")',
    )
    read = []
    build_plugins(spec, RTX, "out", note_read=read.append)
    assert {Path(path).name for path in read if path.startswith(str(tmp_path))} == set(files)
    assert all(os.path.isfile(path) and not path.startswith(headers) for path in read)
