"""Writes ROS bags. A message is its type and its fields, so that one serves both versions of ROS."""

import io
from pathlib import Path

import numpy as np
import yaml
from PIL import Image
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

START = 1_700_000_000 * 10**9
MS = 10**6
KINDS = ["mcap", "mcap storage", "mcap file", "db3", "db3 file", "db3 message", "ros1", "ros1 bz2", "ros1 lz4"]

_TYPES = {True: get_typestore(Stores.ROS1_NOETIC), False: get_typestore(Stores.ROS2_HUMBLE)}


def image(pixels, encoding="rgb8", *, padding=0, size=None, frame_id="", **fields):
    rows = np.ascontiguousarray(pixels).reshape(len(pixels), -1).view(np.uint8)
    rows = np.pad(rows, [(0, 0), (0, padding)], constant_values=255)
    width, height = size or pixels.shape[1::-1]
    layout = {"height": height, "width": width, "step": rows.shape[1], "is_bigendian": pixels.dtype.byteorder == ">"}
    return "Image", frame_id, {**layout, "encoding": encoding, "data": rows.ravel(), **fields}


def flat(level):
    return image(np.full((24, 40, 3), level, np.uint8))


def compressed(pixels, kind="png", stated=None):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind)
    return "CompressedImage", "", {"format": stated or kind, "data": np.frombuffer(file.getvalue(), np.uint8)}


def cloud(points, padding=0):
    """Of a structured array with rows and columns."""
    codes = {"u1": 2, "u2": 4, "f4": 7, "f8": 8}
    rows = np.pad(points.view(np.uint8).reshape(len(points), -1), [(0, 0), (0, padding)])
    fields = [(name, offset, codes[dtype.str[1:]], 1) for name, (dtype, offset) in points.dtype.fields.items()]
    layout = {"height": len(points), "width": points.shape[1], "point_step": points.itemsize, "row_step": rows.shape[1]}
    flags = {"is_bigendian": points.dtype["x"].byteorder == ">", "is_dense": False}
    return "PointCloud2", "", {**layout, **flags, "fields": fields, "data": rows.ravel()}


def serialized(message, stamp, is_ros1=False):
    kind, frame_id, fields = message
    store = _TYPES[is_ros1]
    time = store.types["builtin_interfaces/msg/Time"](*divmod(stamp, 10**9))
    header = store.types["std_msgs/msg/Header"](stamp=time, frame_id=frame_id, **({"seq": 0} if is_ros1 else {}))
    if "fields" in fields:
        fields = {**fields, "fields": [store.types["sensor_msgs/msg/PointField"](*each) for each in fields["fields"]]}
    whole = store.types[f"sensor_msgs/msg/{kind}"](header=header, **fields)
    return (store.serialize_ros1 if is_ros1 else store.serialize_cdr)(whole, f"sensor_msgs/msg/{kind}")


def open_writer(path, kind):
    storage, _, compression = kind.partition(" ")
    if storage == "ros1":
        writer = rosbag1.Writer(path)
        if compression:
            writer.set_compression(rosbag1.Writer.CompressionFormat[compression.upper()])
    else:
        plugin = rosbag2.StoragePlugin.MCAP if storage == "mcap" else rosbag2.StoragePlugin.SQLITE3
        writer = rosbag2.Writer(path, version=9, storage_plugin=plugin)
        if compression:
            writer.set_compression(rosbag2.CompressionMode[compression.upper()], rosbag2.CompressionFormat.ZSTD)
    return writer


def add_topic(writer, topic, kind):
    return writer.add_connection(topic, f"sensor_msgs/msg/{kind}", typestore=_TYPES[isinstance(writer, rosbag1.Writer)])


def write_bag(path, topics, kind="mcap", stamps=None, logged=None):
    """`stamps` and `logged` give a topic's times in ms from `START`. Without them it has ten frames a second."""
    is_ros1 = kind.startswith("ros1")
    path = Path(f"{path}.bag" if is_ros1 else path)
    with open_writer(path, kind) as writer:
        rows = []
        for topic, messages in topics.items():
            connection = add_topic(writer, topic, messages[0][0])
            taken = (stamps or {}).get(topic, range(0, 100 * len(messages), 100))
            for message, stamp, time in zip(messages, taken, (logged or {}).get(topic, taken), strict=True):
                rows.append((START + time * MS, connection, serialized(message, START + stamp * MS, is_ros1)))
        for time, connection, data in sorted(rows, key=lambda row: row[0]):
            writer.write(connection, time, data)
    return path


def join_bags(path, bags):
    """As the recorder splits a bag."""
    path = Path(path)
    path.mkdir()
    metadata = yaml.safe_load((bags[0] / "metadata.yaml").read_text())
    parts = [part_of(bag).rename(path / part_of(bag).name) for bag in bags]
    metadata["rosbag2_bagfile_information"]["relative_file_paths"] = [part.name for part in parts]
    (path / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    return path


def part_of(bag):
    return next(file for file in bag.iterdir() if file.name != "metadata.yaml") if bag.is_dir() else bag
