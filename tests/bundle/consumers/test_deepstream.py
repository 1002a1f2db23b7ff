import configparser
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import trtbuild
from support import reported
from support.bundles import compile_library
from support.needs import need
from support.reported import DETECTIONS, IMAGE, answer, detector, plugins, profile, tensor
from trtbuild import pictures
from trtbuild.board.tasks.boxes.masks import instance_mask
from trtbuild.bundle.consumers import Consumer, package

STAND_INS = Path(reported.__file__).with_name("consumer_stand_ins")


def packaged(folder):
    made = package(str(folder), Consumer.deepstream, Path("out"))
    config = configparser.ConfigParser()
    config.read(made.folder / "nvinfer.txt")
    return made, config


def taking(*inputs):
    shapes = {one["name"]: one["shape"][1:] for one in inputs}
    return {"engine": {"tensors": [*inputs, *DETECTIONS], "profiles": [profile(0, 1, 4, **shapes)]}}


def giving(*outputs):
    return {"engine": {"tensors": [tensor("images", "input", "float32", -1, 3, 48, 64), *outputs]}}


def test_a_detectors_config():
    made, config = packaged(detector())
    assert dict(config["property"]) == {
        "gie-unique-id": "1",
        "process-mode": "1",
        "model-engine-file": "bundle/model.engine",
        "batch-size": "4",
        "infer-dims": "3;48;64",
        "model-color-format": "0",
        "net-scale-factor": "0.00392156862745098",
        "offsets": "0;0;0",
        "scaling-filter": "1",
        "maintain-aspect-ratio": "0",
        "symmetric-padding": "0",
        "network-type": "0",
        "num-detected-classes": "2",
        "labelfile-path": "labels.txt",
        "cluster-mode": "4",
        "parse-bbox-func-name": "BuildEngineParseBoxes",
        "custom-lib-path": "libbundle.so",
    }
    assert dict(config["class-attrs-all"]) == {"pre-cluster-threshold": "0"}
    assert (made.folder / "labels.txt").read_text() == "cat\ndog\n" and made.setup.warnings == []


def test_nvinfers_formula_gives_the_input_that_was_checked():
    image = {"channels": "bgr", "mean": [0.4, 0.5, 0.6], "std": [0.25]}
    keys = packaged(detector(image))[1]["property"]
    ours, _ = pictures.to_input(Image.new("RGB", (64, 48), (200, 90, 10)), (1, 3, 48, 64), "float32", IMAGE | image)
    assert keys["model-color-format"] == "1"
    theirs = float(keys["net-scale-factor"]) * ([10, 90, 200] - np.array(keys["offsets"].split(";"), float))
    assert theirs == pytest.approx(ours[0, :, 0, 0], abs=1e-5)


def test_it_says_where_nvinfer_will_differ():
    profiles = [profile(0, 1, 1, images=(3, 48, 64)), profile(1, 1, 8, images=(3, 48, 64))]
    made, config = packaged(
        detector({"resize": "letterbox"}, engine={"profiles": profiles, "options": {"dla_core": 0}})
    )
    keys = ("batch-size", "maintain-aspect-ratio", "symmetric-padding", "enable-dla", "use-dla-core")
    assert [config["property"][key] for key in keys] == ["1", "1", "1", "1", "0"]
    black, first = made.setup.warnings
    assert "with black" in black and "only the first profile" in first


