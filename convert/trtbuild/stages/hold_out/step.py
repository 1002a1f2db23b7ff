"""Says when labelled samples have to be held out, and keeps them from the search."""

from dataclasses import replace

from ...accuracy.held_out_records import Division
from ...accuracy.records import EvalSpec
from ...board.base.errors import UsageError
from ..context import Context
from ..graph.step import is_calibrated
from ..network import SampleSet
from ..setup import Setup
from . import HoldOutInputs


def division_of(context: Context, setup: Setup, spec: EvalSpec) -> Division | None:
    """Of the recipe's own data. None where the model is neither fitted to samples nor chosen from several."""
    accuracy = context.recipe.accuracy
    assert accuracy
    is_tuned = context.tuned.is_chosen
    if not (is_tuned or is_calibrated(setup.network)):
        return None
    has_limit = any(limit is not None for limit in (accuracy.max_drop, accuracy.at_least, accuracy.at_most))
    calibration = None if setup.network.model.quantized else setup.calibration
    checks = None if "parity" in context.recipe.checks.skip else setup.samples
    # Even with no limit, `--tune` rejects a variant that has lost a part of the data.
    found = context.run(HoldOutInputs(spec, calibration, checks, has_limit or is_tuned)).result
    if not found.held_out or (calibration and len(found.withdrawn_calibration) == len(calibration.files)):
        raise UsageError(
            f"every labelled sample in {spec.data.place} also calibrates, so none is left to give an honest figure",
            [("cause", "they are all copies of one, or `calibration` holds them in files that cannot be divided")],
            "calibrate on other samples than the labelled ones, or give each sample a file of its own",
        )
    return found


def without_held_out(setup: Setup, division: Division | None) -> Setup:
    """For calibration and the search."""
    if division is None:
        return setup
    calibration = setup.calibration and _without(setup.calibration, division.withdrawn_calibration)
    return replace(setup, samples=_without(setup.samples, division.withdrawn_checks), calibration=calibration)


def _without(samples: SampleSet, withdrawn: list[int]) -> SampleSet:
    gone = set(withdrawn)
    return replace(samples, files=[file for number, file in enumerate(samples.files) if number not in gone])


def warn_of_calibration(context: Context, setup: Setup, spec: EvalSpec) -> None:
    """For other data than the recipe's, all of which is scored as it was asked to be."""
    if not is_calibrated(setup.network):
        return
    found = context.run(HoldOutInputs(spec, setup.calibration, None, labels_choose=False), "overlap")
    if count := found.result.in_calibration:
        total = len(spec.data.items)
        context.journal.warn(
            f"{count:,} of these {total:,} samples are also in `calibration`, which flatters the score"
        )
