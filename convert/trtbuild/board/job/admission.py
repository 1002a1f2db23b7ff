"""What a bundle has to show on its board before it becomes the current release."""

import os
from typing import NamedTuple, Optional, Tuple

from ..base.check import FAIL
from ..base.child import Progress
from ..base.errors import Error, UnavailableError
from ..base.trt import RTX
from ..builders import trtexec
from ..formats import manifest, samples_file
from ..targets.installations import with_tensorrt_of
from ..targets.probe import probe, require_complete
from ..verify import Verification, verify
from ..verify.record import GPU_PARITY
from .gpu_checks.later import run_checks
from .machine import has_bindings
from .recording import Checked

ALLOW_UNCHECKED = "--allow-unchecked deploys it all the same"


class Policy(NamedTuple):
    strict: bool = False
    allow_untrained: bool = False
    allow_unchecked: bool = False


class Admitted(NamedTuple):
    answers_checked: bool
    checked: Optional[Checked] = None  # the GPU checks, if they ran just now


class ChecksFailedError(Error):
    """The engine ran on the board and failed, which is worth recording wherever its bundle is."""

    def __init__(self, shown_as: str, checked: Checked) -> None:
        found = checked.found.error()
        assert found
        super().__init__(f"{shown_as} failed its checks on the board", found.details, found.fix)
        self.checked = checked


def admit(
    bundle: str, shown_as: str, samples: Optional[str], policy: Policy, progress: Progress, was_checked: bool = False
) -> Admitted:
    """Raises Error for a bundle that must not run. `was_checked` says that this board has compared its answers."""
    found, in_python = _require_loading(bundle, shown_as, policy, progress)
    if found.answers_checked or was_checked:
        return Admitted(True)
    progress("running the GPU checks that it has not had")
    try:
        if not in_python:
            fix = "install python3-libnvinfer, or set BUILD_ENGINE_PYTHON on the board to a Python that has them"
            raise UnavailableError("the board has no Python bindings of this engine's TensorRT", fix=fix)
        checked = run_checks(bundle, samples, progress)
    except Error as obstacle:
        _require_allowed(shown_as, obstacle, policy, progress)
        return Admitted(False)
    if checked.found.verdict == FAIL:
        raise ChecksFailedError(shown_as, checked)
    if not checked.found.answers_checked:
        _require_allowed(shown_as, _why_undecided(bundle, samples, checked.found), policy, progress)
    return Admitted(checked.found.answers_checked, checked)


def _require_loading(bundle: str, shown_as: str, policy: Policy, progress: Progress) -> Tuple[Verification, bool]:
    """The verification for this board, and whether Python can run the engine here."""
    content = manifest.read(bundle)
    engine = content["engine"]
    progress("verifying it against the board's own TensorRT and GPU, and loading it")
    board = probe(None, engine["flavor"])._replace(unlisted_gpus=tuple(content["target"].get("unlisted_gpus") or ()))
    require_complete(board)
    live = with_tensorrt_of(board, engine["version"])
    in_python = engine["flavor"] == RTX or has_bindings(live)
    found = verify(bundle, live, load=in_python, strict=policy.strict, allow_untrained=policy.allow_untrained)
    error = found._replace(path=shown_as).error()
    if error:
        raise error
    if not in_python:
        plugins = [os.path.join(bundle, plugin["file"]) for plugin in content["plugins"]]
        trtexec.trial_load(str(live.tensorrt), os.path.join(bundle, manifest.ENGINE), plugins, engine, progress)
    if board.disagreement():
        progress(f"warning: your program has to load TensorRT {live.tensorrt}; the board has {board.disagreement()}")
    return found, in_python


def _why_undecided(bundle: str, samples: Optional[str], found: Verification) -> Error:
    if samples is None and samples_file.binding(manifest.read(bundle)):
        return Error("its samples are not on the board", fix="deploy its bundle again, with the samples beside it")
    if samples is None:
        return Error("it was built with no samples to compare on", fix="rebuild it without `parity` in `checks.skip`")
    parity = next(check for check in found.checks if check.id == GPU_PARITY)
    return Error(parity.detail, fix=parity.fix and f"{parity.fix}, and rebuild it")


def unchecked(shown_as: str, obstacle: Error) -> UnavailableError:
    return UnavailableError(
        f"the answers of {shown_as} were never compared with its model's",
        [("cause", obstacle.message), *obstacle.details],
        "\n".join(filter(None, (obstacle.fix, ALLOW_UNCHECKED))),
    )


def _require_allowed(shown_as: str, obstacle: Error, policy: Policy, progress: Progress) -> None:
    if not policy.allow_unchecked:
        raise unchecked(shown_as, obstacle)
    progress(f"warning: the answers of {shown_as} were not checked: {obstacle.message}")