def test_a_model_that_detects_nothing_gives_tensors():
    made, config = packaged(detector(model={"detect": None}, **taking(tensor("x", "input", "float32", -1, 1, 28, 28))))
    keys = ("network-type", "output-tensor-meta", "model-color-format", "offsets")
    assert [config["property"][key] for key in keys] == ["100", "1", "2", "0"]
    assert sorted(path.name for path in made.folder.iterdir()) == ["bundle", "nvinfer.txt"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (taking(tensor("x", "input", "float32", -1, 32, 32, 3)), r"(?s)NHWC.*inputs: \{x: \{layout: nchw\}\}"),
        (taking(tensor("x", "input", "uint8", -1, 3, 32, 32)), "feeds float32"),
        (taking(tensor("ids", "input", "int32", -1, 16)), "one batch of pictures"),
        (taking(*(tensor(n, "input", "float32", -1, 3, 8, 8) for n in "ab")), "one batch of pictures"),
        ({"model": {"camera": {"format": "uyvy"}}}, "raw `camera` frames in uyvy"),
        (taking(tensor("x", "input", "float32", 6, 3, 8, 8)), "a rig of 6 views"),
        (taking(tensor("x", "input", "float32", -1, 6, 3, 8, 8)), r"one batch of pictures.*\[-1, 6, 3, 8, 8\]"),
        ({"model": {"labels": None}}, "number of classes"),
        ({"model": {"labels": ["cat", "", "dog"]}}, "label of class 1"),
        ({"model": {"labels": ["cat;lynx"]}}, "label of class 0"),
        ({"image": {"std": [0.229, 0.224, 0.225]}}, "one scale factor"),
        ({"image": {"resize": "crop"}}, "cannot crop"),
        ({"engine": {"version_compatible": True}}, "host code"),
    ],
)
def test_what_nvinfer_would_get_wrong_is_refused(changes, message):
    with pytest.raises(trtbuild.Error, match=message):
        packaged(detector(**changes))
    assert not Path("out").exists()


def compiled(made, keys, function):
    need("g++", "compilers")
    sdk = compile_library(Path("sdk/libnvinfer.so").absolute()).parent
    settings = [f"CPPFLAGS=-I{STAND_INS} -Wall -Wextra -Werror", f"LDFLAGS=-L{sdk} -Wl,-rpath,{sdk}"]
    subprocess.run(["make", "-sC", made.folder, *settings], check=True)
    subprocess.run(["g++", STAND_INS / "nvinfer.cpp", "-ldl", "-o", "nvinfer"], check=True)
    command = [
        "./nvinfer",
        made.folder / keys["custom-lib-path"],
        keys[function],
        keys["num-detected-classes"],
    ]

    def parse(outputs):
        words = [word for n, x in sorted(outputs.items()) for word in (n, x.dtype.kind, " ".join(map(str, x.ravel())))]
        return subprocess.run([*command, *words], capture_output=True, text=True)

    return parse


def test_the_library_registers_plugins_and_parses_boxes():
    """Compiled and run for real, against stand-ins for DeepStream and TensorRT."""
    need("g++", "compilers")
    old = '#include <stdio.h>\n__attribute__((constructor)) static void hello(void) { puts("self-registered"); }'
    made, config = packaged(detector(**plugins({"libold.so": old, 'lib "new".so': "void getCreators(void) {}"})))
    parse = compiled(made, config["property"], "parse-bbox-func-name")
    good = answer((1, 0.75, 8, 4, 40, 32), (0, 0.5, -5, 40, 70, 60), (0, 0.25, 70, 0, 80, 9))
    loaded = ["self-registered", 'registered out/net/bundle/plugins/lib "new".so']
    assert parse(good).stdout.splitlines() == [*loaded, "1 0.75 8 4 32 28 0", "0 0.5 0 40 64 8 0"]
    assert parse({**good, "num_detections": np.array([0])}).stdout.splitlines() == loaded
    for outputs, message in (
        ({**good, "num_detections": np.array([5])}, "has room for 4"),
        ({**good, "num_detections": np.array([-1])}, "reports -1"),
        ({**good, "classes": good["scores"]}, "no output 'classes'"),
        (answer((2, 0.5, 0, 0, 9, 9)), "found class 2"),
        (answer((0, 0.5, 0, np.nan, 9, 9)), "not a number"),
    ):
        refused = parse(outputs)
        assert refused.returncode == 1 and message in refused.stderr
    assert trtbuild.verify(made.folder / "bundle")


