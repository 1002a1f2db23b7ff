"""Looks at this machine before anything is built on it, and refuses one that is not the declared target."""

import importlib
import platform
import shutil
from typing import List, Optional, Tuple

from .. import builders
from ..base import cuda
from ..base.child import Progress, run_job, tensorrt_python
from ..base.clocks import board_settings
from ..base.errors import UnavailableError
from ..base.json_types import Json
from ..base.trt import RTX, STANDARD
from ..base.versions import agree, parts
from ..builders import program
from ..targets import Target
from ..targets.lookup import resolve, with_installed_version
from ..targets.machine import Machine
from ..targets.presets import most_multiprocessors
from ..targets.probe import load_failure, probe

_FIRST_WITH_USABLE_BINDINGS = (8,)
_WITHOUT_BINDINGS = "trtexec"
_Row = Tuple[str, str]


def survey(target: Target, builder: Optional[str]) -> Machine:
    """`builder` is one that was chosen by name. Raises UnavailableError if this machine cannot build for the target."""
    gpu = cuda.find_gpu()
    found = _for_rtx(target, builder, gpu) if target.flavor == RTX else _for_standard(target, builder, gpu)
    if gpu:
        found = found._replace(gpu=gpu.name, compute_capability=gpu.compute_capability, cuda=gpu.cuda)
        found = found._replace(driver=gpu.driver, multiprocessors=gpu.multiprocessors, clocks=board_settings())
    return found._replace(os=platform.system().lower(), arch=platform.machine(), board=_board_model())


def choose_builder(target: Target, named: Optional[str], bindings: Optional[bool] = None) -> str:
    """Until a survey has looked for the `bindings`, they are expected wherever the target's release has them."""
    if bindings is None:
        bindings = target.flavor == RTX or parts(target.tensorrt or "8") >= _FIRST_WITH_USABLE_BINDINGS
    usual = str(target.builder)
    return named or (usual if bindings or builders.named(usual).program else _WITHOUT_BINDINGS)


def as_built(target: Target, machine: Machine) -> Target:
    """The target, with what it leaves open filled in from the machine."""
    if target.flavor == RTX:
        return target._replace(tensorrt=machine.tensorrt)
    version = max(machine.tensorrt, target.tensorrt or "", key=len)
    gpus = target.compute_capabilities or (str(machine.compute_capability),)
    known = {key: getattr(target, key) or getattr(machine, key) for key in ("arch", "os")}
    return target._replace(tensorrt=version, compute_capabilities=gpus, cuda=machine.cuda, **known)


def rtx_gpus(target: Target) -> List[str]:
    """The GPUs to name to TensorRT-RTX. With none, it builds for all from Ampere on."""
    is_default = target.compute_capabilities == resolve("rtx").compute_capabilities
    has_unlisted = set(target.compute_capabilities) & set(target.unlisted_gpus)
    return [] if is_default or has_unlisted else list(target.compute_capabilities)


def _board_model() -> Optional[str]:
    try:
        with open("/proc/device-tree/model", errors="replace") as file:
            return file.read(256).rstrip("\0")
    except OSError:
        return None


def _for_rtx(target: Target, builder: Optional[str], gpu: Optional[cuda.Gpu]) -> Machine:
    version = with_installed_version(resolve("rtx")).tensorrt
    if version is None or not agree(version, target.tensorrt or version):
        if version is None and not shutil.which(tensorrt_python()):
            raise UnavailableError(
                f"BUILD_ENGINE_PYTHON names {tensorrt_python()}, which is no program", fix="correct it"
            )
        pin = f"=={target.tensorrt}.*" if target.tensorrt else ""
        raise UnavailableError(
            "the target needs another TensorRT-RTX than the one installed here" if version else "no TensorRT-RTX here",
            [("version", f"this is {version}, the target has {target.tensorrt}")] if version else [],
            f"pip install 'tensorrt-rtx{pin}', or set BUILD_ENGINE_PYTHON to a Python that has it",
        )
    if gpu is None:
        obstacle: Optional[str] = "there is no GPU where it was built"
    elif gpu.compute_capability not in target.compute_capabilities:
        obstacle = f"the GPU where it was built, {gpu.name} ({gpu.compute_capability}), is not one of the target's"
    else:
        obstacle = _lack_of_numpy()
    return Machine(choose_builder(target, builder), version, obstacle)


