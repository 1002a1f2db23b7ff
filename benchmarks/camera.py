"""A 1080p frame in host memory to detections in host memory: our runtime against scripts around the bare network.

Needs a GPU. Usage: camera.py PICTURE. The picture should show objects; trained Yolo-Fastest must find the same ones
on every path before YOLOv3-608 is timed. Exits with 1 if we take over 1.15 times the bare network.

Seeded YOLOv3 sees a crowd of several hundred objects, which slows only the scripts. So they are timed twice: on that
crowd, and on as many of its cells as pass with trained Yolo-Fastest on the picture.
The ratio to a script mostly measures the host's CPU, so it is reported and is no goal.
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from tuned_script import HEIGHT, SCORE, WIDTH, Script, logit
from workbench import BUILD_ENGINE, build_all, build_tuned, shipped, this_gpu, write_recipe

import trtbuild
from trtbuild.board.base import cuda
from trtbuild.board.results.detections import detections, iou
from trtbuild.sources.darknet.convert import convert

RING, ROUNDS, CALLS = 4, 7, 100
OURS = "BGR, bound ring"

Calls = dict[str, Callable[[], object]]


def to_nv12(frame: np.ndarray) -> np.ndarray:
    planar = cv2.cvtColor(frame, cv2.COLOR_BGR2YUV_I420)
    return np.vstack([planar[:HEIGHT], planar[HEIGHT:].reshape(2, -1).T.reshape(-1, WIDTH)])


def paths(folder: Path, model: str, planar: np.ndarray, cells: int | None = None) -> tuple[Calls, int]:
    """The ways to the detections, and how many cells pass. The scripts decode the best `cells` of those."""
    os.environ["POLYGRAPHY_USE_TENSORRT_RTX"] = "1"
    from polygraphy.backend.trt import TrtRunner, engine_from_path

    frame = cv2.cvtColor(planar, cv2.COLOR_YUV2BGR_NV12)  # so that every path sees the same colours
    bundles = {kind: folder / f"{model}-{kind}/here" for kind in ("bare", "bgr", "nv12", "eight", "tuned")}
    bare, bgr, nv12, eight, tuned = (trtbuild.load(path, allow_untrained=True) for path in bundles.values())
    cfg = shipped(model)["cfg"]
    network = convert(
        Path(cfg) if isinstance(cfg, str) else next((folder / "cache/downloads" / cfg["sha256"]).iterdir())
    )
    script = Script(network.heads, network.graph.inputs[0].shape[2])
    frames = itertools.cycle([frame.copy() for _ in range(RING)])
    pinned = bare.context().bind(script.images)
    runner = TrtRunner(engine_from_path(str(bundles["bare"] / "model.engine")))  # verified by `load` above
    runner.activate()

    script.letterbox(frame)
    ranked, every = script.objectness(pinned.infer()), np.float32(logit(SCORE))
    few = every if cells is None else max(every, ranked[cells])

    def scripted(infer: Callable[[], dict], floor: float) -> Callable[[], list]:
        return lambda: (script.letterbox(next(frames)), script.decode(infer(), floor))[1]

    def ring(engine: object, buffer: np.ndarray) -> Callable[[], dict]:
        bindings = itertools.cycle([engine.context().bind(buffer.copy()) for _ in range(RING)])
        return lambda: next(bindings).infer()

    return {
        "Polygraphy path": scripted(lambda: runner.infer({"images": script.images}), few),
        "Polygraphy path, crowd": scripted(lambda: runner.infer({"images": script.images}), every),
        "tuned script": scripted(lambda: pinned.infer(copy=False), few),
        "tuned script, crowd": scripted(lambda: pinned.infer(copy=False), every),
        "its letterbox alone": lambda: script.letterbox(next(frames)),
        "bare network": lambda: pinned.infer(copy=False),
        OURS: ring(bgr, frame),
        "BGR, after --tune": ring(tuned, frame),
        "BGR, any array": lambda: bgr.infer(next(frames)),
        "NV12, bound ring": ring(nv12, planar),
        "NV12, batch 8": ring(eight, np.stack([planar] * 8)),
    }, int((ranked > every).sum())


def require_equal_detections(calls: Calls) -> None:
    expected = calls["tuned script"]()
    assert expected, "the picture shows nothing that the model knows"
    for name in calls.keys() - {"bare network", "its letterbox alone"}:
        found = calls[name]()
        found = detections(found) if isinstance(found, dict) else found
        clear = [[one for one in side if one[1] > SCORE + 0.05] for side in (expected, found)]
        for side, others in zip(clear, (found, expected), strict=True):
            for category, score, box in side:
                same = (c == category and abs(s - score) < 0.05 and iou(box, b) > 0.9 for c, s, b in others)
                assert any(same), f"{name} finds {found}, the script {expected}"
    print(f"every path finds the same {len(expected)} objects with trained Yolo-Fastest")


def median_ms(call: Callable[[], object]) -> float:
    times = []
    for _ in range(CALLS):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1000 * float(np.median(times))


def main(folder: Path, picture: str) -> bool:
    common = {"precision": "fp16", "checks": False, "targets": [this_gpu(folder)]}
    camera = {"width": WIDTH, "height": HEIGHT, "resize": "letterbox"}
    bgr, nv12 = ({"camera": {**camera, "format": kind}, "detect": {}} for kind in ("bgr", "nv12"))
    kinds = {"bare": {}, "bgr": bgr, "nv12": nv12, "eight": {**nv12, "profiles": {"eight": {"batch": 8}}}}
    models = ("yolov3", "yolo-fastest")
    build_all(
        folder,
        [write_recipe(folder, f"{m}-{k}", source=shipped(m), **common, **kinds[k]) for m in models for k in kinds],
    )
    for model in models:
        build_tuned(folder, f"{model}-tuned", source=shipped(model), precision="fp16", **bgr)
    # Compiles each engine's kernels side by side, into the cache that `load` then finds.
    bench = [*BUILD_ENGINE, "bench", "--count", "1"]
    for process in [subprocess.Popen([*bench, path], stdout=subprocess.DEVNULL) for path in folder.glob("*/here")]:
        process.wait()
    frame = to_nv12(cv2.resize(cv2.imread(picture), (WIDTH, HEIGHT)))
    calls, cells = paths(folder, "yolo-fastest", frame)
    require_equal_detections(calls)

    calls, crowd = paths(folder, "yolov3", frame, cells)
    # With thousands of candidates the scripts' NMS would be all that is measured.
    assert not calls[OURS]()["limits_hit"].any(), "the network finds far more than a real scene holds"
    by_threads = {count: (cv2.setNumThreads(count), median_ms(calls["tuned script"]))[1] for count in (1, 2, 4, 8, 16)}
    cv2.setNumThreads(min(by_threads, key=by_threads.get))
    rounds = [{name: median_ms(call) for name, call in calls.items()} for _ in range(ROUNDS)]
    times = {name: float(np.median([found[name] for found in rounds])) for name in calls}
    print(f"YOLOv3-608 FP16 on {cuda.current_gpu().name}; {cells} cells pass, and {crowd} in the crowd")
    for name, ms in times.items():
        spread = [found[name] for found in rounds]
        print(f"  {name:24} {ms:6.3f} ms ({min(spread):.3f} to {max(spread):.3f})  {ms / times[OURS]:5.2f} times ours")
    is_met = times[OURS] <= 1.15 * times["bare network"]
    print("met:   " if is_met else "missed:", "within 1.15 times the bare network")
    return is_met


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not main(Path(scratch), sys.argv[1]))
