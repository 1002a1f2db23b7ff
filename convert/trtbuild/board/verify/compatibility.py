"""NVIDIA's rules on where a plan loads: product, version, GPU and platform."""

from typing import Any, Callable, Dict, Iterator, NamedTuple, Optional

from ..base.check import FAIL, PASS, SKIPPED, UNKNOWN, Check
from ..base.trt import RTX
from ..base.versions import RTX_GPUS, agree, parts
from ..formats.plan import Inspection
from ..formats.plan.container import ENGINE, WEIGHTS
from ..formats.plan.inspection import product
from ..targets import Target
from ..targets.lookup import preset_names
from ..targets.presets import most_multiprocessors

PROBE = "run `build-engine probe -o target.json` on the target and pass --target target.json"
_UNREADABLE = "if the file is whole, upgrade build-engine, or try it on the target with `verify --load`"
_AMPERE_PLUS = "ampere_plus"
_FIRST_VERSION_COMPATIBLE = (8, 6)
_DISPUTED_STEP = (9, 10)
_MAJOR_STEPS = {(8, 10), _DISPUTED_STEP, (10, 11)}  # that a version-compatible plan may take
_VOLTA = (7, 0)
_AMPERE = (8, 0)
_BOARDS = {"drive": "DRIVE", "jetson": "Jetson"}
_TEGRA = ("5.3", "6.2", "7.2", "8.7", "10.1", "11.0")


class Origin(NamedTuple):
    """What a manifest knows about the build and the plan does not tell. All None for a bare plan."""

    version_compatible: Optional[bool] = None
    hardware_compatibility: Optional[str] = None
    os: Optional[str] = None
    arch: Optional[str] = None
    gpu: Optional[str] = None
    multiprocessors: Optional[int] = None
    dla_core: Optional[int] = None

    @classmethod
    def of(cls, manifest: Dict[str, Any]) -> "Origin":
        engine = manifest["engine"]
        environment = manifest["environment"]
        machine = (environment.get(key) for key in ("os", "arch", "gpu", "multiprocessors"))
        found = cls(bool(engine.get("version_compatible")), engine.get("hardware_compatibility"), *machine)
        return found._replace(dla_core=(engine.get("options") or {}).get("dla_core"))


def check_compatibility(plan: Inspection, origin: Origin, target: Optional[Target]) -> Iterator[Check]:
    target = target or Target("")
    if target.flavor:
        yield _check_flavor(plan, target)
    yield _check_version(plan, origin, target)
    found = target.disagreement()
    if found:
        fix = "remove one, or give --tensorrt the version that your program loads"
        yield Check("installations", UNKNOWN, f"the target has more than one TensorRT: {found}", None, found, fix)
    gpu = _check_gpu(plan, origin, target)
    yield gpu
    if gpu.status == PASS and plan.flavor != RTX and not origin.hardware_compatibility:
        yield from _check_gpu_model(origin, target)
    if target.flavor == plan.flavor:
        yield _check_platform(plan, origin, target)


def _check_gpu_model(origin: Origin, target: Target) -> Iterator[Check]:
    count = origin.multiprocessors
    most = most_multiprocessors(target)
    fix = _rebuild(target)
    if origin.gpu and target.gpu and origin.gpu != target.gpu:
        built = origin.gpu
        wanted = target.gpu
    elif count and target.multiprocessors and count != target.multiprocessors:
        built = f"{count} multiprocessors"
        wanted = f"{target.multiprocessors} multiprocessors"
        fix += "\nif it is the same module, use the power mode that it was built in: `nvpmodel` turns some off"
    elif count and not target.multiprocessors and most and count > most:
        built = f"{count} multiprocessors"
        wanted = f"at most {most} multiprocessors"
    else:
        return
    detail = f"built on {built}, the target has {wanted}; it loads, but NVIDIA warns of errors or deadlock"
    yield Check("gpu-model", UNKNOWN, detail, wanted, built, fix)


def _rebuild(target: Target) -> str:
    if not target.flavor:
        return "rebuild it with the target's TensorRT, for the target's GPU"
    where = "build on the board" if target.family in _BOARDS else "rebuild it"
    is_preset = target.preset and target.name in preset_names()
    return f"{where}: build-engine RECIPE --target {target.name if is_preset else 'TARGET_FILE'}"