def _for_standard(target: Target, builder: Optional[str], gpu: Optional[cuda.Gpu]) -> Machine:
    rows = _differing(("arch", platform.machine(), target.arch), ("os", platform.system().lower(), target.os))
    if gpu is None:
        rows.append(("gpu", "none was found"))
    elif set(target.compute_capabilities) - {gpu.compute_capability}:
        wanted = ", ".join(target.compute_capabilities)
        rows.append(("gpu", f"it has {gpu.compute_capability} ({gpu.name}), the target is {wanted}"))
    else:  # the engine would load on another model of the same capability, but `verify` would not pass it
        rows += _differing(("gpu", gpu.name, target.gpu))
        count = gpu.multiprocessors
        wanted_count = target.multiprocessors or most_multiprocessors(target)
        if wanted_count and (count != wanted_count if target.multiprocessors else count > wanted_count):
            rows.append(("gpu", f"it has {count} multiprocessors in this power mode, the target has {wanted_count}"))
    _refuse(target, rows)  # before TensorRT is started, which takes seconds

    live = probe(target.name, STANDARD)
    bindings = has_bindings(live)
    builder = choose_builder(target, builder, bindings)
    places = builders.named(builder).program
    if not places and not bindings:
        raise UnavailableError(
            "this machine has no Python bindings of TensorRT 8 or later",
            [("tensorrt", failure) for failure in [load_failure(STANDARD)] if failure],
            fix="install python3-libnvinfer, set BUILD_ENGINE_PYTHON to a Python that has them, or use trtexec",
        )
    of_programs = [one for one in live.installations if one.role == "on the library path" and places]
    version = of_programs[0].version if of_programs else live.tensorrt
    rows = _differing(("family", live.family, target.family if live.family != "desktop" else None))
    if version is None:
        absent = "none was found; BUILD_ENGINE_PYTHON and LD_LIBRARY_PATH say where to look"
        rows.append(("tensorrt", load_failure(STANDARD) or absent))
    elif not agree(version, target.tensorrt or version):
        rows.append(("tensorrt", f"it has {version}, the target has {target.tensorrt}"))
    _refuse(target, rows)
    if places:
        program.require(places)
    obstacle = (
        _lack_of_numpy() if bindings else "there are no Python bindings of TensorRT 8 or later where it was built"
    )
    warnings = [f"the builder has more than one TensorRT: {live.disagreement()}"] if live.disagreement() else []
    return Machine(builder, str(version), obstacle, warnings)


def has_bindings(live: Target) -> bool:
    """Whether the machine that `probe` described can build and run engines from Python."""
    found = [one for one in live.installations if one.role == "Python bindings"]
    return bool(found) and (live.flavor == RTX or parts(found[0].version) >= _FIRST_WITH_USABLE_BINDINGS)


def _differing(*comparisons: Tuple[str, Optional[str], Optional[str]]) -> List[_Row]:
    return [
        (key, f"it is {has}, the target is {wanted}")
        for key, has, wanted in comparisons
        if has and wanted not in (None, has)
    ]


def _refuse(target: Target, rows: List[_Row]) -> None:
    if rows:
        fix = "build on that target, or declare this machine: `probe -o target.json` on it writes a target file"
        raise UnavailableError(f"this machine is not {target.name}", rows, fix)


def has_numpy() -> bool:
    return bool(run_job("trtbuild.board.job.machine:numpy_job", {}, "the search for NumPy")["found"])


def require_numpy() -> None:
    if not has_numpy():
        raise UnavailableError("running an engine needs NumPy", fix="install python3-numpy")


def _lack_of_numpy() -> Optional[str]:
    return None if has_numpy() else "there is no NumPy where it was built"


def numpy_job(_request: Json, _progress: Progress) -> Json:
    try:
        return {"found": importlib.import_module("numpy").__version__}
    except ImportError:
        return {"found": None}
