"""What the first release wrote. Never change these files: they stand for those that users have kept.

`kit` (without its program) is of a YOLOv8 head with seeded weights behind a camera. `bundle` was built from it, checked
later and signed; its plan is a stand-in, and ONNX Runtime stood in for the GPU. `heads.json` has, for every head with
and without decoding in the engine, the manifest's `model` and what that release found in the outputs in `heads.npz`.
"""

import json
from pathlib import Path

import numpy as np

FIRST_RELEASE = Path(__file__).resolve().parents[1] / "fixtures/first-release"
BUNDLE = FIRST_RELEASE / "bundle"
KIT = FIRST_RELEASE / "kit"
KEY = FIRST_RELEASE / "signer.pub"
HEADS = json.loads((FIRST_RELEASE / "heads.json").read_text())


def outputs_of(head):
    with np.load(FIRST_RELEASE / "heads.npz") as arrays:
        return {name.partition("/")[2]: arrays[name] for name in arrays if name.startswith(f"{head}/")}