def _not_stated(check: str, actual: str, what: str, option: str, target: Target) -> Check:
    """A whole target was asked about, so a gap in it leaves the answer open. Loose values ask only what they state."""
    if target.flavor:
        detail = f"the plan has {actual}, and {target.name} does not state its {what}"
        return Check(check, UNKNOWN, detail, None, actual, f"give {option}, or {PROBE}")
    return Check(check, SKIPPED, f"{actual}; no target to compare with", None, actual, f"give --target or {option}")


def _check_flavor(plan: Inspection, target: Target) -> Check:
    if plan.flavor == target.flavor:
        return Check("flavor", PASS, product(plan.flavor), target.flavor, plan.flavor)
    detail = f"built with {product(plan.flavor)}, the target has {product(target.flavor)}, which is another product"
    return Check("flavor", FAIL, detail, target.flavor, plan.flavor, _rebuild(target))


def _check_version(plan: Inspection, origin: Origin, target: Target) -> Check:
    built = plan.version
    wanted = target.tensorrt
    if built is None:
        return Check("version", UNKNOWN, "the plan's TensorRT version cannot be read", wanted, None, _UNREADABLE)
    if wanted is None:
        return _not_stated("version", built, f"{product(target.flavor)} version", "--tensorrt", target)
    both = f"built with {product(plan.flavor)} {built}, the target has {wanted}"

    def result(status: str, remark: str = "", fix: Optional[str] = _rebuild(target)) -> Check:
        return Check("version", status, both + remark, wanted, built, None if status == PASS else fix)

    obstacle = _forward_obstacle(plan, built, target, wanted)
    if origin.version_compatible and target.family == "drive":
        return result(FAIL, "; DRIVE does not support version-compatible plans")
    if agree(built, wanted):
        if target.is_exact:
            return result(PASS)
        remark = "; all four parts have to match, and the target's build number is not known"
        return result(UNKNOWN, remark, f"give --tensorrt all four parts, or {PROBE}")
    if origin.version_compatible:
        if obstacle:
            return result(FAIL, f"; {obstacle}")
        if (parts(built)[0], parts(wanted)[0]) == _DISPUTED_STEP:
            return result(UNKNOWN, "; NVIDIA's documents disagree on whether version compatibility reaches that far")
        return result(PASS, "; the plan is version-compatible")
    has_extra_sections = plan.header is not None and bool(set(plan.header.sections) - {ENGINE, WEIGHTS})
    if origin.version_compatible is None and has_extra_sections and not obstacle:
        remark = "; it loads only if it was built version-compatible, as an extra section in it suggests"
        return result(UNKNOWN, remark, "try it on the target, or rebuild it there")
    is_newer = parts(built) > parts(wanted) and target.flavor in (None, plan.flavor)
    return result(FAIL, "; the plan is from a newer TensorRT" if is_newer else "")


def _forward_obstacle(plan: Inspection, built: str, target: Target, wanted: str) -> Optional[str]:
    """Why even a version-compatible plan would not load."""
    old = parts(built)
    new = parts(wanted)
    if plan.flavor == RTX or target.family == "drive" or old < _FIRST_VERSION_COMPATIBLE:
        return "version compatibility needs standard TensorRT 8.6 or later, and not DRIVE"
    if new < old:
        return "a version-compatible plan loads only in a later TensorRT"
    if old[0] != new[0] and (old[0], new[0]) not in _MAJOR_STEPS:
        return f"version compatibility does not reach from TensorRT {old[0]} to {new[0]}"
    if any(parts(gpu) < _VOLTA for gpu in plan.compute_capabilities or ()):
        return "version compatibility needs a Volta or later GPU"
    return None


