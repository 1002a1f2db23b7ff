"""Runs in the frameworks' interpreter: saves small models in every form, each with an .npz of inputs and answers."""

import os
import runpy
import shutil
from pathlib import Path

import numpy as np

NETWORK = """
import torch


class Network(torch.nn.Module):
    def __init__(self, classes=4):
        super().__init__()
        layers = [torch.nn.Conv2d(3, 6, 3), torch.nn.BatchNorm2d(6), torch.nn.Dropout(), torch.nn.ReLU()]
        self.features = torch.nn.Sequential(*layers)
        self.head = torch.nn.Linear(6, classes)

    def forward(self, image, speed):
        features = self.features(image)
        pooled = features.mean([2, 3])
        return self.head(pooled) * speed, (features, pooled)


class Keyed(Network):
    def forward(self, image, speed):
        logits, (_, pooled) = super().forward(image, speed)
        return {"logits": logits, "pooled": pooled}


class Nested(Network):
    def forward(self, image, speed):
        logits, (features, pooled) = super().forward(image, speed)
        return {"logits": logits, "unused": None, "extra": {"levels": [features, pooled]}}
"""


def pytorch(request, _progress):
    import torch
    import torchvision
    from safetensors.torch import save_file

    os.chdir(request["folder"])
    torch.manual_seed(7)
    torch.set_grad_enabled(False)
    Path("network.py").write_text(NETWORK)
    model = runpy.run_path("network.py", run_name="network")["Network"](classes=5)
    model(torch.rand(4, 3, 8, 8), torch.rand(4, 1))  # moves the batch norm's statistics
    state = model.eval().state_dict()
    image, speed = torch.rand(3, 3, 8, 8), torch.rand(3, 1)
    logits, (features, pooled) = model(image, speed)
    np.savez("tuple", image=image, speed=speed, output_0=logits, output_1_0=features, output_1_1=pooled)
    np.savez("nested", image=image, speed=speed, logits=logits, extra_levels_0=features, extra_levels_1=pooled)
    torch.save(state, "state.pt")
    save_file(state, "state.safetensors")
    torch.save({"epoch": 3, "state_dict": {f"module.{key}": x for key, x in state.items()}}, "checkpoint.pt")
    torch.save({"model": state, "ema": state}, "two.pt")
    torch.save({key: x for key, x in state.items() if key != "head.bias"}, "partial.pt")
    torch.save({**state, "note": _MakesFolder()}, "pickled.pt")
    torch.jit.save(torch.jit.trace(model, (image, speed)), "traced.pt")
    torch.jit.save(torch.jit.script(model), "scripted.pt")
    keyed = runpy.run_path("network.py", run_name="network")["Keyed"](classes=5).eval()
    keyed.load_state_dict(state)
    torch.jit.save(torch.jit.trace(keyed, (image, speed), strict=False), "keyed.pt")
    np.savez("keyed", image=image, speed=speed, logits=logits, pooled=pooled)
    batch = {0: torch.export.Dim("N", max=64)}
    torch.export.save(torch.export.export(model, (image,), {"speed": speed}, dynamic_shapes=[batch, batch]), "p.pt2")

    squeeze = torchvision.models.squeezenet1_1().eval()
    torch.save(squeeze.state_dict(), "squeezenet.pth")
    images = torch.rand(3, 3, 224, 224)
    np.savez("squeezenet", images=images, output=squeeze(images))
    url = torchvision.models.SqueezeNet1_1_Weights.DEFAULT.url
    os.makedirs("torch-home/hub/checkpoints")
    shutil.copy("squeezenet.pth", f"torch-home/hub/checkpoints/{os.path.basename(url)}")
    return {}


class _MakesFolder:
    def __reduce__(self):
        return os.makedirs, ("was-run",)


def transformers(request, _progress):
    import torch
    from transformers import BertConfig, BertForSequenceClassification

    os.chdir(request["folder"])
    torch.set_grad_enabled(False)
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 16, "max_position_embeddings": 12}
    config = BertConfig(vocab_size=50, num_hidden_layers=1, initializer_range=0.5, id2label={0: "a", 1: "b"}, **sizes)
    model = BertForSequenceClassification(config).eval()
    model.save_pretrained("bert")
    model.save_pretrained("headless", state_dict={k: x for k, x in model.state_dict().items() if "classifier" not in k})
    feed = {
        "input_ids": torch.randint(50, (3, 12)),
        "attention_mask": (torch.arange(12) < torch.tensor([[12], [4], [7]])).long(),
        "token_type_ids": torch.randint(2, (3, 12)),
    }
    np.savez("bert", **feed, logits=model(**feed).logits)
    return {}


