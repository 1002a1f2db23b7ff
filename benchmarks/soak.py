"""10,000 frames through a bundle: driver calls and memory after the warm-up, and two threads against one.

Needs a GPU. Usage: soak.py BUNDLE [UNLISTED_GPU]. It needs only NumPy, so it also runs on a board.
"""

import collections
import os
import sys
import threading

import numpy as np

import trtbuild
from trtbuild.board import cuda
from trtbuild.board.runtime.measure import seeded_inputs

FRAMES, RING = 10_000, 4


def resident() -> int:
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def main(bundle: str, *unlisted: str) -> None:
    engine = trtbuild.load(bundle, allow_untrained=True, unlisted_gpus=unlisted)
    profiles = engine.manifest["engine"]["profiles"]
    inputs = {p["name"]: seeded_inputs(engine, {x: r["opt"] for x, r in p["shapes"].items()}) for p in profiles}
    first = inputs[engine.profiles[0]]
    ring = [engine.context().bind({name: x.copy() for name, x in first.items()}) for _ in range(RING)]
    for frame in range(100):
        ring[frame % RING].infer()
    calls, call = collections.Counter(), cuda.call
    host, free = resident(), cuda.free_memory()
    cuda.call = lambda name, *arguments: (calls.update([name]), call(name, *arguments))[1]
    for frame in range(FRAMES):
        ring[frame % RING].infer()
    cuda.call = call
    grown = f"host {resident() - host:+,} bytes, GPU {free - cuda.free_memory():+,} bytes"
    print(f"{FRAMES} frames: {grown}, driver calls {dict(calls)}")

    expected = {name: engine.context(name).infer(feed) for name, feed in inputs.items()}
    different = {}

    def serve(name: str) -> None:
        answers = (engine.context(name).infer(inputs[name]) for _ in range(FRAMES // 10))
        different[name] = sum(not all(np.array_equal(y, expected[name][n]) for n, y in got.items()) for got in answers)

    threads = [threading.Thread(target=serve, args=[name]) for name in inputs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    print(f"a thread for each profile, {FRAMES // 10} calls each; answers that differ from one thread's: {different}")


if __name__ == "__main__":
    main(*sys.argv[1:])
