"""A ROS 1 or ROS 2 bag as a recording."""

import contextlib
import itertools
import statistics
from collections.abc import Collection, Generator, Iterator, Sequence
from fractions import Fraction
from pathlib import Path

from PIL import Image

from ...board.base.errors import UsageError
from ...pictures import bit_depth
from ...pictures.timestamps import pair_by_time, usual_tolerance
from ...pictures.video.streams import USUAL_RATE
from ..recording import Frame, Recording, Sensors, Thumbnail, Warn
from ..variety import cloud_thumbnail, picture_thumbnail
from . import images
from .choice import choose_topics
from .clouds import to_fields
from .files import find_bag
from .storage import Message, Topic, read_index, read_messages

_NEIGHBOURS = 64  # how many frames of a topic are searched for one that shows their depth
_NS_IN_MS = 10**6
_FASTEST_RATE = 1000


class BagRecording(Recording):
    def __init__(self, file: Path, sensors: Sensors, warn: Warn) -> None:
        self._bag = find_bag(file)
        self._sensors = sensors
        self._warn = warn
        self._topics = choose_topics(self._bag, sensors, warn)
        self._index = read_index(self._bag, self._topics)
        self._samples = self._paired()  # each has a message's number in every topic
        self._full_depth_topics: set[Topic] = set()
        self.identity = (self._bag.identity, self._topics, sensors.topics.tolerance_ms)

    def rate(self) -> Fraction:
        entries = self._index[self._topics[0]]
        times = [entries[numbers[0]].logged for numbers in self._samples]
        interval = statistics.median([later - earlier for earlier, later in itertools.pairwise(times)] or [0])
        # A bag that a program wrote has the times of its writing.
        return Fraction(10**9, int(interval)) if interval * _FASTEST_RATE >= 10**9 else Fraction(USUAL_RATE)

    def frames(self, only: Collection[int] | None = None) -> Iterator[Frame]:
        samples = [numbers for numbers in self._samples if only is None or numbers[0] in only]
        with contextlib.ExitStack() as stack:
            readers = [
                stack.enter_context(contextlib.closing(self._read(topic, [numbers[n] for numbers in samples])))
                for n, topic in enumerate(self._topics)
            ]
            for numbers, *messages in zip(samples, *readers, strict=True):
                yield self._frame(numbers[0], messages)

    def thumbnails(self, most: int) -> Iterator[tuple[int, Thumbnail]]:
        numbers = _evenly_spaced([numbers[0] for numbers in self._samples], most)
        for number, (message, origin) in zip(numbers, self._read(self._topics[0], numbers), strict=True):
            if self._sensors.takes_clouds:
                fields = {name.lower(): values for name, values in to_fields(message, origin).items()}
                yield number, cloud_thumbnail(fields.get("x", ()), fields.get("y", ()))
            else:
                yield number, picture_thumbnail(images.to_rough_pixels(message, origin))

    def _read(self, topic: Topic, numbers: Sequence[int]) -> Generator[tuple[Message, Path], None, None]:
        """Each message with its name for errors."""
        for number, message in zip(numbers, read_messages(self._bag, topic, self._index[topic], numbers), strict=True):
            yield message, Path(f"{self._bag.path}:{topic.name}[{number}]")

    def _frame(self, number: int, messages: Sequence[tuple[Message, Path]]) -> Frame:
        name = f"{self._bag.parts[0].name}[{number}]"  # a manifest withholds the names of files, and not of topics
        if self._sensors.takes_clouds:
            return Frame(number, name, cloud=to_fields(*messages[0]))
        pictures = [self._picture(topic, *message) for topic, message in zip(self._topics, messages, strict=True)]
        recorded = [images.to_camera_frame(*message, self._sensors.camera) for message in messages]
        suiting = [frame for frame in recorded if frame is not None]
        return Frame(number, name, pictures, suiting if len(suiting) == len(pictures) else ())

    def _picture(self, topic: Topic, message: Message, origin: Path) -> Image.Image:
        pixels = images.to_pixels(message, origin, self._sensors.camera)
        if pixels.itemsize > 1:
            bits = self._sensors.bits or self._unstated_bits(topic, origin, int(pixels.max()))
            pixels = bit_depth.to_8_bits(origin, pixels, bits)
        return Image.fromarray(pixels).convert("RGB")

    def _unstated_bits(self, topic: Topic, origin: Path, largest: int) -> int:
        """As for the pictures of a folder."""
        if bit_depth.is_ambiguous(largest) and topic not in self._full_depth_topics:
            others = self._read(topic, _evenly_spaced(range(len(self._index[topic])), _NEIGHBOURS))
            if not any(images.to_rough_pixels(*other).max() > bit_depth.LARGEST_OF_14_BITS for other in others):
                raise bit_depth.unknown_depth(origin, largest)
            self._full_depth_topics.add(topic)
        return 16

    def _paired(self) -> list[tuple[int, ...]]:
        indices = [self._index[topic] for topic in self._topics]
        if len(indices) == 1:
            return [(number,) for number in range(len(indices[0]))]
        times = [[entry.stamp for entry in entries] for entries in indices]
        if not all(map(any, times)):
            self._warn(f"a camera in {self._bag.path} sets no stamps, so frames are paired by when they were recorded")
            times = [[entry.logged for entry in entries] for entries in indices]
        stated = self._sensors.topics.tolerance_ms
        tolerance = usual_tolerance(times) if stated is None else round(stated * _NS_IN_MS)
        within = f"within {float(tolerance / _NS_IN_MS):.3g} ms"
        pairing = pair_by_time(times, tolerance)
        if not pairing.samples:
            starts = [
                f"{x.name} starts at {min(each) / 1e9:.3f} s" for x, each in zip(self._topics, times, strict=True)
            ]
            raise UsageError(
                f"the topics of the bag {self._bag.path} do not pair up",
                [("cause", f"at no time do all have a frame {within}"), *(("found", text) for text in starts)],
                "if the cameras fire in turn on one clock, raise `tolerance_ms` beside `topics`, or --tolerance-ms",
            )
        for topic, each, unpaired in zip(self._topics, times, pairing.unpaired, strict=True):
            if unpaired:
                share = f"{len(unpaired):,} of the {len(each):,} frames of {topic.name}"
                self._warn(f"{share} are left out, as they have no partner {within}")
        return pairing.samples


def _evenly_spaced(numbers: Sequence[int], most: int) -> list[int]:
    count = min(most, len(numbers))
    return [numbers[n * len(numbers) // count] for n in range(count)]
