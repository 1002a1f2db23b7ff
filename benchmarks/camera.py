"""A 1080p frame in host memory to detections in host memory: our runtime against scripts around the bare network.

Needs a GPU. Usage: camera.py PICTURE. The picture should show objects; trained Yolo-Fastest must find the same ones
on every path before YOLOv3-608 is timed.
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
from workbench import BUILD_ENGINE, build_all, shipped, this_gpu, write_recipe

import trtbuild
from trtbuild.board import cuda
from trtbuild.board.detections import detections, iou
from trtbuild.sources.darknet.convert import convert

WIDTH, HEIGHT, SCORE, IOU = 1920, 1080, 0.25, 0.45
RING, ROUNDS, CALLS = 4, 5, 100


class Script:
    """The OpenCV and NumPy that a careful person writes around the network."""

    def __init__(self, heads: list, size: int) -> None:
        self.heads, self.size, self.scale = heads, size, size / WIDTH
        rows = round(HEIGHT * self.scale)
        self.top = (size - rows) // 2
        self.images = np.full((1, 3, size, size), 0.5, np.float32)  # the bars are written once
        self.small, self.planes = np.empty((rows, size, 3), np.uint8), list(np.empty((3, rows, size), np.uint8))
        self.targets = [self.images[0, channel, self.top : self.top + rows] for channel in (2, 1, 0)]

    def letterbox(self, frame: np.ndarray) -> None:
        cv2.resize(frame, self.small.shape[1::-1], dst=self.small)
        cv2.split(self.small, self.planes)
        for plane, target in zip(self.planes, self.targets, strict=True):
            np.multiply(plane, np.float32(1 / 255), out=target)

    def decode(self, outputs: dict) -> list:
        """Only cells whose objectness passes are decoded, and that is tested on the logits."""
        boxes, scores = [], []
        for head in self.heads:
            raw = outputs[head.name]
            raw = raw.reshape(len(head.anchors), -1, *raw.shape[2:])
            anchor, row, column = np.nonzero(raw[:, 4] > np.log(SCORE / (1 - SCORE)))
            cells = raw[anchor, :, row, column]
            active = 1 / (1 + np.exp(-cells))
            centre = (np.stack([column, row], 1) + active[:, :2]) * self.size / raw.shape[2] - (0, self.top)
            extent = np.exp(cells[:, 2:4]) * np.array(head.anchors)[anchor]
            boxes.append(np.hstack([centre - extent / 2, extent]) / self.scale)
            scores.append(active[:, 4:5] * active[:, 5:])
        boxes, scores = np.concatenate(boxes), np.concatenate(scores)
        index, category = np.nonzero(scores > SCORE)
        boxes, scores = boxes[index], scores[index, category]
        kept = list(cv2.dnn.NMSBoxesBatched(boxes, scores, category.astype(np.int32), SCORE, IOU))[:100]
        corners = np.hstack([boxes[kept, :2], boxes[kept, :2] + boxes[kept, 2:]]).clip(0, [WIDTH, HEIGHT] * 2)
        return list(zip(category[kept], scores[kept], corners, strict=True))


def to_nv12(frame: np.ndarray) -> np.ndarray:
    planar = cv2.cvtColor(frame, cv2.COLOR_BGR2YUV_I420)
    return np.vstack([planar[:HEIGHT], planar[HEIGHT:].reshape(2, -1).T.reshape(-1, WIDTH)])


def paths(folder: Path, model: str, planar: np.ndarray) -> dict[str, Callable[[], object]]:
    os.environ["POLYGRAPHY_USE_TENSORRT_RTX"] = "1"
    from polygraphy.backend.trt import TrtRunner, engine_from_path

    frame = cv2.cvtColor(planar, cv2.COLOR_YUV2BGR_NV12)  # so that every path sees the same colours
    bundles = {kind: folder / f"{model}-{kind}/here" for kind in ("bare", "bgr", "nv12", "eight")}
    bare, bgr, nv12, eight = (trtbuild.load(path, allow_untrained=True) for path in bundles.values())
    cfg = shipped(model)["cfg"]
    network = convert(
        Path(cfg) if isinstance(cfg, str) else next((folder / "cache/downloads" / cfg["sha256"]).iterdir())
    )
    script = Script(network.heads, network.graph.inputs[0].shape[2])
    frames = itertools.cycle([frame.copy() for _ in range(RING)])
    pinned = bare.context().bind(script.images)
    runner = TrtRunner(engine_from_path(str(bundles["bare"] / "model.engine")))  # verified by `load` above
    runner.activate()

    def scripted(infer: Callable[[], dict]) -> Callable[[], list]:
        return lambda: (script.letterbox(next(frames)), script.decode(infer()))[1]

    def ring(engine: object, buffer: np.ndarray) -> Callable[[], dict]:
        bindings = itertools.cycle([engine.context().bind(buffer.copy()) for _ in range(RING)])
        return lambda: next(bindings).infer()

    return {
        "Polygraphy path": scripted(lambda: runner.infer({"images": script.images})),
        "tuned script": scripted(lambda: pinned.infer(copy=False)),
        "bare network": lambda: pinned.infer(copy=False),
        "BGR, bound ring": ring(bgr, frame),
        "BGR, any array": lambda: bgr.infer(next(frames)),
        "NV12, bound ring": ring(nv12, planar),
        "NV12, batch 8": ring(eight, np.stack([planar] * 8)),
    }


def require_equal_detections(calls: dict[str, Callable[[], object]]) -> None:
    expected = calls["tuned script"]()
    assert expected, "the picture shows nothing that the model knows"
    for name in calls.keys() - {"bare network"}:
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


def main(folder: Path, picture: str) -> None:
    common = {"precision": "fp16", "checks": False, "targets": [this_gpu(folder)]}
    camera = {"width": WIDTH, "height": HEIGHT, "resize": "letterbox"}
    bgr, nv12 = ({"camera": {**camera, "format": kind}, "detect": {}} for kind in ("bgr", "nv12"))
    kinds = {"bare": {}, "bgr": bgr, "nv12": nv12, "eight": {**nv12, "profiles": {"eight": {"batch": 8}}}}
    models = ("yolov3", "yolo-fastest")
    build_all(
        folder,
        [write_recipe(folder, f"{m}-{k}", source=shipped(m), **common, **kinds[k]) for m in models for k in kinds],
    )
    # Compiles each engine's kernels side by side, into the cache that `load` then finds.
    bench = [*BUILD_ENGINE, "bench", "--count", "1"]
    for process in [subprocess.Popen([*bench, path], stdout=subprocess.DEVNULL) for path in folder.glob("*/here")]:
        process.wait()
    frame = to_nv12(cv2.resize(cv2.imread(picture), (WIDTH, HEIGHT)))
    require_equal_detections(paths(folder, "yolo-fastest", frame))

    calls = paths(folder, "yolov3", frame)
    # With thousands of candidates the scripts' NMS would be all that is measured.
    assert not calls["BGR, bound ring"]()["limits_hit"].any(), "the network finds far more than a real scene holds"
    by_threads = {count: (cv2.setNumThreads(count), median_ms(calls["tuned script"]))[1] for count in (1, 2, 4, 8)}
    cv2.setNumThreads(min(by_threads, key=by_threads.get))
    rounds = [{name: median_ms(call) for name, call in calls.items()} for _ in range(ROUNDS)]
    times = {name: float(np.median([found[name] for found in rounds])) for name in calls}
    print(f"YOLOv3-608 FP16 on {cuda.current_gpu().name}, {len(calls['tuned script']())} detections a frame")
    for name, ms in times.items():
        print(f"  {name:18} {ms:6.3f} ms  {ms / times['BGR, bound ring']:5.2f} times ours")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1])
