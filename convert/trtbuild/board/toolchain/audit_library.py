"""Audits a library from its own bytes, whether it was compiled here or came prebuilt."""

from typing import List

from ..base.check import Check
from ..formats.elf import Elf
from ..targets import Target
from .audit_commands import asked_flags
from .findings import abridge, judge, skipped
from .flags import effect, level_suits
from .gpu_code import covers, describe, read_images
from .spec import PluginSpec
from .symbols import demangle, read_imports
from .toolchain import Tool, host_arch

_RESOLVED = "no undefined symbols"
_NO_ASSERTS = "no call of assert() unless asked for"
_GPU_OPTIMISED = "no GPU code compiled with -G unless asked for"


def audit_machine(elf: Elf, target: Target) -> Check:
    wanted = target.arch or host_arch()
    faults = [f"it is for {elf.machine}"] if elf.machine != wanted else []
    faults += [] if elf.is_shared_library else ["it is not a shared library"]
    fix = f"compile it on {target.name}, or cross-compile it with a toolchain_file"
    return judge("arch", f"a shared library for {wanted}", faults, fix)


def audit_switches(elf: Elf, spec: PluginSpec) -> Check:
    asked = [effect(flags) for flags in asked_flags(spec).values()]
    expected = " or ".join(dict.fromkeys(str(each.level) for each in asked)) + ", and no fast-math unless asked for"
    if not elf.switches:
        return skipped("switches", expected, "it records no switches", "compile it with -frecord-gcc-switches")
    faults = []
    recorded = [effect(line.split()) for line in elf.switches]
    for actual in recorded:
        if not any(level_suits(actual.level, each.level) for each in asked):
            faults.append(f"it records a file compiled with {actual.level or 'no -O'}")
        unasked = actual.fast_math.difference(*(each.fast_math for each in asked))
        faults += [f"it records a file compiled with {flag}" for flag in sorted(unasked)]
    if not faults and spec.is_prebuilt and any(line.startswith("-") for line in elf.switches):
        reason = "GCC before 11 merges the records of all files, which hides one that was not optimised"
        return skipped("switches", expected, reason, "name its CMake project as the source")
    levels = ", ".join(sorted({each.level or "-O0" for each in recorded}))
    fix = "compile every file in Release, or ask for what it has in build_type or cxx_flags"
    return judge("switches", expected, faults, fix, "it records " + levels)


def audit_gpu_code(path: str, spec: PluginSpec, target: Target, cuobjdump: Tool) -> List[Check]:
    expected = "machine code for " + ", ".join(target.compute_capabilities or ["the target's GPU"])
    if cuobjdump.problem:
        reason = f"cuobjdump: {cuobjdump.problem}"
        return [
            skipped("gpu-code", expected, reason, cuobjdump.fix),
            skipped("gpu-debug", _GPU_OPTIMISED, reason, cuobjdump.fix),
        ]
    images = read_images(path, cuobjdump.path)
    lacking = [gpu for gpu in target.compute_capabilities if not covers(images, gpu)]
    gpus = judge(
        "gpu-code",
        expected,
        [f"not every kernel has code for {', '.join(lacking)}; it holds {describe(images)}"] if lacking else [],
        "compile it for the target's GPU; a CMake project should leave CUDA_ARCHITECTURES as it is given",
        describe(images),
    )
    if images and not target.compute_capabilities:
        gpus = skipped("gpu-code", expected, f"{target.name} states no GPU", "state its compute capability")
    allowed = any(effect(flags).device_unoptimised for flags in asked_flags(spec).values())
    debug = ["it holds GPU code compiled with -G"] if any(image.debug for image in images) and not allowed else []
    return [gpus, judge("gpu-debug", _GPU_OPTIMISED, debug, "compile it without -G, or ask for -G in cuda_flags")]


def audit_imports(path: str, spec: PluginSpec, readelf: Tool) -> List[Check]:
    if readelf.problem:
        reason = f"readelf: {readelf.problem}"
        return [
            skipped("symbols", _RESOLVED, reason, readelf.fix),
            skipped("asserts", _NO_ASSERTS, reason, readelf.fix),
        ]
    symbols, providers = read_imports(path, readelf.path)
    allowed = not all(effect(flags).ndebug for flags in asked_flags(spec).values())
    asserts = any(symbol.partition("@")[0] == "__assert_fail" for symbol in symbols) and not allowed
    faults = ["it calls assert(), so some of it was compiled without NDEBUG"] if asserts else []
    fix = "compile all of it with -DNDEBUG, or ask for -UNDEBUG in cxx_flags"
    return [_audit_symbols(symbols, providers), judge("asserts", _NO_ASSERTS, faults, fix)]


def resolved_by_loading(findings: List[Check]) -> List[Check]:
    """The findings of a library that has been loaded with every symbol bound."""
    proof = judge("symbols", _RESOLVED, [], "")
    return [proof if finding.id == proof.id and finding.status == "skipped" else finding for finding in findings]


def _audit_symbols(symbols: List[str], providers: List[str]) -> Check:
    names = [demangle(symbol) for symbol in symbols if "@" not in symbol]
    if names and providers:
        reason = f"only loading it can show that {', '.join(providers)} has "
        return skipped("symbols", _RESOLVED, reason + ", ".join(abridge(names)), "build on the target")
    fix = "define it, or link the library that does (nvinfer, for TensorRT's own functions)"
    return judge("symbols", _RESOLVED, [f"{name} is undefined" for name in names], fix)
