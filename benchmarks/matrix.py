"""Times a matrix: jobs side by side against one by one, a second machine on a shared cache, and unchanged reruns.

    python benchmarks/matrix.py [parallel] [shared] [unchanged] [--rounds 3] [--folder DIR]

Every build is the whole command with TensorRT-RTX. `parallel` and `shared` build recipes/yolo-fastest.yaml at eight
input widths, which have no stage in common; its files are fetched once, beforehand. `parallel` pins itself to two
cores and wants an idle machine. `unchanged` uses 20 tiny networks by 10 targets. Exits with 1 if a limit is missed.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx

LEAST_SPEEDUP = 1.6
MOST_GROWTH = 1.25  # of the cost of one more job, from the smaller matrices to the larger
MOST_SECONDS_FOR_ONE = 0.5
TARGETS = 10
DETECTOR = Path(__file__).resolve().parent.parent / "recipes" / "yolo-fastest.yaml"


def detectors() -> list[str]:
    names = [Path(f"detector{index}.yaml") for index in range(8)]
    for index, name in enumerate(names):
        name.write_text(
            json.dumps({"extends": str(DETECTOR), "name": name.stem, "source": {"width": 192 + 32 * index}})
        )
    if not Path("mirror").exists():
        build(str(names[0]), empty_disk=True)
        Path("mirror").mkdir()
        for file in Path("cache/downloads").glob("*/*"):
            shutil.copy(file, "mirror")
        os.environ["BUILD_ENGINE_MIRROR"] = os.path.abspath("mirror")
    return list(map(str, names))


def tiny_networks(count: int, targets: list[str]) -> list[str]:
    graph = "net (float[N,3,32,32] x) => (float[N,4,30,30] y) {y = Conv(x, w)}"
    for index in range(count):
        model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 13]> {graph}')
        weights = np.random.default_rng(index).standard_normal((4, 3, 3, 3), np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
        onnx.save(model, f"net{index}.onnx")
        source = {"kind": "onnx", "model": f"net{index}.onnx"}
        recipe = {"schema": 1, "name": f"net{index}", "source": source, "targets": targets}
        Path(f"net{index}.yaml").write_text(json.dumps(recipe))
    return [f"net{index}.yaml" for index in range(count)]


def build(*arguments: str, empty_disk: bool = False) -> tuple[float, int]:
    """Seconds, and the number of stages that were built."""
    for folder in ("cache", "artifacts") if empty_disk else ():
        shutil.rmtree(folder, ignore_errors=True)
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-m", "trtbuild", *arguments, "--json"], capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(done.stderr[max(0, done.stderr.find("error:")) :][:2000])
    steps = [step for line in done.stdout.splitlines() for step in json.loads(line)["stages"]]
    return seconds, sum(step["outcome"] == "built" for step in steps)


def others_cpu_seconds() -> float:
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK") - sum(os.times()[:4])


def parallel(rounds: int) -> bool:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    recipes, start, others = detectors(), time.perf_counter(), others_cpu_seconds()
    times: dict[str, list[float]] = {"eight commands": [], "one command, --jobs 1": [], "one command": []}
    for _ in range(rounds):
        times["eight commands"].append(sum(build(recipe, empty_disk=True)[0] for recipe in recipes))
        times["one command, --jobs 1"].append(build(*recipes, "--jobs", "1", empty_disk=True)[0])
        times["one command"].append(build(*recipes, empty_disk=True)[0])
    apart, serial, together = map(statistics.median, times.values())
    others = (others_cpu_seconds() - others) / (time.perf_counter() - start)
    print(f"8 recipes on {len(os.sched_getaffinity(0))} cores; other programs kept {others:.2f} cores busy")
    for name, seconds in times.items():
        print(f"  {name:22} {statistics.median(seconds):6.1f} s  ({min(seconds):.1f} to {max(seconds):.1f})")
    print(f"  speed-up: {apart / together:.2f} over eight commands, {serial / together:.2f} over --jobs 1")
    return min(apart, serial) / together >= LEAST_SPEEDUP


def shared(_rounds: int) -> bool:
    arguments = (*detectors(), "--cache", Path("shared").absolute().as_uri())
    machines = {name: build(*arguments, empty_disk=True) for name in ("first machine", "second machine")}
    print("8 recipes, each time with an empty disk and the shared cache")
    for name, (seconds, count) in machines.items():
        print(f"  {name:22} {seconds:6.1f} s  {count} stages built")
    return machines["second machine"][1] == 0


def unchanged(rounds: int) -> bool:
    for index in range(TARGETS):
        Path(f"pc{index}.json").write_text('{"flavor": "tensorrt-rtx", "compute_capabilities": "8.9"}')
    recipes = tiny_networks(20, [f"pc{index}.json" for index in range(TARGETS)])
    build(*recipes, empty_disk=True)
    cases = {1: [recipes[0], "--target", "pc0"]} | {jobs: recipes[: jobs // TARGETS] for jobs in (20, 50, 100, 200)}
    runs = [{jobs: build(*arguments) for jobs, arguments in cases.items()} for _ in range(3 * rounds)]
    seconds = {jobs: statistics.median(run[jobs][0] for run in runs) for jobs in cases}
    print("an unchanged matrix")
    for jobs, median in seconds.items():
        print(f"  {jobs:3} jobs {median:6.2f} s")
    early, late = (seconds[100] - seconds[20]) / 80, (seconds[200] - seconds[100]) / 100
    print(f"  one more job costs {early * 1e3:.1f} ms from 20 to 100, and {late * 1e3:.1f} ms from 100 to 200")
    built = sum(count for run in runs for _, count in run.values())
    return built == 0 and late <= MOST_GROWTH * early and seconds[1] < MOST_SECONDS_FOR_ONE


def main() -> None:
    parts = {"parallel": parallel, "shared": shared, "unchanged": unchanged}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", help="default: all three")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--folder", help="where the builds go; default: the temporary folder")
    options = parser.parse_args()
    if set(options.parts) - set(parts):
        parser.error(f"the parts are {', '.join(parts)}")
    with tempfile.TemporaryDirectory(dir=options.folder and os.path.abspath(options.folder)) as folder:
        os.chdir(folder)
        os.environ.update(BUILD_ENGINE_CACHE=f"{folder}/cache", BUILD_ENGINE_HOSTS=os.devnull)
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
        os.environ["PYTHONPYCACHEPREFIX"] = f"{folder}/bytecode"
        build(*tiny_networks(2, ["rtx"]), "--cache", f"file://{folder}/warm-up")
        missed = [name for name in options.parts or parts if not parts[name](options.rounds)]
    sys.exit(f"missed: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
