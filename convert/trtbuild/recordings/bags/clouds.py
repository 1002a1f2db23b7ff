"""Decodes ROS's PointCloud2."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...board.base.errors import UsageError
from .storage import Message

_DTYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8"}  # by PointField.datatype


def to_fields(message: Message, origin: Path) -> dict[str, NDArray[Any]]:
    """A value for each point, by the field's name. `origin` names the message in errors."""
    row = message.width * message.point_step
    row_step = max(message.row_step, row) if message.height > 1 else row
    if len(message.data) < message.height * row_step:
        points = f"{message.width:,}x{message.height:,} points of {message.point_step} bytes"
        raise _malformed(origin, f"its {len(message.data):,} bytes are not {points}")
    rows = message.data[: message.height * row_step].reshape(message.height, row_step)[:, :row]
    records = rows.reshape(message.height * message.width, message.point_step)
    fields = {}
    for field in message.fields:
        if field.datatype not in _DTYPES or field.count > 1:  # such as padding
            continue
        dtype = np.dtype((">" if message.is_bigendian else "<") + _DTYPES[field.datatype])
        if field.offset + dtype.itemsize > message.point_step:
            raise _malformed(origin, f"its field '{field.name}' lies outside a point's {message.point_step} bytes")
        values = np.ascontiguousarray(records[:, field.offset : field.offset + dtype.itemsize])
        fields[field.name] = values.view(dtype).ravel()
    return fields


def _malformed(origin: Path, cause: str) -> UsageError:
    return UsageError(f"{origin} is no whole point cloud", [("cause", cause)], "check the lidar's driver, and the bag")
