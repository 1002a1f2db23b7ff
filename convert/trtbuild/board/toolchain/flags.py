"""What a compiler does with a list of flags, whichever way each is spelt and whichever comes last."""

import re
from typing import FrozenSet, List, NamedTuple, Optional, Sequence

from ..formats.elf import optimization

_NVCC_NAMES = {
    "--compiler-options": "-Xcompiler",
    "--ptxas-options": "-Xptxas",
    "--device-debug": "-G",
    "--optimize": "-O",
    "--define-macro": "-D",
    "--undefine-macro": "-U",
    "--generate-code": "-gencode",
    "-use_fast_math": "--use_fast_math",
    "-ftz": "--ftz",
    "-prec-div": "--prec-div",
    "-prec-sqrt": "--prec-sqrt",
    "-Ofc": "--Ofast-compile",
}
_JOINED = ("-D", "-U", "-I", "-L")
_WITH_VALUE = (
    *("-Xcompiler", "-Xptxas", "-Xcicc", "-Xlinker", "-Xcudafe", "-gencode", "-arch", "-code", "-ccbin"),
    *("--ftz", "--prec-div", "--prec-sqrt", "--Ofast-compile", "-isystem", "-include", "-x", "-o", "-MT", "-MF"),
)
_HOST_FAST_MATH = (
    *("-ffast-math", "-funsafe-math-optimizations", "-ffinite-math-only"),
    *("-fassociative-math", "-freciprocal-math", "-fno-signed-zeros"),
)
_DEVICE_FAST_MATH = ("--use_fast_math", "--ftz=true", "--prec-div=false", "--prec-sqrt=false")
_DEVICE_UNOPTIMISED = r"-G|-X(ptxas|cicc)=(.*,)?(-O[012]|--opt-level[=,][012]|-g)(,.*)?|--Ofast-compile=(min|mid|max)"


class Effect(NamedTuple):
    level: Optional[str]  # the -O that counts
    ndebug: bool
    fast_math: FrozenSet[str]
    device_unoptimised: FrozenSet[str]


def normalise(words: Sequence[str], nvcc: bool) -> List[str]:
    """One item for each flag with its value, under one spelling."""
    flags = []
    rest = iter(words)
    for word in rest:
        name, equals, value = word.partition("=")
        name = _NVCC_NAMES.get(name, name) if nvcc else name
        if name in _JOINED or (nvcc and name == "-O"):
            flags.append(name + (value if equals else next(rest, "")))
        elif name in _WITH_VALUE:
            flags.append(f"{name}={value if equals else next(rest, '')}")
        else:
            flags.append(name + equals + value)
    return flags


def effect(flags: Sequence[str]) -> Effect:
    """Of normalised flags. nvcc hands the host compiler its own -O, -D and -U after those of -Xcompiler."""
    passed = [flag[len("-Xcompiler=") :] for flag in flags if flag.startswith("-Xcompiler=")]
    host = [part for text in passed for part in re.split(r"[,\s]+", text.replace('"', ""))] + list(flags)
    level = optimization(host)
    fast = {flag for flag in _HOST_FAST_MATH if _last(host, flag, _opposite(flag)) == flag}
    fast.update(flag for flag in _DEVICE_FAST_MATH if flag in flags)
    fast.update({"-Ofast"} & {str(level)})
    macro = [flag.partition("=")[0] for flag in host]
    return Effect(
        level,
        _last(macro, "-DNDEBUG", "-UNDEBUG") == "-DNDEBUG",
        frozenset(fast),
        frozenset(flag for flag in flags if re.fullmatch(_DEVICE_UNOPTIMISED, flag.replace(" ", ","))),
    )


def level_suits(actual: Optional[str], asked: Optional[str]) -> bool:
    """-O2 and -O3 stand for each other, as projects often choose between them."""
    return (actual or "-O0") == asked or {actual, asked} <= {"-O2", "-O3"}


def _opposite(flag: str) -> str:
    return "-f" + flag[len("-fno-") :] if flag.startswith("-fno-") else "-fno-" + flag[len("-f") :]


def _last(flags: Sequence[str], *choices: str) -> Optional[str]:
    return next((flag for flag in reversed(flags) if flag in choices), None)
