"""10,000 frames through a bundle: driver calls and memory after the warm-up, and a thread for each profile against one.

Needs a GPU that nothing else uses. Usage: soak.py BUNDLE [UNLISTED_GPU]. It needs only NumPy, so it also runs on a
board. Exits with 1 if a steady frame does more than replay its graph, if memory grows, or if an answer differs.
"""

import collections
import os
import sys
import threading

import numpy as np

import trtbuild
from trtbuild.board.base import cuda
from trtbuild.board.runtime.measure import seeded_inputs

FRAMES, RING = 10_000, 4
REPLAY = {"cuCtxSetCurrent", "cuGraphLaunch", "cuStreamSynchronize"}
HOST_SLACK = 1 << 18  # bytes; a leak of one 32-byte object a frame would exceed it


def resident() -> int:
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def is_steady(engine: object, inputs: dict) -> bool:
    """TensorRT is not called while a graph replays, so our own calls of the driver are all that there are."""
    ring = [engine.context().bind({name: x.copy() for name, x in inputs.items()}) for _ in range(RING)]
    for frame in range(100):
        ring[frame % RING].infer()
    calls, call = collections.Counter(), cuda.call
    host, free = resident(), cuda.free_memory()
    cuda.call = lambda name, *arguments: (calls.update([name]), call(name, *arguments))[1]
    for frame in range(FRAMES):
        ring[frame % RING].infer()
    cuda.call = call
    host, gpu = resident() - host, free - cuda.free_memory()
    print(f"{FRAMES} frames: host {host:+,} bytes, GPU {gpu:+,} bytes, driver calls {dict(calls)}")
    return calls == dict.fromkeys(REPLAY, FRAMES) and host <= HOST_SLACK and gpu <= 0


def threads_agree(engine: object, inputs: dict) -> bool:
    expected = {name: engine.context(name).infer(feed) for name, feed in inputs.items()}
    different, together = {}, threading.Barrier(len(inputs), timeout=600)

    def serve(name: str) -> None:
        context = engine.context(name)
        together.wait()
        answers = (context.infer(inputs[name]) for _ in range(FRAMES // 10))
        different[name] = sum(not all(np.array_equal(y, expected[name][n]) for n, y in got.items()) for got in answers)

    threads = [threading.Thread(target=serve, args=[name]) for name in inputs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    print(f"a thread for each profile, {FRAMES // 10} calls each; answers that differ from one thread's: {different}")
    return different == dict.fromkeys(inputs, 0)


def main(bundle: str, *unlisted: str) -> bool:
    engine = trtbuild.load(bundle, allow_untrained=True, unlisted_gpus=unlisted)
    profiles = engine.manifest["engine"]["profiles"]
    inputs = {
        p["name"]: seeded_inputs(engine._signature, {x: r["opt"] for x, r in p["shapes"].items()}) for p in profiles
    }
    return all([is_steady(engine, inputs[engine.profiles[0]]), threads_agree(engine, inputs)])


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))
