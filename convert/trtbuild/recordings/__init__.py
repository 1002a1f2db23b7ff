"""Recorded drives, whether videos or ROS bags: all their frames in order, or a few that differ from each other."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..board.base.media import VIDEOS, is_bag
from ..pictures import sample_groups
from .bags import BagRecording
from .bags.files import bags_among
from .consecutive import in_runs
from .recording import Frame, Recording, Sensors, Warn
from .variety import most_varied
from .videos import VideoRecording

__all__ = ["FRAMES_CHOSEN", "Frame", "Sensors", "open_recording", "read_frames", "recordings_among"]

FRAMES_CHOSEN = 64  # of each recording, for checks and calibration

_CANDIDATES = 2048  # evenly spaced frames, among which those are chosen

# Most stages of a build read the samples, some of them several times, and choosing reads the whole drive.
_choices: dict[str, list[int]] = {}


def recordings_among(files: Sequence[Path], views: Mapping[str, int]) -> list[list[Path]]:
    """The files of each: a video for every camera of a rig, or all of one bag. `views` is the rig's."""
    videos = [file for file in files if file.suffix.lower() in VIDEOS]
    return sample_groups.group(videos, views) + bags_among(files)


def open_recording(files: Sequence[Path], sensors: Sensors, warn: Warn) -> Recording:
    return BagRecording(files[0], sensors, warn) if is_bag(files[0]) else VideoRecording(files, sensors, warn)


def read_frames(files: Sequence[Path], sensors: Sensors, warn: Warn, most: int | None = None) -> Iterator[Frame]:
    """In the order of time. Of a recording with over `most` frames, only those that differ most from each other."""
    recording = open_recording(files, sensors, warn)
    if most is None:
        return in_runs(recording.frames(), sensors.consecutive)
    key = repr((recording.identity, most))
    if key not in _choices:
        _choices[key] = most_varied(dict(recording.thumbnails(_CANDIDATES)), most)
    numbers = {number + later for number in _choices[key] for later in range(sensors.consecutive)}
    return in_runs(recording.frames(numbers), sensors.consecutive, set(_choices[key]))
