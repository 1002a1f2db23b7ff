"""The work of the stage `drift`."""

from pathlib import Path

import numpy as np

from ...board.differences.tolerance import tolerance_for
from ...board.parity.drift import DriftCheck
from ...checks.samples import Feed
from ...checks.sequences import Sequence, is_same_state, sequences
from ...graph import files
from ...graph.constants import Array
from ...graph.session import Session
from ...graph.stream import CpuStream
from ...passes.state.carriers import carriers
from ...store.journal import progress
from ..assembly import load_model
from ..reference import open_reference
from . import DriftInputs, DriftResult

_GROWING = 1.25  # times the error of half as many steps; a random walk gives 1.41, and a steady drift 2
_FIX = "use `precision: fp32`, or `reset` the stream more often and set `checks.horizon` to that many steps"
_FP32_FIX = "check `passes` and `outputs`; if the model is chaotic, set `checks.horizon` to the steps between resets"


def run(inputs: DriftInputs, folder: Path) -> DriftResult:
    network = inputs.network
    samples = inputs.samples
    is_rounded = network.precision != "fp32"
    final = Session(files.load(inputs.final_model.path), keeps=False, fast=not (is_rounded or network.model.quantized))
    reference = CpuStream(open_reference(network, fast=True).run, samples.inputs, samples.state)
    converted = CpuStream(final.run, samples.inputs, samples.state)
    # FP32 on the CPU sums in more than one order, and over time that is as much as a GPU's own differences.
    tolerance = tolerance_for(network.precision if is_rounded else "tf32", **inputs.limits)
    drift = DriftCheck(tolerance, {**network.description, "labels": inputs.labels})
    names = [y["name"] for y in inputs.final_model.outputs if y["name"] not in samples.state.values()]
    for sequence in sequences(samples.open(), samples.usual_shapes):
        if not drift.problem:
            _compare(sequence, inputs.horizon, reference, converted, names, drift)
    check = drift.check("drift", _FIX if is_rounded else _FP32_FIX, is_seeded=not samples.files, is_rounded=is_rounded)
    remedies = carriers(load_model(network), samples.state) if is_rounded else []
    return DriftResult(check, drift.longest, [(step, excess) for step, excess in drift.points()], remedies)


def _compare(
    sequence: Sequence, horizon: int, reference: CpuStream, converted: CpuStream, names: list[str], drift: DriftCheck
) -> None:
    earlier: Feed | None = None
    earlier_errors: dict[str, float] = {}

    def has_settled() -> bool:
        """The reference's state repeats itself, and the other's is no further from it than it was."""
        nonlocal earlier, earlier_errors
        errors = {name: _distance(x, converted.state[name]) for name, x in reference.state.items()}
        is_settled = is_same_state(earlier, reference.state)
        is_settled = is_settled and all(error <= _GROWING * earlier_errors[name] for name, error in errors.items())
        earlier = reference.state
        earlier_errors = errors
        return is_settled

    reference.reset()
    converted.reset()
    for step, frame in enumerate(sequence.repeated(horizon, has_settled), 1):
        progress(f"drift at step {step:,}")
        expected = reference.infer(frame.feed)
        actual = converted.infer(frame.feed)
        # Judging costs more than a small model's step, so of the repetitions it gets 16 steps in 64, and the last.
        if earlier is None or -step % 64 < 16 or horizon - step < 16:
            drift.add(step, {name: expected[name] for name in names}, actual)
        if drift.problem:
            return


def _distance(expected: Array, actual: Array) -> float:
    return float(np.linalg.norm(expected.astype(np.float64).ravel() - actual.astype(np.float64).ravel()))
