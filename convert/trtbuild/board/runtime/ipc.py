"""Arrays between the command and the child that runs its engine, which may have another Python and NumPy."""

import pickle
from multiprocessing.connection import Connection
from typing import Any, Dict, Mapping, Tuple

import numpy as np

INFER = "infer"
SUBMIT = "submit"
COLLECT = "collect"
RESET = "reset"

_PROTOCOL = 4  # the newest that Python 3.6 reads


def send(connection: Connection, operation: str, arrays: Mapping[str, Any]) -> None:
    plain = {name: (x.dtype.str, x.shape, x.tobytes()) for name, x in arrays.items()}
    connection.send_bytes(pickle.dumps((operation, plain), _PROTOCOL))


def receive(connection: Connection) -> Tuple[str, Dict[str, Any]]:
    operation, plain = pickle.loads(connection.recv_bytes())  # only our own process has the other end
    return operation, {name: np.frombuffer(data, dtype).reshape(shape) for name, (dtype, shape, data) in plain.items()}
