"""What the benchmarks share: running the command, measuring a process tree, and a target for this GPU."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import yaml

from trtbuild.board.base import cuda
from trtbuild.board.base.versions import RTX_GPUS
from trtbuild.board.formats import manifest

RECIPES = Path(__file__).resolve().parent.parent / "recipes"
BUILD_ENGINE = [sys.executable, "-m", "trtbuild"]


def shipped(name: str) -> dict:
    """A shipped Darknet recipe's source, fit to be used from any folder."""
    source = yaml.safe_load((RECIPES / f"{name}.yaml").read_text())["source"]
    return {
        key: str(RECIPES / value) if key == "cfg" and isinstance(value, str) else value for key, value in source.items()
    }


def write_recipe(folder: Path, name: str, **settings: object) -> Path:
    path = folder / f"{name}.yaml"
    path.write_text(json.dumps({"schema": 1, "name": name, **settings}))
    return path


def this_gpu(folder: Path) -> str:
    gpu = cuda.current_gpu().compute_capability
    target = {"preset": "rtx", "compute_capabilities": [gpu], "unlisted_gpus": [] if gpu in RTX_GPUS else [gpu]}
    (folder / "here.json").write_text(json.dumps(target))
    return str(folder / "here.json")


def build_all(folder: Path, recipes: list[Path], *options: str) -> None:
    def build(recipe: Path) -> None:
        command = [*BUILD_ENGINE, str(recipe), "--out", str(folder), "--cache", str(folder / "cache"), *options]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)

    with ThreadPoolExecutor(max(1, (os.cpu_count() or 1) // 2)) as pool:
        list(pool.map(build, recipes))


def build_tuned(folder: Path, name: str, **settings: object) -> None:
    """With every check, so that only what passes them is timed. Optimisation levels are left out, to save time."""
    target = {"target": this_gpu(folder), "options": {"optimization_level": 3}}
    build_all(folder, [write_recipe(folder, name, **settings, targets=[target])], "--tune")
    table = manifest.read(str(folder / name / "here"))["tuning"]
    print(f"{name} keeps '{table['chosen']}' of")
    for row in table["candidates"]:
        print(f"  {row['name']}: {row['ms'] or row['reason']}")


def measure(command: list[str], **options: object) -> tuple[float, float]:
    """Seconds, and the most resident megabytes that the process and its children held together."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)
    while process.poll() is None:
        try:
            peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.02)
    if process.returncode:
        sys.exit(f"failed: {' '.join(command)}")
    return time.perf_counter() - start, peak / 1e6


def measure_with_cpu(command: list[str], **options: object) -> tuple[float, float, float]:
    """As `measure`, and the CPU seconds, which other work on the machine disturbs less."""
    before = os.times()
    seconds, megabytes = measure(command, **options)
    after = os.times()
    return (
        seconds,
        megabytes,
        after.children_user + after.children_system - before.children_user - before.children_system,
    )