def test_instance_masks_are_those_of_the_runtime():
    shapes = {"masks": (4, 3), "mask_prototypes": (3, 12, 16)}
    extras = [tensor(name, "output", "float32", -1, *shape) for name, shape in shapes.items()]
    made, config = packaged(detector(**giving(*DETECTIONS, *extras)))
    keys = config["property"]
    assert (keys["network-type"], keys["output-instance-mask"], keys["cluster-mode"]) == ("3", "1", "4")
    parse = compiled(made, keys, "parse-bbox-instance-mask-func-name")
    random = np.random.default_rng(0)
    outputs = answer((1, 0.9, 70, 0, 80, 9), (1, 0.75, 8, 4, 40, 32), (0, 0.5, -6, 20, 70, 60))
    outputs |= {name: random.normal(size=(1, *shape)).astype(np.float32) for name, shape in shapes.items()}
    model = {"head": {"input": [64, 48]}, "image": IMAGE}
    for index, line in zip((1, 2), parse(outputs).stdout.splitlines(), strict=True):
        left, top, width, height = map(int, line.split()[:4])
        theirs = np.array(line.split()[4:], float).reshape(height, width) > float(keys["segmentation-threshold"])
        ours = instance_mask(outputs, model, 0, index, (32, 24))[top // 2 :, left // 2 :][:height, :width]
        assert 0.2 < ours.mean() < 0.8 and np.array_equal(theirs, ours)
    assert "do not fit" in parse({**outputs, "masks": outputs["masks"][:, :2]}).stderr


@pytest.mark.parametrize(("name", "shape"), [("keypoints", (4, 17, 3)), ("rotated_boxes", (4, 5))])
def test_what_an_object_cannot_hold_arrives_as_a_tensor_and_is_named(name, shape):
    made, config = packaged(detector(**giving(*DETECTIONS, tensor(name, "output", "float32", -1, *shape))))
    assert (config["property"]["network-type"], config["property"]["output-tensor-meta"]) == ("0", "1")
    (warning,) = made.setup.warnings
    assert f"'{name}' arrives as tensor metadata" in warning


LANES = {"task": "semantic", "outputs": ["lanes"]}


def test_class_masks_arrive_as_tensors_and_are_named():
    model = {"detect": None, "segment": {"dtype": "int32"}, "head": LANES}
    made, config = packaged(detector(model=model, **giving(tensor("lanes", "output", "int32", -1, 48, 64))))
    assert config["property"]["output-tensor-meta"] == "1"
    assert "class masks" in made.setup.notes[0] and "'lanes'" in made.setup.notes[0]


def with_output(dtype, version, segment=None):
    outputs = giving(tensor("lanes", "output", dtype, -1, 48, 64))
    return detector(version=version, model={"detect": None, "segment": segment, "head": segment and LANES}, **outputs)


@pytest.mark.parametrize(
    ("dtype", "version"), [("bool", "8.6.2.3"), ("uint8", "8.6.2.3"), ("int64", "8.6.2.3"), ("uint8", "10.3.0.30")]
)
def test_an_output_type_that_the_targets_deepstream_lacks_is_refused(dtype, version):
    with pytest.raises(trtbuild.Error, match=rf"(?s){version} has no type for the {dtype}.*lanes: \{{dtype: int32"):
        packaged(with_output(dtype, version))


def test_class_masks_are_retyped_by_their_own_key():
    with pytest.raises(trtbuild.Error, match=r"`segment\.dtype: int32`"):
        packaged(with_output("uint8", "8.6.2.3", {"dtype": "uint8"}))


@pytest.mark.parametrize("dtype", ["int64", "uint8", "bool"])
def test_a_later_deepstream_takes_more_output_types(dtype):
    made, _ = packaged(with_output(dtype, "10.16.2.10"))
    assert [text for text in made.setup.warnings if f"9.1 takes the {dtype} output 'lanes'" in text]