def ultralytics(request, _progress):
    """Checkpoints as training leaves them, and what Ultralytics' own predictor finds with them."""
    os.chdir(request["folder"])
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=os.getcwd(), YOLO_VERBOSE="false")
    import torch
    import yaml
    from ultralytics import YOLO

    from trtbuild.sources.jobs.ultralytics.seeded import enliven

    torch.manual_seed(3)
    plain = yaml.safe_load((Path(__file__).parents[2] / "recipes/models/small-detector.yaml").read_text())
    segment = {**plain, "head": [*plain["head"][:-1], [[7, 4], 1, "Segment", ["nc", 8, 16]]]}
    images = torch.nn.functional.interpolate(torch.rand(2, 3, 12, 12), (128, 128))
    for name, description in {"plain": plain, "end2end": {**plain, "end2end": True}, "segment": segment}.items():
        Path(f"{name}.yaml").write_text(yaml.safe_dump(description))
        model = YOLO(f"{name}.yaml").model.eval()
        head = model.model[-1]
        head.end2end = name == "end2end"
        enliven(model, 128, 128)
        for branch in head.one2one_cv3 if head.end2end else head.cv3:  # so that some boxes have two classes
            branch[-1].bias.data += 0.3
        model.names, model.args = {0: "car", 1: "bus", 2: "van"}, {"imgsz": 128, "task": model.task}
        torch.save({"model": None, "ema": model.half(), "train_args": model.args}, f"{name}.pt")
        torch.save(model.float().state_dict(), f"{name}-state.pt")
        if name != "segment":
            settings = {"conf": 0.25, "iou": 0.45, "max_det": 200, **({"nms": False} if head.end2end else {})}
            results = YOLO(f"{name}.pt").predict(images, imgsz=128, device="cpu", **settings)
            np.savez(name, *(result.boxes.data for result in results), images=images)
    return {}


def tensorflow(request, _progress):
    import keras
    import tensorflow as tf
    import tf_keras
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    os.chdir(request["folder"])
    random = np.random.default_rng(0)
    feed = {"img": random.random((3, 8, 8, 3), np.float32), "aux": random.random((3, 2), np.float32)}
    weights = None
    for name, library in (("keras2", tf_keras), ("keras3", keras)):
        layers = library.layers
        img, aux = library.Input((8, 8, 3), name="img"), library.Input((2,), name="aux")
        mapped = layers.BatchNormalization()(layers.Conv2D(4, 3, activation="relu")(img))
        pooled = layers.GlobalAveragePooling2D(name="pooled")(layers.Dropout(0.5)(mapped))
        logits = layers.Dense(5, name="logits")(layers.Concatenate()([pooled, aux]))
        model = library.Model([img, aux], [pooled, logits])
        weights = weights or [random.random(x.shape) for x in model.get_weights()]
        model.set_weights(weights)
        model.save(f"{name}.keras")
        model.save(f"{name}.h5")
        model.save(name) if name == "keras2" else model.export(name, verbose=False)
    answers = model(list(feed.values()))
    np.savez("named", **feed, pooled=answers[0], logits=answers[1])
    np.savez("numbered", **feed, output_0=answers[0], output_1=answers[1])
    np.savez("frozen", **feed, Identity=answers[0], Identity_1=answers[1])
    model.save_weights("only.weights.h5")
    specs = [tf.TensorSpec([None, *x.shape[1:]], name=key) for key, x in feed.items()]
    function = tf.function(lambda img, aux: model([img, aux])).get_concrete_function(*specs)
    Path("frozen.pb").write_bytes(convert_variables_to_constants_v2(function).graph.as_graph_def().SerializeToString())
    Path("lite.tflite").write_bytes(tf.lite.TFLiteConverter.from_saved_model("keras2").convert())
    converter = tf.lite.TFLiteConverter.from_saved_model("keras2")
    converter.optimizations, converter.representative_dataset = [tf.lite.Optimize.DEFAULT], lambda: [feed]
    Path("integer.tflite").write_bytes(converter.convert())
    with tf.Graph().as_default() as grey:
        tf.nn.conv2d(tf.compat.v1.placeholder(tf.float32, name="x") - 0.5, tf.ones((3, 3, 1, 2)), 1, "SAME")
    Path("grey.pb").write_bytes(grey.as_graph_def().SerializeToString())

    module = tf.Module()
    module.gain = tf.Variable(2.0)
    open_ended = tf.TensorSpec(None, name="x")
    signatures = {
        "scale": tf.function(lambda x: {"x": x * module.gain}).get_concrete_function(open_ended),
        "shift": tf.function(lambda x: {"y": x + module.gain}).get_concrete_function(open_ended),
    }
    tf.saved_model.save(module, "signatures", signatures)
    module.gain.assign(3.0)
    tf.saved_model.save(module, "retrained", signatures)
    gelu = keras.Sequential([keras.Input((4,), name="x"), keras.layers.Dense(3, activation="gelu")])
    gelu.save("gelu.keras")
    return {}
