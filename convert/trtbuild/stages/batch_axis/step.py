"""Has the first axis tried wherever a file of arrays would be cut along it."""

from ...board.base.media import PICTURES, is_recording
from ...board.base.picture_inputs import batched_inputs, is_picture
from ...recipe.profiles import Profiles
from ..context import Context
from ..network import Network, SampleSet
from . import BatchAxisInputs


def has_batch(context: Context, network: Network, sets: list[SampleSet], profiles: Profiles) -> bool:
    """Pictures are always samples of their own, and so are the rows for an engine that takes one at a time."""
    samples = next((each for each in sets if _has_arrays(each)), None)
    if samples is None:
        return True
    batched = batched_inputs(samples.inputs, samples.outputs)
    if all(is_picture(x["shape"]) for x in network.model.inputs if x["name"] in batched):
        return True
    rows = max(profile["shapes"][name]["max"][0] for profile in profiles for name in batched)
    return rows == 1 or context.run(BatchAxisInputs(network, samples, rows)).result


def _has_arrays(samples: SampleSet) -> bool:
    return any(file.path.suffix.lower() not in PICTURES and not is_recording(file.path) for file in samples.files)
