"""What voxelising and decoding take beside the network, for PointPillars at KITTI's size with 120,000 points.

Needs a GPU, TensorRT-RTX and nvcc. The network and the decoding run on TensorRT-RTX in FP16, with seeded weights. The
plugin cannot run there, so its kernels are called directly. Exits with 1 if the two take over 25% of its time.
Usage: lidar_speed.py FOLDER build [SETTINGS]..., then on a quiet GPU: lidar_speed.py FOLDER time.
Each SETTINGS is JSON for a further `detect3d` to compare. A FOLDER/voxelize.so that is there already is kept.
"""

import ctypes
import functools
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnx_graphsurgeon as gs
from lidar_scenes import Sensor, make_scene
from workbench import build_all, this_gpu, write_recipe

import trtbuild
from trtbuild.board.base import cuda
from trtbuild.board.clouds.pillars import Voxelizer, voxelize
from trtbuild.board.clouds.sample import sample_of
from trtbuild.board.runtime.measure import compute_ms, profile_layers
from trtbuild.board.runtime.memory import Buffer
from trtbuild.board.runtime.stream import Event, Stream
from trtbuild.board.targets import Target
from trtbuild.board.tasks.boxes3d.geometry import ious
from trtbuild.board.tasks.boxes3d.outputs import boxes_3d, limits_hit
from trtbuild.board.toolchain.toolchain import cuda_root, find_toolchain
from trtbuild.graph.ops import Ops, new_graph
from trtbuild.plugin_ops import library_sources

GOAL = 0.25
PILLARS = 40_000
LIDAR = {"range": [0, -39.68, -3, 69.12, 39.68, 1], "cell": [0.16, 0.16], "points": 32, "pillars": PILLARS}
SENSOR = Sensor(beams=64, steps=1875, degrees=170, reach=60)  # all look ahead, so nearly every point is in range
KERNELS = ("clear_cells", "bin_points", "reserve_members", "number_pillars", "rank_points", "write_features")
SCORE_GAIN = 1.7  # of the scores' weights, so that as many anchors pass as in a busy scene
ROUNDS = 7
CALLS = 50


def write_model(path: Path) -> None:
    """The layers of NVIDIA's export, with batch norm folded."""
    random = np.random.default_rng(0)
    graph = new_graph("pointpillar")
    ops = Ops(graph)
    shapes = {"voxels": (PILLARS, 32, 10), "voxel_idxs": (PILLARS, 4), "voxel_num": (1,)}
    graph.inputs = [gs.Variable(name, np.int32 if "_" in name else np.float32, shape) for name, shape in shapes.items()]

    def weights(*shape: int, fan_in: int) -> np.ndarray:
        return random.normal(0, (2 / fan_in) ** 0.5, shape)

    flat = ops("Reshape", graph.inputs[0], ops.integers(PILLARS * 32, 10))
    encoder = weights(10, 64, fan_in=10) * np.array([0.02, 0.02, *[1] * 8])[:, None]
    features = ops("Relu", ops("Add", ops("MatMul", flat, encoder), random.normal(0, 0.1, (1, 64))))
    encoded = ops.reduce("ReduceMax", ops("Reshape", features, ops.integers(PILLARS, 32, 64)), [1])
    x = ops("PPScatterPlugin", encoded, *graph.inputs[1:], dense_shape=[496, 432])
    channels = 64
    levels = []
    for width, layers, scale in ((64, 4, 1), (128, 6, 2), (256, 6, 4)):
        for layer in range(layers):
            kernel = weights(width, channels, 3, 3, fan_in=9 * channels)
            x = ops("Relu", ops("Conv", x, kernel, np.zeros(width), strides=[1 if layer else 2] * 2, pads=[1] * 4))
            channels = width
        kernel = weights(width, 128, scale, scale, fan_in=width)
        levels.append(ops("Relu", ops("ConvTranspose", x, kernel, np.zeros(128), strides=[scale] * 2)))
    joined = ops("Concat", *levels, axis=1)
    for name, width, gain, bias in (("cls", 18, SCORE_GAIN, -4.6), ("box", 42, 0.1, 0), ("dir_cls", 12, 1, 0)):
        y = ops("Conv", joined, weights(width, 384, 1, 1, fan_in=384) * gain, np.full(width, bias))
        ops.output(ops("Transpose", y, perm=[0, 2, 3, 1]), f"{name}_preds", np.float32, [1, 248, 216, width])
    onnx.save(gs.export_onnx(graph), path)


