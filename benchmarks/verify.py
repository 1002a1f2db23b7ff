"""Times `build-engine verify` on a large bundle against `openssl dgst -sha256`, and `inspect` by file size.

    python benchmarks/verify.py [--gigabytes 2.5] [--rounds 5] [--folder DIR]

The plan is a valid container around random bytes: the verifier reads nothing else of it. Both programs read it
from the page cache, in turns. Exits with 1 if a limit is exceeded.
"""

import argparse
import os
import statistics
import struct
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import trtbuild
from trtbuild.board.formats import manifest

MOST_TIME = 1.2  # times openssl's
MOST_MEGABYTES = 80
MOST_INSPECT_GROWTH = 2.0  # leaves room for noise; the larger file is thousands of times the smaller
VERSION = (1, 7, 1, 116)


def write_bundle(folder: Path, weights: int) -> Path:
    folder.mkdir()
    payload = b"".join(bytes([2, 0x80, 1, 0, part]) for part in VERSION) + bytes(8) + b"\x8f\x8b\x8d\x8b"
    engine = b"ptrt" + struct.pack("<IQI", 100, len(payload), 0) + payload
    block = os.urandom(1 << 20)
    blocks = -(-weights // len(block))
    weights_at, weights = 112 + len(engine) + 4, blocks * len(block)
    size = weights_at + weights + 4
    path = folder / manifest.ENGINE
    with path.open("wb") as file:
        file.write(struct.pack("<4sIQQ4B4sI28x", b"vtrt", 0, 2, size, *VERSION, b"vtrt", 0b100))
        file.write(struct.pack("<4s4xQQ4s4xQQ", b"NGNE", 112, len(engine), b"THGW", weights_at, weights))
        file.write(engine + bytes(4))
        file.writelines(block for _ in range(blocks))
        file.write(b"\x99\x8b\x8d\x8b")
        os.fsync(file.fileno())
    described = {"flavor": "tensorrt-rtx", "version": ".".join(map(str, VERSION)), "compute_capabilities": ["8.6"]}
    content = {
        "format": manifest.FORMAT,
        "name": "large",
        "untrained": False,
        "target": {},
        "environment": {},
        "plugins": [],
        "checks": [],
        "engine": {"file": manifest.ENGINE, **described},
        "files": {manifest.ENGINE: {"size": size, "sha256": manifest.sha256_file(str(path))}},
    }
    (folder / manifest.MANIFEST).write_bytes(manifest.encode(content))
    return path


def measure(*command: str | Path) -> tuple[float, float]:
    """Seconds, and peak resident megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def inspect_microseconds(path: Path) -> float:
    return min(timeit.repeat(lambda: trtbuild.inspect(path), number=200, repeat=9)) / 200 * 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gigabytes", type=float, default=2.5)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--folder", help="where to write the bundle for the time of the run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder) as scratch:
        small = write_bundle(Path(scratch, "small"), 1)
        large = write_bundle(Path(scratch, "large"), int(options.gigabytes * 1e9))
        verify = (sys.executable, "-m", "trtbuild", "verify", large.parent)
        rounds = [(measure("openssl", "dgst", "-sha256", large), measure(*verify)) for _ in range(options.rounds)]
        quick, slow = inspect_microseconds(small), inspect_microseconds(large)
    theirs, ours = (statistics.median(pair[side][0] for pair in rounds) for side in (0, 1))
    ratio = statistics.median(verified[0] / hashed[0] for hashed, verified in rounds)
    megabytes = max(verified[1] for _, verified in rounds)
    print(f"openssl dgst -sha256  {theirs:.2f} s for {options.gigabytes} GB, median of {options.rounds}")
    print(f"build-engine verify   {ours:.2f} s, {ratio:.2f} times that (limit {MOST_TIME})")
    print(f"peak memory           {megabytes:.0f} MB (limit {MOST_MEGABYTES})")
    print(f"inspect               {quick:.0f} us for 1 MB, {slow:.0f} us for {options.gigabytes} GB")
    return int(ratio > MOST_TIME or megabytes >= MOST_MEGABYTES or slow > quick * MOST_INSPECT_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
