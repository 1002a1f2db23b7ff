"""A recipe's plugins, compiled for real and built into real TensorRT-RTX engines."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from onnx import helper

from support.boards import hosts, sshd  # noqa: F401
from support.needs import need
from support.plugin_projects import RTX, headers, write_flawed_project, write_project  # noqa: F401
from support.small_models import save_model, statuses, write_recipe
from trtbuild.board.formats import manifest
from trtbuild.board.job.libraries import compile_all
from trtbuild.board.job.request import BuildRequest, PluginEntry
from trtbuild.board.toolchain.spec import PluginSpec
from trtbuild.executors.executor import LocalExecutor
from trtbuild.recipe.load import load_recipe
from trtbuild.stages.context import Context, Options
from trtbuild.stages.plugins.step import compile_plugins, plugin_entries
from trtbuild.store.journal import Journal

BUNDLE = "artifacts/small/rtx"
ONE_GPU = {"target": "rtx", "compute_capabilities": "8.6"}
FLAWED = {"plugin": "Flawed", "inputs": ["x"], "outputs": ["y"]}


@pytest.fixture(autouse=True)
def toolchain(headers, monkeypatch):  # noqa: F811
    monkeypatch.setenv("TENSORRT_ROOT", headers)
    save_model([helper.make_node("Mul", ["x", "mask"], ["y"], "keep")], [16], [16], mask=np.arange(16) < 13)


def outcomes(result):
    return {step["stage"].split()[0]: step["outcome"] for step in json.loads(result.stdout)["stages"]}


def test_a_library_is_compiled_once_bundled_and_part_of_the_engines_key(cli):
    (source,) = Path(write_flawed_project("flawed")).glob("flawed.c*")
    entry = {"source": "flawed", "build_type": "release", "cxx_flags": ["-O3", "-DNDEBUG"], "cuda_flags": ["-O3"]}
    cli(write_recipe(plugins=[entry], passes=[FLAWED], targets=[ONE_GPU]))
    content = manifest.read(BUNDLE)
    (record,) = content["plugins"]
    assert (record["file"], record["creators"]) == ("plugins/libflawed.so", [{"name": "Flawed", "version": "1"}])
    found = statuses(content["checks"], "plugin-")
    assert (found["plugin-optimisation:plugins/libflawed.so"], found["plugin-differential"]) == ("pass", "skipped")
    again = outcomes(cli("recipe.yaml", "--json"))
    assert (again["plugins"], again["engine"]) == ("reused", "reused")
    (alone,) = json.loads(cli("plugins", "recipe.yaml", "--json").stdout)["targets"][0]["plugins"]
    assert manifest.sha256_file(alone["path"]) == record["sha256"]

    source.write_text(source.read_text().replace("= 13", "= 12"))
    changed = outcomes(cli("recipe.yaml", "--json"))
    assert (changed["plugins"], changed["engine"]) == ("built", "built")
    os.unlink(f"{BUNDLE}/plugins/libflawed.so")
    assert "needs Flawed version 1" in cli("verify", BUNDLE, code=1).stderr


def project_with_a_header_outside():
    header = Path("outside/value.h").absolute()
    header.parent.mkdir()
    header.write_text("#define VALUE 1\n")
    write_project("tiny", more_cpp=f'#include "{header}"\nint value() {{ return VALUE; }}')
    return header


def test_a_header_outside_the_project_is_in_the_key(cli):
    def build(*arguments):
        found = outcomes(cli("recipe.yaml", "--json", *arguments))
        return found["plugins"], found.get("engine")

    header = project_with_a_header_outside()
    write_recipe(plugins="tiny", targets=[ONE_GPU])
    assert [build(), build()] == [("built", "built"), ("reused", "reused")]
    before = manifest.read(BUNDLE)["plugins"][0]["sha256"]
    header.write_text("#define VALUE 2\n")
    assert [build("--dry-run"), build()] == [("pending", None), ("built", "built")]
    assert manifest.read(BUNDLE)["plugins"][0]["sha256"] != before
    assert len(list(Path("cache/stages/plugins").glob("*/files/libtiny.so"))) == 2
    assert not Path("cache/plugins").exists()


def test_a_board_compiles_again_for_a_changed_header_or_a_damaged_library():
    def compiled():
        return compile_all([PluginEntry(PluginSpec("tiny"), "tiny", "code", False, False)], RTX, "board", print)

    header = project_with_a_header_outside()
    first, again = compiled(), compiled()
    assert first.compiled and again == (first.plugins, False)
    header.write_text("#define VALUE 2\n")
    (changed,) = compiled().plugins
    assert changed.record["sha256"] != first.plugins[0].record["sha256"]
    Path(changed.path).write_bytes(b"damaged")
    assert compiled() == ([changed], True)


def test_the_unoptimised_builds_of_an_engine_that_will_run_are_stages_too():
    context = Context(load_recipe(Path(write_recipe(plugins=write_project("tiny")))), Options(), Journal())
    request = BuildRequest(*[None] * 12)._replace(plugins=plugin_entries(context, RTX, travels=False)[0])
    request, _ = compile_plugins(context, LocalExecutor(context.cache.root, print), RTX, request, {}, runs=True)
    assert [each.record["cxx_flags"][0] for each in (*request.libraries, *request.unoptimised_builds)] == ["-O3", "-O0"]
    assert [step.stage for step in context.journal.steps] == ["plugins rtx-3090", "plugins rtx-3090 (tiny at -O0)"]


def test_a_model_whose_plugin_no_library_has_is_refused_by_name(cli):
    without = cli(write_recipe(passes=[FLAWED]), code=1).stderr
    assert "Flawed" in without and "crashed" not in without
    recipe = write_recipe(passes=[FLAWED], plugins=write_project("tiny"), targets=[ONE_GPU])
    assert "needs the plugin Flawed version 1" in cli(recipe, code=1).stderr


@pytest.mark.parametrize(
    ("project", "message"),
    [
        ({"after": "target_compile_options(tiny PRIVATE -O0)"}, "-O0"),
        ({"more_cpp": "int missing(int); int call() { return missing(1); }"}, "missing(int)"),
    ],
)
def test_a_library_that_fails_its_audit_stops_the_build(cli, project, message):
    result = cli(write_recipe(plugins=write_project("tiny", **project), targets=[ONE_GPU]), code=1)
    assert message in result.stderr and not Path(BUNDLE).exists()


def test_a_debug_build_that_was_asked_for_is_published_and_fails_verification(cli):
    entry = {"source": write_project("tiny"), "build_type": "Debug"}
    assert "will not pass this bundle" in cli(write_recipe(plugins=[entry], targets=[ONE_GPU])).stderr
    assert "not Release" in cli("verify", BUNDLE, code=1).stderr
    shutil.copy(f"{BUNDLE}/plugins/libtiny.so", ".")
    result = cli("plugins", write_recipe(plugins="libtiny.so"), "--target", "jetson-agx-orin", code=1)
    assert "it is for x86_64" in result.stderr


def test_sources_travel_to_a_board_and_into_a_kit(cli, hosts, headers):  # noqa: F811
    hosts()
    write_project("tiny")
    targets = [ONE_GPU, {"target": "jetson-agx-orin", "without_board": "kit"}]
    cli(write_recipe(plugins=[{"source": "tiny", "headers": headers}], targets=targets), "--target", "rtx")
    assert list(Path("board/cache/plugins").glob("*/libtiny.so")) and not Path("cache/plugins").exists()
    assert Path(BUNDLE, "plugins/libtiny.so").exists()
    cli(write_recipe(plugins="tiny", targets=targets[1:]))
    assert sorted(os.listdir("artifacts/small/jetson-agx-orin-kit/plugins/0/source")) == sorted(os.listdir("tiny"))


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"source": "absent"}, "does not exist"),
        ({"source": ".", "build_type": "Relaese"}, "did you mean 'Release'"),
        ({"source": ".", "cxx_flags": "-O3 -g"}, "cannot be a compiler flag"),
        ({"source": "https://example.invalid/a.git"}, "no pinned commit"),
    ],
)
def test_mistakes_in_an_entry(entry, message):
    from trtbuild import UsageError

    with pytest.raises(UsageError, match=r"recipe.yaml:1: plugins\[0\]: .*" + message):
        load_recipe(Path(write_recipe(plugins=[entry])))


def test_doctor_says_what_is_missing_and_how_to_get_it(cli):
    found = json.loads(cli("doctor", "--json", env={"TENSORRT_ROOT": "."}).stdout)
    tools = {tool["name"]: tool for group in found.values() for tool in group}
    assert tools["TensorRT-RTX"]["version"] and not tools["nvcc"]["problem"]
    assert "holds no NvInferVersion.h" in tools["TensorRT headers"]["problem"]
    assert all(tool["fix"] for tool in tools.values() if tool["problem"])


def test_a_pinned_repository_is_fetched_once():
    def git(*arguments):
        command = [need("git", "compilers"), "-C", "tiny", "-c", "user.name=a", "-c", "user.email=a@b", *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    write_project("tiny")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "first"]):
        git(*arguments)
    entry = {"source": Path("tiny").absolute().as_uri(), "commit": git("rev-parse", "HEAD")}
    context = Context(load_recipe(Path(write_recipe(plugins=[entry]))), Options(), Journal())
    _, job_files = plugin_entries(context, RTX, travels=True)
    assert sorted(job_files) == ["plugins/0/source/CMakeLists.txt", "plugins/0/source/tiny.cpp"]
    shutil.rmtree("tiny")
    (local,), job_files = plugin_entries(context, RTX, travels=False)
    assert Path(local.spec.source, "tiny.cpp").is_file() and not job_files
