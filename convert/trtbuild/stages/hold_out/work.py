"""The work of the stage `hold-out`."""

import functools
from dataclasses import replace
from pathlib import Path

from ...accuracy.fingerprints import Fingerprint, fingerprints_of
from ...accuracy.held_out import divide
from ...accuracy.held_out_records import Division
from ...board.base.media import PICTURES
from ...pictures import sample_groups
from ...pictures.names import in_natural_order
from ...pictures.rig import Rig
from ..network import SampleSet
from . import HoldOutInputs


def run(inputs: HoldOutInputs, folder: Path) -> Division:
    spec = inputs.labelled_data
    bits = (spec.model.get("image") or {}).get("bits")

    @functools.cache
    def read(path: Path) -> list[Fingerprint]:
        return list(fingerprints_of(path, bits))

    def fingerprints(units: list[list[Path]]) -> list[list[Fingerprint]]:
        return [[each for path in unit for each in read(path)] for unit in units]

    labelled = [read(item.picture)[0] for item in spec.data.items]
    calibration = _units(inputs.calibration_samples)
    checks = _units(inputs.check_samples)
    found = divide(labelled, fingerprints(calibration), fingerprints(checks), inputs.labels_choose)
    spec.require_unchanged()
    return replace(
        found,
        withdrawn_calibration=_file_numbers(inputs.calibration_samples, calibration, found.withdrawn_calibration),
        withdrawn_checks=_file_numbers(inputs.check_samples, checks, found.withdrawn_checks),
    )


def _units(samples: SampleSet | None) -> list[list[Path]]:
    """The files that only make sense together: a rig's pictures, with the arrays that are named after them."""
    if samples is None:
        return []
    paths = {file.path for file in samples.files}
    model = {"image": samples.image, "camera": samples.camera, "has_batch": samples.has_batch}
    rig = Rig(samples.inputs, samples.outputs, model, samples.usual_shapes)
    pictures = in_natural_order([path for path in paths if path.suffix.lower() in PICTURES]) if rig.count else []
    groups = sample_groups.group(pictures, rig.views)
    units = [[*group, *sorted(paths & {path.with_suffix(".npz") for path in group})] for group in groups]
    return units + [[path] for path in sorted(paths.difference(*units))]


def _file_numbers(samples: SampleSet | None, units: list[list[Path]], chosen: list[int]) -> list[int]:
    paths = {path for number in chosen for path in units[number]}
    return [number for number, file in enumerate(samples.files if samples else ()) if file.path in paths]
