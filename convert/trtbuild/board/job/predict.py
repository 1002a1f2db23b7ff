"""Runs a bundle on a file of feeds, and writes its final results. The host scores them, so no label gets here."""

import os
from typing import Any, BinaryIO, Dict, Iterator, Mapping

from ..base import cuda
from ..base.child import Progress, run_job
from ..base.json_types import Json
from ..formats.state import STARTS_SEQUENCE
from .gpu_lock import gpu_lock
from .machine import require_numpy

BUNDLE = "bundle"
FEEDS = "feeds"
RESULTS = "results"


def predict(bundle: str, feeds: str, results: str, decoding: Json, progress: Progress) -> str:
    """`decoding` is for an engine that leaves that to us. Returns the GPU's name."""
    gpu = cuda.current_gpu()
    require_numpy()
    request = {"bundle": bundle, "feeds": feeds, "results": results, "decoding": decoding}
    with gpu_lock(progress):
        run_job("trtbuild.board.job.predict:job", request, "the run on the labelled pictures", progress)
    return gpu.name


def job(request: Json, progress: Progress) -> Json:
    from ..runtime.jobs import open_engine

    engine = open_engine(request, progress)
    stream = None
    with open(request["results"], "wb") as file:
        for feed in read_arrays(request["feeds"]):
            if feed.pop(STARTS_SEQUENCE, None) is not None:
                stream = engine.stream() if stream is None else stream
                stream.reset()
            outputs = engine.infer(feed) if stream is None else stream.infer(feed)
            append_arrays(file, engine.task.results(outputs, request["decoding"]))
    return {}


def append_arrays(file: BinaryIO, arrays: Mapping[str, Any]) -> None:
    """A run of .npy files, the names first, so that neither side holds more than one set."""
    import numpy as np

    for value in [np.array(list(arrays)), *arrays.values()]:
        np.save(file, value, allow_pickle=False)


def read_arrays(path: str) -> Iterator[Dict[str, Any]]:
    import numpy as np

    with open(path, "rb") as file:
        while file.tell() < os.path.getsize(path):
            yield {name: np.load(file, allow_pickle=False) for name in np.load(file, allow_pickle=False).tolist()}
