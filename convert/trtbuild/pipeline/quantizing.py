"""Takes a recipe in INT8 or FP8 from its calibration samples to the graph that TensorRT gets."""

from ..stages.records import SCHEME, CalibrateInputs, Quantization
from .context import Context
from .setup import Setup


def calibrated(context: Context, setup: Setup) -> Quantization:
    recipe, network = context.recipe, setup.network.undecoded
    assert recipe.calibration and setup.calibration
    # FP8 keeps small values precise by itself, so nothing is gained by clipping the large ones.
    method = "max" if network.precision == "fp8" else recipe.calibration.method
    first = "mse" if method == "auto" else method
    done = context.run(CalibrateInputs(network, setup.calibration, first, recipe.keep_fp32, recipe.keep_fp16))
    return Quantization(done.files[SCHEME], done.result)
