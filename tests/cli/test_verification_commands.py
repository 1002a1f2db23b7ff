import json
from pathlib import Path
from xml.etree import ElementTree

import trtbuild
from support import machine
from support.bundles import make_bundle, write
from support.plans import container_plan, ultralytics
from trtbuild.board.targets.lookup import preset_names


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_inspect_prints_an_object_for_each_input(cli):
    found = lines(cli("inspect", write(container_plan()), write(b"junk", "junk"), "gone", "--json", code=2))
    keys = ("kind", "flavor", "version", "compute_capabilities", "size", "declared_size", "wrapper")
    assert [[one[key] for key in keys] for one in found] == [
        ["plan", "tensorrt", "8.6.13.3", ["8.7"], 804, 804, None],
        ["unknown", None, None, None, 4, None, None],
        ["unknown", None, None, None, None, None, None],
    ]
    cli("inspect", "junk", code=3)


def test_extract_never_replaces_a_file(cli):
    path = write(ultralytics(container_plan()))
    assert "already exists" in cli("inspect", path, "--extract", path, code=2).stderr
    assert path.read_bytes() == ultralytics(container_plan())


def test_verify_gives_the_apis_result_the_worst_exit_code_and_a_junit_report(cli):
    paths = [make_bundle(), write(container_plan()[:-1], "cut\x1b<&"), write(b"DW" + container_plan())]
    found = lines(cli("verify", *paths, "--target", "drive-agx-orin", "--json", "--junit", "r.xml", code=1))
    assert found == [trtbuild.verify(path, "drive-agx-orin").to_json() for path in paths]
    assert [one["verdict"] for one in found] == ["pass", "fail", "unknown"]
    assert all({"id", "status", "expected", "actual", "fix"} <= set(c) for one in found for c in one["checks"])
    suites = ElementTree.parse("r.xml").getroot()
    assert [(one.get("failures"), one.get("errors")) for one in suites] == [("0", "0"), ("1", "0"), ("0", "1")]
    assert [int(one.get("tests")) for one in suites] == [len(one["checks"]) for one in found]


def test_strict_turns_a_skip_into_exit_3_in_the_report_too(cli):
    assert "integrity only" in cli("verify", write(container_plan()), "--junit", "r.xml").stdout
    assert ElementTree.parse("r.xml").getroot().get("errors") == "0"
    cli("verify", "some.engine", "--strict", "--junit", "r.xml", code=3)
    assert ElementTree.parse("r.xml").getroot().get("errors") == "3"


def test_wrong_usage_of_verify_loses_nothing(cli):
    path = write(container_plan())
    cli("verify", "--junit", path, make_bundle(), code=2)
    assert path.read_bytes() == container_plan()
    cli("verify", path, "--target", "jetson-nano", "--target", "drive-agx-orin", code=2)
    assert [one["verdict"] for one in lines(cli("verify", "gone", path, "--json", code=2))] == ["fail", "pass"]


def test_keygen_sign_and_verify(cli):
    cli("keygen", "release")
    cli("verify", make_bundle(), "--key", "release.pub", code=1)
    assert cli("sign", "bundle", "--key", "release.key").stderr == ""
    cli("verify", "bundle", "--key", "release.pub")
    assert "replaced" in cli("sign", "bundle", env={"BUILD_ENGINE_SIGNING_KEY": "release.key"}).stderr


def test_targets_lists_builders_and_marks_missing_build_numbers(cli):
    rows = {line.split()[0]: line.split()[1:] for line in cli("targets", "--all").stdout.splitlines() if line}
    assert rows["drive-agx-orin"][:3] == ["8.6.13.3", "8.7", "tensorrt"]
    assert rows["drive-agx-xavier-10.0"][:3] == ["5.1.4.?", "7.2", "trtexec"]
    assert [(one["name"], one["exact"]) for one in lines(cli("targets", "orin-6.0.6", "--json"))] == [
        ("drive-agx-orin-6.0.6", False)
    ]


def test_targets_shows_families_first_and_json_has_every_preset(cli):
    shown = cli("targets").stdout
    assert shown.count("\n") < 25 and "jetson-nano-4.6" not in shown
    assert {"rtx", "drive-agx-orin", "jetson-nano", "h100"} <= set(shown.replace(",", " ").split())
    assert "jetson-nano-4.6 " in cli("targets", "jetson-nano").stdout
    assert [one["name"] for one in lines(cli("targets", "--json"))] == preset_names()


def test_diff(cli):
    assert "tensorrt\n  A  8.6.13.3\n  B  8.5.10\n" in cli("diff", make_bundle(), "drive-agx-orin-6.0.6").stdout
    assert lines(cli("diff", "bundle", "bundle", "--json")) == [{"a": "bundle", "b": "bundle", "differences": []}]


def test_probe_reads_the_real_tensorrt_rtx_library(cli):
    from importlib.metadata import version

    from trtbuild.board.base.cuda import find_gpu

    (found,) = lines(cli("probe", "--flavor", "tensorrt-rtx", "--json", code=0 if find_gpu() else 3))
    assert (found["tensorrt"], found["builder"]) == (version("tensorrt-rtx"), "rtx")
    assert "libtensorrt_rtx.so" in found["installations"][0]["path"]


def test_probe_on_a_stand_in_board_with_no_bindings_writes_a_target_file(cli):
    machine.nvinfer("machine", "8.6.13.3")
    environment = machine.orin(bindings=None)
    cli("probe", "-o", "car.json", "--name", "car", env=environment)
    found = json.loads(Path("car.json").read_text())
    keys = ("name", "tensorrt", "compute_capabilities", "builder", "cuda")
    assert [found[key] for key in keys] == ["car", "8.6.13.3", ["8.7"], "trtexec", "11.4"]
    assert trtbuild.verify(write(container_plan()), "car.json")
    assert "already exists" in cli("probe", "-o", "car.json", env=environment, code=2).stderr
