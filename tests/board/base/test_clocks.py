"""Clocks, read from a stand-in for a Jetson's files and for NVML."""

import ctypes
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.reported import bundle, result, timing
from trtbuild.board.base import clocks, cuda
from trtbuild.board.base.clocks import Clocks, board_settings, read_clocks
from trtbuild.board.commands.bench import print_timings
from trtbuild.board.job import latency
from trtbuild.board.runtime import jobs, measure
from trtbuild.reporting.writing import write_reports

FLOATING = Clocks("15W", False, 408, 612, 1190)
DESCRIBED = "floating clocks, power mode 15W, GPU 408 MHz, CPU 1190 MHz"


@pytest.fixture
def jetson(tmp_path, monkeypatch):
    monkeypatch.setattr(clocks, "ROOT", str(tmp_path / "root"))

    def write(gpu=(306, 408, 612), cpu=(729, 1190, 1510), device="17000000.gpu"):
        files = {
            "var/lib/nvpmodel/status": "pmode:0001 fmode:quiet",
            "etc/nvpmodel.conf": "# < POWER_MODEL ID=1 NAME=x >\n< POWER_MODEL ID=10 NAME=7W >\n"
            "< POWER_MODEL ID=1 NAME=15W >",
        }
        for name, gpu_mhz, cpu_mhz in zip(("min", "cur", "max"), gpu, cpu, strict=True):
            files[f"sys/class/devfreq/15340000.vic/{name}_freq"] = 115_200_000
            files[f"sys/class/devfreq/{device}/{name}_freq"] = gpu_mhz * 10**6
            files[f"sys/devices/system/cpu/cpu0/cpufreq/scaling_{name}_freq"] = cpu_mhz * 1000
        for name, text in files.items():
            path = tmp_path / "root" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{text}\n")

    return write


@pytest.mark.parametrize("device", ["57000000.gpu", "17000000.gp10b", "17000000.ga10b", "gpu-gpc-0"])
def test_a_jetsons_power_mode_and_clocks(jetson, device):
    jetson(device=device)
    assert read_clocks() == FLOATING
    assert FLOATING.describe() == DESCRIBED


def test_clocks_are_pinned_only_if_the_cpus_are_too(jetson):
    jetson(gpu=[612] * 3)
    assert read_clocks().are_floating
    jetson(gpu=[612] * 3, cpu=[1510] * 3)
    assert read_clocks() == Clocks("15W", True, 612, 612, 1510)


def test_the_settings_that_key_a_cached_timing_change_with_pinning_but_not_with_load(jetson):
    assert board_settings() is None
    jetson()
    floating = board_settings()
    jetson(gpu=(306, 612, 612), cpu=(729, 729, 1510))
    assert board_settings() == floating == "floating clocks, power mode 15W, GPU 612 MHz"
    jetson(gpu=[612] * 3, cpu=[1510] * 3)
    assert board_settings() == "pinned clocks, power mode 15W, GPU 612 MHz"


def test_a_discrete_gpus_clocks_are_not_known_to_be_pinned(jetson, monkeypatch):
    def giving(values):
        return lambda _device, *arguments: setattr(arguments[-1]._obj, "value", values[arguments[:-1]])

    nvml = SimpleNamespace(
        nvmlInit_v2=lambda: 0,
        nvmlDeviceGetHandleByPciBusId_v2=lambda *_: 0,
        nvmlDeviceGetEnforcedPowerLimit=giving({(): 700_000}),
        nvmlDeviceGetClockInfo=giving({(1,): 1755, (2,): 2619}),
        nvmlDeviceGetMaxClockInfo=giving({(1,): 1980}),
    )
    monkeypatch.setattr(ctypes, "CDLL", lambda _name: nvml)
    monkeypatch.setattr(cuda, "pci_address", lambda: b"0000:01:00.0")
    assert read_clocks().describe() == "clocks not known to be pinned, power mode 700W, GPU 1755 MHz, memory 2619 MHz"


@pytest.mark.parametrize("is_pinned", [False, True])
def test_a_builds_timing_has_its_clocks_and_its_budget_says_if_they_float(jetson, monkeypatch, is_pinned):
    jetson(*[[612] * 3] * 2 * is_pinned)
    binding = SimpleNamespace(infer=lambda copy: None, _route=SimpleNamespace(graph=None))
    signature = SimpleNamespace(profiles={"one": {}}, inputs={}, lidar=None)
    engine = SimpleNamespace(
        profiles=["one"],
        manifest={"engine": {"precision": "fp16"}},
        _signature=signature,
        _stream_signature=signature,
        _state=[],
        context=lambda _name: SimpleNamespace(bind=lambda _inputs: binding),
    )
    monkeypatch.setattr(jobs, "open_engine", lambda *_: engine)
    monkeypatch.setattr(cuda, "free_memory", lambda: 0)
    monkeypatch.setattr(measure, "time_calls", lambda *_: {"mean": 4, "p99": 6})
    found = latency.job({"budgets": {"one": 5}, "cannot_run": None}, print)
    (check,) = found["checks"]
    assert found["latency"][0]["clocks"] == read_clocks()._asdict()
    assert check["actual"] == "p99 is 6 ms" + ("" if is_pinned else ", on floating clocks")
    assert ("jetson_clocks" in check["fix"]) != is_pinned
    assert [DESCRIBED in text for text in found["warnings"]] == ([] if is_pinned else [True])


def test_reports_give_each_timings_clocks():
    timings = [{**timing("one", 1, 2), "clocks": FLOATING._asdict()}, timing("stored", 3, 4)]
    write_reports([result(bundle(latency=timings))], html=Path("r.html"), summary=Path("r.md"))
    page = Path("r.html").read_text()
    assert DESCRIBED in page and "clocks not recorded" in page
    assert Path("r.md").read_text().count("on floating clocks") == 1


def test_bench_prints_the_clocks(capsys):
    found = {
        **timing("one", 1, 2),
        "clocks": FLOATING._asdict(),
        "sustained": {"ms": 1, "samples_per_second": 1, "depth": 3, "contexts": 1},
        **dict.fromkeys(("cuda_graph", "gpu_bytes", "first_result_seconds"), 1),
        "shares": {},
        "layer_ms": {},
        "layers": [],
        "slowest_layers": [],
    }
    print_timings(
        {"bundle": "b", "gpu": "Orin", "load_seconds": 1, "gpu_bytes": 1, "peak_host_bytes": 1, "profiles": [found]}
    )
    assert f"{DESCRIBED}; run `sudo jetson_clocks`" in capsys.readouterr().out