def compile_kernels(library: Path, gpu: str) -> None:
    """With the flags of the plugin library's Release build."""
    nvcc = find_toolchain(Target("here")).nvcc
    root = library_sources()
    flags = ["-O3", "--fmad=false", f"-arch=sm_{gpu.replace('.', '')}", "-shared", "-Xcompiler=-fPIC", f"-I{root}"]
    command = [nvcc.path, *flags, f"-L{cuda_root(nvcc)}/lib", root / "kernels/voxelize.cu", "-o", library]
    subprocess.run(command, check=True)


def build(folder: Path, others: list[str]) -> None:
    write_model(folder / "model.onnx")
    if not (folder / "voxelize.so").exists():
        compile_kernels(folder / "voxelize.so", cuda.current_gpu().compute_capability)
    source = {"kind": "onnx", "model": "model.onnx"}
    keys = {"source": source, "lidar": LIDAR, "head": "pointpillars", "precision": "fp16", "checks": False}
    variants = {"bare": False, "decoded": True} | {f"other-{n}": json.loads(text) for n, text in enumerate(others)}
    targets = [this_gpu(folder)]
    build_all(folder, [write_recipe(folder, name, **keys, detect3d=x, targets=targets) for name, x in variants.items()])


class _Job(ctypes.Structure):
    """`BeVoxelize` of kernels.h."""

    _fields_ = (
        *((name, ctypes.c_void_p) for name in ("points", "count")),
        *((name, ctypes.c_int32) for name in ("batch", "capacity", "columns")),
        *((name, ctypes.c_float * 3) for name in ("low", "high", "cell")),
        ("grid", ctypes.c_int32 * 2),
        *((name, ctypes.c_int32) for name in ("pillars", "pillar_points", "centre_offsets")),
    )


class _Pillars(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_void_p) for name in ("features", "map", "counts"))


class Kernels:
    """The plugin's kernels as CUDA graphs: of the first kernel, of the first two, and so on up to all."""

    def __init__(self, library: Path, sample: dict, lidar: dict) -> None:
        settings = Voxelizer.of(lidar)
        self._expected = voxelize(*sample.values(), settings)
        self._stream = Stream()
        self._inputs = [Buffer(array.nbytes) for array in sample.values()]
        self._outputs = [Buffer(array.nbytes) for array in self._expected]
        for buffer, array in zip(self._inputs, sample.values(), strict=True):
            buffer.view(array.shape, array.dtype)[...] = array
            self._stream.copy(buffer.device, buffer.host, array.nbytes)
        low = tuple(settings.range[:3])
        high = tuple(settings.range[3:])
        sizes = (1, lidar["max_points"], settings.columns)
        grid = (low, high, (*settings.cell, high[2] - low[2]), tuple(settings.grid))
        limits = (settings.pillars, settings.points, settings.centre_offsets)
        job = ctypes.byref(_Job(*(buffer.device for buffer in self._inputs), *sizes, *grid, *limits))
        out = _Pillars(*(buffer.device for buffer in self._outputs))
        kernels = ctypes.CDLL(str(library))
        kernels.be_voxelize_workspace.restype = ctypes.c_size_t
        self._workspace = Buffer(kernels.be_voxelize_workspace(job))

        def enqueue() -> None:
            if status := kernels.be_voxelize(job, out, ctypes.c_void_p(self._workspace.device), self._stream.handle):
                sys.exit(f"the kernels cannot be launched: CUDA error {status}")

        enqueue()
        self._stream.synchronize()
        recording = ctypes.c_void_p()
        cuda.call("cuStreamBeginCapture_v2", self._stream.handle, 1)
        enqueue()
        cuda.call("cuStreamEndCapture", self._stream.handle, ctypes.byref(recording))
        nodes = (ctypes.c_void_p * len(KERNELS))()
        cuda.call("cuGraphGetNodes", recording, nodes, ctypes.byref(ctypes.c_size_t(len(nodes))))
        self._graphs: list[ctypes.c_void_p] = []
        for node in reversed(nodes):
            self._graphs.insert(0, ctypes.c_void_p())
            cuda.call("cuGraphInstantiateWithFlags", ctypes.byref(self._graphs[0]), recording, ctypes.c_uint64(0))
            cuda.call("cuGraphDestroyNode", ctypes.c_void_p(node))

    def ms(self, kernels: int = len(KERNELS)) -> float:
        start = Event()
        end = Event()
        for call in range(CALLS + 1):
            cuda.call("cuGraphLaunch", self._graphs[kernels - 1], self._stream.handle)
            if not call:
                start.record(self._stream.number)
        end.record(self._stream.number).synchronize()
        return end.milliseconds_since(start) / CALLS

    def equals_reference(self) -> bool:
        self.ms()
        for buffer in self._outputs:
            self._stream.copy(buffer.host, buffer.device, buffer.size)
        self._stream.synchronize()
        pairs = zip(self._outputs, self._expected, strict=True)
        return all(buffer.view(x.shape, x.dtype).tobytes() == x.tobytes() for buffer, x in pairs)


