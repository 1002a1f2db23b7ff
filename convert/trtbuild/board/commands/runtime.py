import os
from typing import Optional, Sequence

from ..base.errors import UsageError
from ..base.files import refuse_existing
from .options import VERBOSE, option, switch
from .output import log, say


def command(
    out: Optional[str] = option("--out", "DIR", "Where to install it. Default: trtbuild-runtime."),
    verify_only: bool = switch("--verify-only", "Only the verifier, which needs no CUDA and no TensorRT."),
    sources: bool = switch("--sources", "Compile nothing: write the CMake project to DIR, which must be new."),
    definitions: Optional[Sequence[str]] = option("-D", "NAME=VALUE", "Set a CMake variable. Repeatable.", many=True),
    verbose: bool = VERBOSE,
) -> None:
    """Compile the C++ runtime for this machine, and install it for CMake's find_package."""
    from ..toolchain.runtime import install_runtime, write_sources  # the other commands start sooner without it

    out = os.path.expanduser(out or "trtbuild-runtime")
    if sources:
        refuse_existing(out)
        write_sources(out)
        return say(f"wrote {out}")
    for text in definitions or ():
        if text.find("=") < 1:
            raise UsageError(f"-D {text} is no definition", fix="write -D NAME=VALUE")
    say("compiling the C++ runtime", err=True)
    install_runtime(out, verify_only, dict(text.split("=", 1) for text in definitions or ()), log(verbose))
    say(f"done: {out}")
    say(f"  for find_package(trtbuild), give CMake -DCMAKE_PREFIX_PATH={os.path.abspath(out)}")
