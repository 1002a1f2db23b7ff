"""Contexts with state, on stand-ins whose engine adds its input to its state."""

import numpy as np

from support.bundles import reseal
from support.echo_bundles import echo_bundle


def test_each_context_keeps_its_own_state_in_every_way_to_run(stand_in):
    form = ("float32", [1, 4])
    outputs = [{"name": name, "mode": "output", "dtype": "float32", "shape": [1, 4]} for name in ("sum_next", "total")]
    bundle = echo_bundle({"sum": form, "x": form}, {"state": {"sum": "sum_next"}})
    reseal(bundle, lambda content: content["engine"].update(tensors=content["engine"]["tensors"][:2] + outputs))
    frames = np.arange(4 * 75, dtype=np.float32).reshape(-1, 4)
    frames.tofile("frames")
    stand_in("streams", bundle, "frames")
    assert np.array_equal(np.fromfile("answers.bin", np.float32).reshape(-1, 4), np.cumsum(frames, axis=0))
