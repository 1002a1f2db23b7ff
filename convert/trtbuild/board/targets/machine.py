"""The machine that builds for a target, and the builders that it may use."""

from typing import List, NamedTuple, Optional

from ..base.trt import RTX, STANDARD

# The flavor of TensorRT whose plans each makes. The rest of a builder is in the file of its name in `builders/`.
BUILDERS = {"rtx": RTX, "tensorrt": STANDARD, "trtexec": STANDARD, "driveworks": STANDARD}


class Machine(NamedTuple):
    """What `job.machine.survey` found."""

    builder: str
    tensorrt: str
    cannot_run: Optional[str] = None  # why engines cannot be run there
    warnings: List[str] = []  # noqa: RUF012
    os: Optional[str] = None
    arch: Optional[str] = None
    board: Optional[str] = None
    gpu: Optional[str] = None
    compute_capability: Optional[str] = None
    cuda: Optional[str] = None
    driver: Optional[str] = None
    multiprocessors: Optional[int] = None
    clocks: Optional[str] = None  # a board's settings; an engine and its timings are not reused under others
