"""The C++ runtime on a GPU with standard TensorRT: what it adds to a frame, its start, and its memory.

    cpp.py FOLDER [time] [start] [soak] [--bundle detector|small] [--frames N]

FOLDER keeps the programs and the bundles. It needs what tests/runtime/test_on_gpu.py needs, and the test data.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from support.cpp_on_gpu import build_bundle, build_programs, link, write_video  # noqa: E402
from trtbuild.board.base.child import tensorrt_python  # noqa: E402

MOST_ADDED_US = 20
MOST_START_RATIO = 0.5
MOST_GROWTH = 1 << 20
# From the installed package, whose bytecode is cached: a zipapp would compile it at every start.
FIRST_RESULT = f"""
import sys
sys.path.insert(0, {str(ROOT / "convert")!r})
import numpy as np, trtbuild
engine = trtbuild.load(sys.argv[1])
shape = engine.manifest["model"]["camera"]["shape"]
print(engine.infer(np.fromfile("video", np.uint8, np.prod(shape)).reshape(shape))["num_detections"], flush=True)
"""


def measured(folder: Path, mode: str, bundle: Path, count: int) -> list[dict]:
    output = subprocess.check_output([folder / "cpp_frames", mode, bundle, "video", str(count)], text=True)
    return [json.loads(line) for line in output.splitlines()]


def added_time(folder: Path, bundle: Path, count: int) -> bool:
    rows = measured(folder, "time", bundle, min(count, 500))
    print("microseconds     call     p99     GPU   added enqueue in flight")
    for row in rows:
        figures = (row["call"], row["p99"], row["gpu"], row["call"] - row["gpu"], row["enqueue"], row["in_flight"])
        print(f"{row['kind']:13}" + "".join(f"{figure:8.1f}" for figure in figures))
    return all(row["call"] - row["gpu"] <= MOST_ADDED_US for row in rows)


def first_line_after(command: list) -> float:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        seconds = time.perf_counter() - start
        process.stdout.read()
    if process.returncode:
        sys.exit(f"failed: {command[0]}")
    return seconds


def start_up(folder: Path, bundle: Path, _count: int) -> bool:
    commands = [[folder / "example/detect", bundle, "video"], [tensorrt_python(), "-c", FIRST_RESULT, bundle]]
    turns = [[first_line_after(command) for command in commands] for _ in range(4)][1:]
    ours, pythons = map(statistics.median, zip(*turns, strict=True))
    print(f"process start to first result: C++ {ours:.3f} s, Python {pythons:.3f} s, ratio {ours / pythons:.2f}")
    return ours <= MOST_START_RATIO * pythons


def soak(folder: Path, bundle: Path, count: int) -> bool:
    (grown,) = measured(folder, "soak", bundle, count)
    print(f"{count:,} frames: host {grown['host']:+,} bytes, GPU {grown['gpu']:+,} bytes, {grown['allocations']} `new`")
    return grown["host"] <= MOST_GROWTH and grown["gpu"] <= 0 and not grown["allocations"]


def main() -> None:
    parts = {"time": added_time, "start": start_up, "soak": soak}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=lambda text: Path(text).absolute())
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--bundle", default="detector", choices=["detector", "small"])
    parser.add_argument("--frames", type=int, default=100_000)
    options = parser.parse_args()
    folder, data = options.folder, Path(os.environ.get("BUILD_ENGINE_TEST_DATA") or ROOT.parent / "shared/data")
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "exercise").exists():
        build_programs(folder)
    if not (folder / "cpp_frames").exists():
        link(folder, "cpp_frames", ROOT / "benchmarks/cpp_frames.cpp")
    with tempfile.TemporaryDirectory() as work:
        data = data.absolute()
        os.chdir(work)
        bundle = build_bundle(options.bundle, data, folder)
        write_video(bundle, data)
        missed = [name for name in options.parts if not parts[name](folder, bundle, options.frames)]
    sys.exit(f"missed: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
