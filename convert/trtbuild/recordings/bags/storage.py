"""Reads a bag's messages with rosbags, which is an extra."""

import bisect
import contextlib
import functools
import importlib.util
import itertools
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ...board.base.errors import Error, UsageError
from ...board.base.files import write_whole
from .files import Bag, not_whole

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
POINT_CLOUD = "sensor_msgs/msg/PointCloud2"

Message = Any  # rosbags makes its classes as it runs

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # a message that is not compressed starts with a zero
_SEEK_BEYOND = 16  # messages; a nearer one is reached sooner by reading on
_REPAIRS = {
    ".mcap": "mcap recover BAG -o whole.mcap",
    ".db3": "sqlite3 BAG .recover | sqlite3 whole.db3",
    ".bag": "rosbag reindex BAG",
}


class Topic(NamedTuple):
    name: str
    type: str
    messages: int


class Entry(NamedTuple):
    """Where a message lies, and when it was taken. Times are in nanoseconds."""

    part: int
    logged: int
    stamp: int


@functools.lru_cache(maxsize=16)
def list_topics(bag: Bag) -> list[Topic]:
    """Those that have any messages."""
    counts = Counter[tuple[str, str]]()
    for part in range(len(bag.parts)):
        with _open(bag, part) as reader:
            for connection in reader.connections:
                counts[connection.topic, connection.msgtype] += connection.msgcount
    return [Topic(name, kind, count) for (name, kind), count in sorted(counts.items()) if count]


def first_message(bag: Bag, topic: Topic) -> Message:
    for part in range(len(bag.parts)):
        with _open(bag, part) as reader:
            for _, _, data in _stored(reader, [topic]):
                return _deserialize(bag, topic, data)
    raise _damaged(bag.parts[0], f"the messages of {topic.name} are missing")


@functools.lru_cache(maxsize=16)
def read_index(bag: Bag, topics: tuple[Topic, ...]) -> dict[Topic, list[Entry]]:
    """Reads every message of the topics, and so refuses a damaged bag before its first frame is used."""
    index: dict[Topic, list[Entry]] = {topic: [] for topic in topics}
    by_name = {topic.name: topic for topic in topics}
    for part in range(len(bag.parts)):
        with _open(bag, part) as reader:
            for connection, logged, data in _stored(reader, topics):
                topic = by_name[connection.topic]
                stamp = _deserialize(bag, topic, data).header.stamp
                index[topic].append(Entry(part, logged, stamp.sec * 10**9 + stamp.nanosec))
    for topic, entries in index.items():
        if len(entries) < topic.messages:
            cause = f"it lists {topic.messages:,} messages of {topic.name}, and holds {len(entries):,}"
            raise _damaged(bag.parts[0], cause)
    return index


def read_messages(
    bag: Bag, topic: Topic, entries: Sequence[Entry], numbers: Iterable[int]
) -> Generator[Message, None, None]:
    """Those at these places in `entries`, which is the topic's index."""
    for part, within in itertools.groupby(numbers, lambda number: entries[number].part):
        with _open(bag, part) as reader:
            stored = None
            following = 0
            for number in within:
                if stored is None or not 0 <= number - following <= _SEEK_BEYOND:
                    logged = entries[number].logged
                    stored = _stored(reader, [topic], logged)
                    following = bisect.bisect_left(entries, (part, logged), key=lambda entry: entry[:2])
                _, _, data = next(itertools.islice(stored, number - following, None))
                following = number + 1
                yield _deserialize(bag, topic, data)


def _stored(reader: Any, topics: Sequence[Topic], start: int | None = None) -> Iterator[tuple[Any, int, bytes]]:
    wanted = {(topic.name, topic.type) for topic in topics}
    connections = [each for each in reader.connections if (each.topic, each.msgtype) in wanted]
    return iter(reader.messages(connections, start) if connections else ())  # given none, rosbags reads all


def _deserialize(bag: Bag, topic: Topic, data: bytes) -> Message:
    if bag.is_ros1:
        return _types("ROS1_NOETIC").deserialize_ros1(data, topic.type)
    if data.startswith(_ZSTD_MAGIC):
        data = _zstd().decompress(data)
    return _types("ROS2_HUMBLE").deserialize_cdr(data, topic.type)


@functools.cache
def _types(release: str) -> Any:
    """The types that we read are the same in every release, and older bags do not hold their definitions."""
    from rosbags.typesys import Stores, get_typestore

    return get_typestore(Stores[release])


def _zstd() -> Any:
    return importlib.import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")


@contextlib.contextmanager
def _open(bag: Bag, part: int) -> Iterator[Any]:
    if not importlib.util.find_spec("rosbags"):
        raise UsageError(f"the bag {bag.path} needs rosbags", fix="pip install 'build-engine[bags]'")
    from rosbags import rosbag1, rosbag2

    path = bag.parts[part]
    try:
        if path.suffix.lower() == ".db3":
            _require_whole_database(path)
        with (rosbag1.Reader if bag.is_ros1 else rosbag2.Reader)(_plain_file(bag, part)) as reader:
            yield reader
    except Error:
        raise
    except Exception as error:  # damage comes as an error of rosbags, SQLite, struct or any of three decompressors
        if isinstance(error, OSError) and error.strerror:
            fix = "check that it can be read, and that TMPDIR has room for it if it is compressed"
            raise UsageError(f"cannot read the bag {path}", [("cause", error.strerror)], fix) from error
        cause = str(error).replace(str(_plain_name(bag, part)), path.name)
        raise _damaged(path, cause[:300] or "a record is malformed") from error


def _require_whole_database(path: Path) -> None:
    """SQLite reads zeros for the missing end of a page, and rosbags does not look into its write-ahead log."""
    with path.open("rb") as file:
        page_size = int.from_bytes(file.read(18)[16:], "big")
    if path.stat().st_size % (page_size if page_size > 1 else 65_536):  # which the header writes as 1
        raise _damaged(path, "it ends inside a page")
    log = path.with_name(path.name + "-wal")
    if log.is_file() and log.stat().st_size:
        cause = f"its recording was not closed, so its last messages are still in {log.name}"
        raise not_whole(path, cause, "when the recorder has stopped: sqlite3 BAG 'PRAGMA wal_checkpoint(TRUNCATE)'")


def _plain_file(bag: Bag, part: int) -> Path:
    """Decompressed, and under a plain name: rosbags puts an SQLite file's path into a URI as it is."""
    path = bag.parts[part]
    plain = _plain_name(bag, part)
    if plain.exists():
        return plain
    if path.suffix.lower() == ".zstd":
        with _zstd().open(path) as compressed, write_whole(str(plain), replace=True) as file:
            shutil.copyfileobj(compressed, file)
    else:
        with contextlib.suppress(FileExistsError):  # another process of the build was first
            plain.symlink_to(path.resolve())
    return plain


def _plain_name(bag: Bag, part: int) -> Path:
    return Path(_scratch(bag, tempfile.gettempdir()).name, f"{part}{_format(bag.parts[part])}")


@functools.lru_cache(maxsize=2)  # for the checks and for calibration
def _scratch(bag: Bag, parent: str) -> "tempfile.TemporaryDirectory[str]":
    """Is removed when it drops out of the cache, or at exit."""
    return tempfile.TemporaryDirectory(prefix="build-engine-bag-", dir=parent)


def _format(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".zstd")).suffix


def _damaged(path: Path, cause: str) -> UsageError:
    repair = _REPAIRS.get(_format(path))
    return not_whole(path, cause, "copy it again" + (f"; or, to use what is left: {repair}" if repair else ""))
