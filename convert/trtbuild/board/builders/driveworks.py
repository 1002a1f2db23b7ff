"""Builds with DriveWorks' `tensorRT_optimization`, the only writer of the files that `dwDNN` loads."""

import json
import os
import shutil
import tempfile
from typing import Optional

from ..base.child import Progress
from ..base.errors import UnavailableError, UsageError
from ..base.json_types import Json
from ..formats import plan
from . import dla, program
from .request import ALWAYS, DLA, Builder, Made, Request

MODEL = "model.bin"

_PROGRAM = ("tensorRT_optimization", "/usr/local/driveworks/tools/dnn/tensorRT_optimization")
_FEATURES = {"building from ONNX": ALWAYS, "workspace_mib": ALWAYS, "dla_core": DLA, "gpu_fallback": DLA}


def build(request: Request, engine: str, progress: Progress) -> Made:
    """The bundle gets the program's file untouched, and as `model.engine` the plan in it, which the checks run."""
    options = request.options
    container = os.path.join(request.out, MODEL)
    conditioning = preprocessing(request.graph, request.image)
    if "dla_core" in options and (options["dla_core"] or "gpu_fallback" not in options):
        raise UsageError(
            "DriveWorks can neither choose a DLA core nor forbid layers on the GPU",
            fix="set `dla_core: 0` and `gpu_fallback: true`",
        )
    command = [program.require(_PROGRAM), "--modelType=onnx", "--onnxFile=" + request.onnx, "--out=" + container]
    command += ["--half2=1"] if "fp16" in request.graph["types"] else []
    command += ["--useDLA"] if "dla_core" in options else []
    command += [f"--workspaceSize={options['workspace_mib']}"] if "workspace_mib" in options else []
    with tempfile.TemporaryDirectory(prefix="build-engine-") as folder:
        log = program.run(command, folder, progress, "check that this TensorRT has the model's operators")
    program.require_output(command, container)
    found = plan.inspect(container)
    if found.header is None:
        raise UnavailableError(
            "what tensorRT_optimization wrote holds no plan that can be verified",
            [("file", found.description)],
            "use `builder: trtexec`, and load the engine with TensorRT itself",
        )
    if found.wrapper:
        plan.extract(found, engine)
    else:
        shutil.copyfile(container, engine)
    if conditioning:
        with open(container + ".json", "w") as file:
            json.dump(conditioning, file, indent=2)
    return Made(request.tensors(), log, dla=dla.compare(request, []))


BUILDER = Builder("DriveWorks", build, _FEATURES, _PROGRAM, reads_image=True)


def preprocessing(graph: Json, image: Json) -> Optional[Json]:
    """What `dwDNN` reads beside the model; None unless that takes one picture.

    The recipe has (pixel * scale - mean) / std, and DriveWorks (pixel - meanValue) * pixelScaleCoefficient.
    """
    first = graph["inputs"][0]
    shape = first["shape"] or []
    if len(graph["inputs"]) > 1 or len(shape) != 4 or 3 not in (shape[1], shape[3]) or first["dtype"] == "uint8":
        return None
    lacking = {
        "image.std": len(set(image["std"])) > 1 and "differs by channel",
        "image.channels": image["channels"] != "rgb" and "is not rgb",
        "image.resize": image["resize"] in ("crop", "line") and f"is {image['resize']}",
    }
    if any(lacking.values()):
        raise UsageError(
            "DriveWorks' preprocessing file cannot express the recipe's `image`",
            [(key, str(why)) for key, why in lacking.items() if why],
            "move that step into the model",
        )
    return {
        "dataConditionerParams": {
            "meanValue": [mean / image["scale"] for mean in (image["mean"] * 3)[:3]],
            "splitPlanes": shape[1] == 3,
            "pixelScaleCoefficient": image["scale"] / image["std"][0],
            "ignoreAspectRatio": image["resize"] == "stretch",
            "doPerPlaneMeanNormalization": False,
        },
        "tonemapType": "none",
    }