def found_again(expected: dict, actual: dict) -> bool:
    """Two engines round differently, so a few weak boxes may differ."""
    wanted, found = ([box.numbers for box in boxes_3d(results)] for results in (expected, actual))
    same = int((ious(wanted, found)[1].max(axis=1, initial=0) > 0.9).sum())
    print(f"NumPy decodes {len(wanted)} boxes, the engine {len(found)}, and {same} are the same")
    print(f"limits reached: {', '.join(limits_hit(actual)) or 'none'}")
    return same >= 0.8 * len(wanted) > 0


def measure(folder: Path) -> bool:
    names = ["bare", "decoded", *sorted(path.stem for path in folder.glob("other-*.yaml"))]
    engines = {name: trtbuild.load(folder / name / "here") for name in names}
    lidar = engines["bare"].manifest["model"]["lidar"]
    sample = sample_of(make_scene(0, SENSOR).cloud, lidar)
    pillars = engines["bare"]._signature.arrays(sample)
    bindings = {name: engine.context().bind(pillars) for name, engine in engines.items()}
    answers = {name: binding.infer() for name, binding in bindings.items()}
    print("{:,} points, {:,} in range, {:,} pillars".format(*answers["bare"]["cloud_counts"][0]))
    is_right = found_again(engines["bare"].results(answers["bare"]), answers["decoded"])
    kernels = Kernels(folder / "voxelize.so", sample, lidar)
    print(f"the kernels give the reference's bytes: {(is_exact := kernels.equals_reference())}")

    calls = {"voxelising": kernels.ms} | {name: functools.partial(compute_ms, x) for name, x in bindings.items()}
    rounds = [{name: call() for name, call in calls.items()} for _ in range(ROUNDS)]
    ms = {name: float(np.median([each[name] for each in rounds])) for name in calls}
    for name in calls:
        print(f"{ms[name]:7.4f} ms ({min(x[name] for x in rounds):.4f} to {max(x[name] for x in rounds):.4f})  {name}")
    shares = {name: (ms["voxelising"] + ms[name] - ms["bare"]) / ms["bare"] for name in names[1:]}
    for name, share in shares.items():
        print(f"{share:.1%} of the network (goal {GOAL:.0%}) with {engines[name].manifest['model']['detect3d']}")

    print("voxelising, by what each kernel adds:")
    totals = [float(np.median([kernels.ms(count + 1) for _ in range(3)])) for count in range(len(KERNELS))]
    for name, added in zip(KERNELS, np.diff(totals, prepend=0), strict=True):
        print(f"{1000 * added:7.1f} us  {name}")
    print("the engine with decoding, layer by layer, each with the profiler's own delay:")
    for layer in profile_layers(engines["decoded"]._library.api, bindings["decoded"], 10)["layers"]:
        print(f"{1000 * layer['ms']:7.1f} us  {layer['name'][:70]}")
    return is_right and is_exact and shares["decoded"] <= GOAL


if __name__ == "__main__":
    place = Path(sys.argv[1]).absolute()
    place.mkdir(parents=True, exist_ok=True)
    if sys.argv[2] == "build":
        sys.exit(build(place, sys.argv[3:]))
    print(f"PointPillars in FP16 on {cuda.current_gpu().name}")
    sys.exit(not measure(place))
