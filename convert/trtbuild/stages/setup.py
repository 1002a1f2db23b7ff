"""A recipe fitted to its exported model: all that the stages after `head` start from."""

from dataclasses import dataclass

from ..recipe.profiles import Profiles
from .checks import Original
from .export.step import Export
from .network import Network, SampleSet


@dataclass(frozen=True)
class Setup:
    export: Export
    original: Original
    network: Network
    profiles: Profiles
    samples: SampleSet
    calibration: SampleSet | None
