"""Plans put together byte by byte, for layouts and damage that no real sample has. They are stand-ins."""

import json
import struct
import zlib

ARCHIVE_END = b"\x8f\x8b\x8d\x8b"
CONTAINER_END = b"\x99\x8b\x8d\x8b"
BODY = bytes(range(256)) * 2


def _numbers(text):
    return [int(part) for part in text.split(".")]


def _payload(version, gpu, gpu_at, flag=0x80, hardware_level=None):
    data = bytearray(200)
    for index, part in enumerate(_numbers(version)):
        data[index * 5 : index * 5 + 5] = bytes([2, flag, 1, 0, part])
    words = dict(zip((gpu_at, gpu_at + 8), _numbers(gpu), strict=True))
    if hardware_level is not None:
        words[28] = hardware_level
    for offset, value in words.items():
        data[offset - 4 : offset + 4] = bytes([7, flag, 1, 0]) + struct.pack("<I", value)
    if gpu_at == 152:
        data[40:44] = b"\x09\x80\x01\x00"
    return bytes(data) + BODY


def flatbuffer_plan(version="5.1.4.2", gpu="7.2"):
    """TensorRT 5, written by the FlatBuffers library, which puts the first tables at the far end."""
    import flatbuffers

    builder = flatbuffers.Builder(0)
    builder.StartObject(4)
    for slot, part in enumerate(_numbers(version)):
        builder.PrependInt32Slot(slot, part, 0)
    version_table = builder.EndObject()
    name = builder.CreateString("Xavier")
    builder.StartObject(3)
    builder.PrependUOffsetTRelativeSlot(0, name, 0)
    for slot, part in enumerate(_numbers(gpu), 1):
        builder.PrependInt32Slot(slot, part, 0)
    device_table = builder.EndObject()
    weights = builder.CreateByteVector(BODY)
    builder.StartObject(4)
    for slot, table in enumerate((version_table, device_table, weights), 1):
        builder.PrependUOffsetTRelativeSlot(slot, table, 0)
    builder.Finish(builder.EndObject())
    body = bytes(builder.Output())
    return struct.pack("<Q", len(body) + 8) + body


def archive_plan(version="8.5.2.2", gpu="8.7", tag=77):
    """TensorRT 6.0 to 8.5, by default with a tag that no known release has."""
    release = _numbers(version)[:2]
    if release < [8, 0]:
        payload = _payload(version, gpu, 28, flag=0)
        return b"ptrt" + struct.pack("<IIQI", tag, 200, len(payload), zlib.crc32(payload)) + payload
    if release == [8, 0]:
        payload = _payload(version, gpu, 32, flag=0)
        return b"ptrt" + struct.pack("<IIIQ", tag, 256, zlib.crc32(payload), len(payload)) + payload
    payload = _payload(version, gpu, 32) + (ARCHIVE_END if release >= [8, 4] else b"")
    return b"ptrt" + struct.pack("<IIIQ", 0, tag, 0, len(payload)) + payload


def container_plan(version="8.6.13.3", gpu="8.7", *, mask=None, platform=b"\0\0\0\0", hardware_level=0, extra=()):
    """TensorRT 8.6 and later, or with a `mask` TensorRT-RTX. `extra` are the tags of more sections."""
    release, is_rtx = _numbers(version)[:2], mask is not None
    payload = _payload(version, gpu, 152 if release >= [10, 9] else 44, hardware_level=hardware_level) + ARCHIVE_END
    if is_rtx or release >= [10, 6]:
        sections = [(b"NGNE", b"ptrt" + struct.pack("<IQI", 240, len(payload), 0) + payload), (b"THGW", b"w" * 21)]
    else:
        sections = [(b"NGNE", b"ptrt" + struct.pack("<IIIQ", 0, 236, 0, len(payload)) + payload)]
    sections += [(tag, b"x" * 30) for tag in extra]
    start = (64 if is_rtx else 32) + 24 * len(sections)
    table = body = b""
    for tag, data in sections:
        table += tag + struct.pack("<IQQ", 0, start + len(body), len(data))
        body += data + bytes(-len(data) % 8)
    header = struct.pack("<IQQ", 0, len(sections), start + len(body) + 4) + bytes(_numbers(version))
    header = b"vtrt" + header + b"vtrt" + struct.pack("<I28x", mask) if is_rtx else b"ftrt" + header + platform
    return header + table + body + CONTAINER_END


def ultralytics(plan, **metadata):
    text = json.dumps(metadata or {"task": "detect"}).encode()
    return struct.pack("<i", len(text)) + text + plan


def patched(data, offset, replacement):
    offset %= len(data)
    return data[:offset] + replacement + data[offset + len(replacement) :]


def one_of_each():
    """version -> (compute capabilities, plan), a plan of every layout."""
    return {
        "5.1.4.2": (["7.2"], flatbuffer_plan("5.1.4.2", "7.2")),
        "5.0.6.3": (["6.2"], flatbuffer_plan("5.0.6.3", "6.2")),
        "6.3.1.3": (["7.2"], archive_plan("6.3.1.3", "7.2")),
        "8.0.9.1": (["7.2"], archive_plan("8.0.9.1", "7.2")),
        "8.2.1.9": (["5.3"], archive_plan("8.2.1.9", "5.3")),
        "8.5.10.4": (["8.7"], archive_plan("8.5.10.4", "8.7")),
        "8.6.13.3": (["8.7"], container_plan("8.6.13.3", "8.7")),
        "10.6.0.26": (["8.9"], container_plan("10.6.0.26", "8.9")),
        "10.10.10.1": (["10.1"], container_plan("10.10.10.1", "10.1")),
        "11.0.1.5": (["11.0"], container_plan("11.0.1.5", "11.0")),
        "1.7.1.116": (["8.6", "12.1"], container_plan("1.7.1.116", "8.0", mask=0b1100100)),
    }
