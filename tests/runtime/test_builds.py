"""The library compiles for both CPUs with no warning, from what a kit and a wheel carry."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

from support.boards import board_python
from support.bundles import make_bundle
from support.cpp_runtime import QUICKLY, SOURCES, cmake, cuda_folder, run
from support.needs import need
from trtbuild.board.formats.elf import read_elf
from trtbuild.board.toolchain.runtime import PACKED, runtime_sources
from trtbuild.executors.zipapp import zipapp


def files_of(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def on_board():
    Path("build-engine.pyz").write_bytes(zipapp())
    return lambda *words, **options: run(board_python("3.6"), "build-engine.pyz", "runtime", *words, **options)


def test_a_kits_program_installs_what_the_example_finds_and_links(on_board, headers):
    cmake("--version")
    tools = {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"], "CUDA_HOME": cuda_folder()}
    on_board(*(word for setting in QUICKLY for word in ("-D", setting)), env={**tools, "TENSORRT_ROOT": headers})
    shutil.move("trtbuild-runtime", "moved away")
    cmake(
        "-S",
        "moved away/share/trtbuild/example",
        "-B",
        "example",
        f"-DCMAKE_PREFIX_PATH={Path('moved away').absolute()}",
    )
    cmake("--build", "example")

    run("moved away/bin/trtbuild-verify", make_bundle())
    refusal = run("example/detect", "bundle", "video", code=3, env={"CUDA_VISIBLE_DEVICES": ""}).stderr
    assert "NVIDIA GPU" in refusal and "  fix  " in refusal
    Path("bundle/model.engine").unlink()
    assert "missing: model.engine" in run("example/detect", "bundle", "video", code=1).stderr


def test_it_compiles_for_aarch64(headers):
    """Debian cannot install OpenSSL for both CPUs by default, so this takes the host's headers and links nothing."""
    for folder in (need("/usr/include/openssl", "runtime"), *Path("/usr/include").glob("*-linux-gnu/openssl")):
        shutil.copytree(folder, "include/openssl", dirs_exist_ok=True)
    Path("include/nlohmann").symlink_to(need("/usr/include/nlohmann", "runtime"))
    settings = {
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_CXX_COMPILER": need("aarch64-linux-gnu-g++", "plugins"),
        "OPENSSL_INCLUDE_DIR": Path("include").absolute(),
        "JSON_INCLUDE_DIR": Path("include").absolute(),
        "TENSORRT_ROOT": headers,
        "CUDAToolkit_ROOT": cuda_folder(),
        "OPENSSL_CRYPTO_LIBRARY": next(Path("/usr/lib").glob("*/libcrypto.so")),
    }
    cmake("-S", SOURCES, "-B", "build", *(f"-D{x}" for x in [*QUICKLY, *(f"{k}={v}" for k, v in settings.items())]))
    cmake("--build", "build", "--target", "trtbuild_runtime")
    assert [read_elf(str(path)).machine for path in Path("build").glob("CMakeFiles/trtbuild_*/**/*.o")] == [
        "aarch64"
    ] * 2


def test_the_public_headers_need_no_other_librarys():
    included = {
        line for path in SOURCES.glob("include/*/*") for line in path.read_text().splitlines() if "#include" in line
    }
    assert [line for line in included if "." in line and '"trtbuild/' not in line] == []


def test_the_sources_are_written_whole_and_never_over_anything(cli, on_board):
    on_board("--sources", "--out", "from-kit")
    assert files_of("from-kit") == runtime_sources() == files_of(SOURCES)
    assert "already exists" in cli("runtime", "--sources", "--out", "from-kit", code=2).stderr


def test_an_installed_wheel_has_the_sources():
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", "dist", SOURCES.parent)
    shutil.unpack_archive(next(Path("dist").iterdir()), "deep/site", "zip")
    run(sys.executable, "-m", "trtbuild", "runtime", "--sources", env={"PYTHONPATH": "deep/site"})
    assert files_of("trtbuild-runtime") == files_of("deep/site/" + PACKED) == files_of(SOURCES)


def test_what_is_missing_is_named_before_anything_compiles(cli):
    cmake("--version")
    assert "holds no NvInferVersion.h" in cli("runtime", env={"TENSORRT_ROOT": "."}, code=3).stderr
    assert "'gone++' was not found" in cli("runtime", "--verify-only", env={"CXX": "gone++"}, code=3).stderr
    hidden = cli("runtime", "--verify-only", "-D", "CMAKE_DISABLE_FIND_PACKAGE_OpenSSL=ON", code=3)
    assert "install libssl-dev" in hidden.stderr
    assert "NAME=VALUE" in cli("runtime", "-D", "FAST", code=2).stderr