def _check_gpu(plan: Inspection, origin: Origin, target: Target) -> Check:
    built = plan.compute_capabilities
    wanted = ", ".join(target.compute_capabilities) or None
    if built is None:
        return Check("gpu", UNKNOWN, "the plan's compute capability cannot be read", wanted, None, _UNREADABLE)
    if not built:
        detail = "its GPU mask is empty, so it loads nowhere: it was built for the current GPU on an unsupported one"
        return Check("gpu", FAIL, detail, wanted, "none", "rebuild it, naming the compute capabilities to build for")
    actual = ", ".join(built)
    if wanted is None:
        return _not_stated("gpu", actual, "GPU", "--compute-capability", target)

    def result(status: str, remark: str = "", fix: Optional[str] = None) -> Check:
        detail = f"built for {actual}, the target is {wanted}{remark}"
        return Check("gpu", status, detail, wanted, actual, None if status == PASS else fix or _rebuild(target))

    others = [gpu for gpu in target.compute_capabilities if gpu not in built]
    if plan.flavor != RTX:
        return _judge_standard(plan, origin, target, result)
    unlisted = [gpu for gpu in others if gpu not in RTX_GPUS and gpu not in target.unlisted_gpus]
    if unlisted:
        fix = None if target.flavor and target.flavor != RTX else "build with standard TensorRT for that GPU"
        return result(FAIL, f"; TensorRT-RTX does not support {', '.join(unlisted)}", fix)
    if set(others) & set(RTX_GPUS):
        fix = "rebuild it for those GPUs, or narrow the target with --compute-capability"
        return result(FAIL, fix=fix)
    return result(PASS, f"; the target states that {', '.join(others)} runs TensorRT-RTX plans" if others else "")


def _judge_standard(plan: Inspection, origin: Origin, target: Target, result: Callable[..., Check]) -> Check:
    gpus = target.compute_capabilities
    built = plan.compute_capabilities or ()
    is_board = target.family in _BOARDS or bool(set(gpus) & set(_TEGRA))
    is_marked = plan.header is not None and bool(plan.header.hardware_level)
    if is_board and (origin.hardware_compatibility or is_marked):
        status = FAIL if origin.hardware_compatibility else UNKNOWN
        return result(status, "; it is marked hardware-compatible, which DRIVE OS and JetPack do not support")
    if set(gpus) <= set(built):
        return result(PASS)
    if origin.hardware_compatibility == _AMPERE_PLUS or (is_marked and origin.version_compatible is None):
        if any(parts(gpu) < _AMPERE for gpu in (*gpus, *built)):
            return result(FAIL, "; hardware compatibility reaches only from Ampere (8.0) on")
        if origin.hardware_compatibility and is_marked:
            return result(PASS, "; the plan is hardware-compatible (ampere_plus)")
        source = "its header suggests" if is_marked else "its manifest says, though its header does not"
        fix = "try it on the target with `verify --load`, or rebuild it there"
        return result(UNKNOWN, f"; it loads only if it is hardware-compatible, as {source}", fix)
    return result(FAIL)


def _check_platform(plan: Inspection, origin: Origin, target: Target) -> Check:
    wanted = "-".join(filter(None, (target.os, target.arch))) or None
    tag = plan.header.platform_tag if plan.header else None
    recorded = "-".join(filter(None, (origin.os, origin.arch))) or None
    built = recorded or plan.platform
    if plan.flavor == RTX and (target.os == "qnx" or target.family in _BOARDS):
        system = "QNX" if target.os == "qnx" else _BOARDS[str(target.family)]
        detail = f"TensorRT-RTX does not run on {system}"
        fix = "build it for that board with standard TensorRT"
        return Check("platform", FAIL, detail, wanted or target.family, "a Linux or Windows PC", fix)
    if plan.platform == "any":
        return Check("platform", PASS, "a TensorRT-RTX plan is not tied to a platform", wanted, "any")
    if wanted is None:
        return Check("platform", SKIPPED, "the target does not state its platform", None, built, PROBE)
    if built is None and tag is None:
        return Check("platform", SKIPPED, "this plan does not record its platform", wanted, None, "verify its bundle")
    if built is None:
        detail = f"its platform tag, {(tag or b'').hex()}, is not a known one"
        return Check("platform", UNKNOWN, detail, wanted, None, "verify its bundle, or the plan on the target itself")
    detail = f"built on {built}, the target is {wanted}"
    if set(wanted.split("-")) <= set(built.split("-")):
        return Check("platform", PASS, detail, wanted, built)
    if origin.os and origin.arch:
        return Check("platform", FAIL, detail, wanted, built, _rebuild(target))
    return Check("platform", UNKNOWN, "probably " + detail, wanted, built, _rebuild(target))
