"""Faults that users have reported in releases of standard TensorRT. None has been reproduced here."""

from typing import List, NamedTuple, Optional, Sequence, Tuple

from ..base.trt import RTX
from ..base.versions import parts

BUILD = "build"
ANSWERS = "answers"

WEAK_TYPING = "weak typing, with FP32 scales"
GATHERS = "GridSample as gathers"

_ISSUES = "https://github.com/NVIDIA/TensorRT/issues/"
_WITH_FP16 = ("fp16", "int8", "fp8")  # what is not quantized runs in FP16


class Fault(NamedTuple):
    first: Tuple[int, int]  # the first and last release that it was reported on
    last: Tuple[int, int]
    spoils: str  # BUILD or ANSWERS
    symptom: str
    report: str
    advice: str
    gpus: Tuple[str, ...] = ()  # none: any
    precisions: Tuple[str, ...] = ()  # none: any
    workaround: Optional[str] = None  # what every build for such a target does to avoid it

    def is_in(self, release: Tuple[int, ...]) -> bool:
        return self.first <= release[:2] <= self.last


FAULTS = (
    Fault(
        first=(10, 13),
        last=(10, 13),
        spoils=ANSWERS,
        symptom="RT-DETR gives wrong boxes on Thor",
        report="https://github.com/ultralytics/ultralytics/issues/22873",
        advice="use TensorRT 10.15 or later, as in JetPack 7.2",
        gpus=("11.0",),
    ),
    Fault(
        first=(10, 13),
        last=(10, 13),
        spoils=ANSWERS,
        symptom="YOLOv10 is wrong in FP16",
        report=_ISSUES + "4820",
        advice="use `precision: fp32`, or another release",
        precisions=_WITH_FP16,
    ),
    Fault(
        first=(10, 13),
        last=(10, 13),
        spoils=ANSWERS,
        symptom="a DETR with deformable attention answers differently in each row of a batch",
        report=_ISSUES + "4813",
        advice="use batch 1",
    ),
    Fault(
        first=(10, 14),
        last=(11, 4),
        spoils=ANSWERS,
        symptom="a DETR with deformable attention is wrong, even in FP32",
        report=_ISSUES + "4813",
        advice="try another release, since its GridSample nodes are already rewritten",
        workaround=GATHERS,
    ),
    Fault(
        first=(10, 16),
        last=(10, 16),
        spoils=BUILD,
        symptom="INT8 with FP16 scales does not build on Orin: 'Could not infer output types' for a dequantize",
        report=_ISSUES + "4832",
        advice="if the model came quantized, export it with FP32 scales; else use `precision: fp16`",
        gpus=("8.7",),
        precisions=("int8",),
        workaround=WEAK_TYPING,
    ),
    Fault(
        first=(10, 16),
        last=(10, 16),
        spoils=ANSWERS,
        symptom="fused attention is wrong in FP16 on GeForce Blackwell",
        report=_ISSUES + "4837",
        advice="use `precision: fp32`",
        gpus=("12.0",),
        precisions=_WITH_FP16,
    ),
)


class Build(NamedTuple):
    """What decides which faults an engine may meet."""

    flavor: Optional[str]
    tensorrt: Optional[str]
    gpus: Sequence[str]
    precision: Optional[str]

    @property
    def faults(self) -> List[Fault]:
        if self.flavor == RTX or not self.tensorrt:
            return []
        return [
            fault
            for fault in FAULTS
            if fault.is_in(parts(self.tensorrt))
            and (not fault.gpus or set(fault.gpus) & set(self.gpus))
            and (not fault.precisions or self.precision in fault.precisions)
        ]

    def needs(self, workaround: str) -> bool:
        return any(fault.workaround == workaround for fault in self.faults)

    def with_reported_faults(self, spoils: str, fix: Optional[str]) -> Optional[str]:
        """The advice for a failure. The faults come first, as no looser tolerance is a cure for one."""
        lines = [
            f"TensorRT {self.tensorrt} has a reported fault: {fault.symptom} ({fault.report})\n"
            f"  if that is the cause, {fault.advice}"
            for fault in self.faults
            if fault.spoils == spoils
        ]
        return "\n".join(lines + ([fix] if fix else [])) or None
