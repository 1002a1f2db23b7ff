"""With the real TensorRT-RTX, always in a child process."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from support.bundles import compile_library
from support.plugin_projects import RTX
from trtbuild import Error
from trtbuild.board.toolchain.build import build_plugins
from trtbuild.board.toolchain.loading import Creator, trial_load
from trtbuild.board.toolchain.spec import PluginSpec

TINY = Creator("Tiny", "2")
LOAD_BUNDLES = """
import json, sys
from trtbuild.board.base import errors, trt
from trtbuild.board.toolchain import loading
library = trt.Library("tensorrt-rtx")
try:
    for bundle in sys.argv[2:]:
        loading.load_bundled(library, bundle, [json.loads(sys.argv[1])])
    print("Tiny" in [creator.name for creator in library.api.get_plugin_registry().all_creators])
except errors.Error as error:
    print(error)
"""


def load_bundles(record, *bundles):
    command = [sys.executable, "-c", LOAD_BUNDLES, json.dumps(record), *bundles]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def bundle(name, library, padding=b""):
    Path(name, "plugins").mkdir(parents=True)
    Path(name, library.record["file"]).write_bytes(Path(library.path).read_bytes() + padding)
    return name


def test_needs_are_met_by_several_libraries_and_the_stock_plugins(tiny_library, our_library):
    needed = [TINY, Creator("BuildEngineCamera", "1"), Creator("ROIAlign_TRT", "2")]
    trial_load("tensorrt-rtx", None, [tiny_library.path, our_library.path], needed)
    with pytest.raises(Error, match=r"needs the plugin BuildEngineCamera version 1, which no library provides"):
        trial_load("tensorrt-rtx", None, [tiny_library.path], needed)


def test_the_wrong_version_of_a_plugin_shows_the_one_there_is(tiny_library):
    with pytest.raises(Error, match=r"needs the plugin Tiny version 1.*\s+libtiny.so +Tiny version 2"):
        trial_load("tensorrt-rtx", None, [tiny_library.path], [Creator("Tiny", "1")])


def test_a_bundle_without_its_library_names_creator_version_and_file(tiny_library):
    message = load_bundles(tiny_library.record, "bundle")
    assert "bundle/plugins/libtiny.so is missing" in message
    assert "Tiny version 2" in message


def test_two_bundles_may_share_a_library_but_not_hold_two_builds_of_it(tiny_library):
    same = [bundle(name, tiny_library) for name in ("first", "second")]
    assert load_bundles(tiny_library.record, *same) == "True\n"
    assert "refused libtiny.so" in load_bundles(tiny_library.record, same[0], bundle("other", tiny_library, b"\0"))


def test_a_library_that_lacks_a_recorded_creator_is_refused(tiny_library):
    record = {**tiny_library.record, "creators": [{"name": "YoloLayer_TRT", "version": "1"}]}
    assert "did not register YoloLayer_TRT version 1" in load_bundles(record, bundle("bundle", tiny_library))


def test_a_library_that_crashes_when_opened_is_an_error():
    compile_library("libcrash.so", "#include <stdlib.h>\n__attribute__((constructor)) void start(void) { abort(); }")
    with pytest.raises(Error, match=r"loading libcrash.so crashed\s+cause +it was ended by SIGABRT"):
        build_plugins(PluginSpec("libcrash.so"), RTX, "out")


def test_a_library_with_only_the_entry_point_of_10_0_is_given_to_tensorrt():
    """TensorRT-RTX stands in for 10.0. That it refuses this empty library shows that it was asked."""
    compile_library("libearly.so", "void* getPluginCreators(int* count) { *count = 0; return 0; }")
    with pytest.raises(Error, match=r"(?s)refused libearly.so.*exports setLoggerFinder"):
        trial_load("tensorrt-rtx", None, ["libearly.so"])


def test_another_tensorrt_than_the_targets_proves_nothing(tiny_library):
    (plugin,) = build_plugins(PluginSpec(tiny_library.path), RTX._replace(tensorrt="1.2"), "out")
    assert (plugin.checks[-1]["id"], plugin.checks[-1]["status"]) == ("plugin-creators", "skipped")
    assert "1.2 on the target" in plugin.checks[-1]["actual"]
