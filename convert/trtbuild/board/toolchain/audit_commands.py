"""Audits how each translation unit is compiled against what the spec asked for."""

import os
from typing import Dict, List

from ..base.check import Check
from .commands import CUDA, CXX, C, Commands
from .findings import abridge, judge, skipped
from .flags import effect, level_suits, normalise
from .spec import PluginSpec, cuda_flags, cxx_flags

_ASK = "remove that flag from the project, or ask for it in cxx_flags or cuda_flags"


def asked_flags(spec: PluginSpec) -> Dict[str, List[str]]:
    host = normalise(cxx_flags(spec), nvcc=False)
    return {CXX: host, C: host, CUDA: normalise(cuda_flags(spec), nvcc=True)}


def audit_commands(commands: Commands, spec: PluginSpec, build_type: str, source_folder: str) -> List[Check]:
    """`build_type` is the one that the project ended up with."""
    asked = asked_flags(spec)
    levels = []
    asserts = []
    debug = []
    fast = []
    lost = []
    for unit in commands.units:
        name = os.path.relpath(unit.source, source_folder) if os.path.isabs(unit.source) else unit.source
        actual = effect(unit.flags)
        wanted = effect(asked[unit.language])
        if not level_suits(actual.level, wanted.level):
            levels.append(f"{name} is compiled with {actual.level or 'no -O'}")
        if wanted.ndebug and not actual.ndebug:
            asserts.append(f"{name} is compiled {'with -UNDEBUG' if '-UNDEBUG' in unit.flags else 'without -DNDEBUG'}")
        debug += [f"{name} is compiled with {f}" for f in sorted(actual.device_unoptimised - wanted.device_unoptimised)]
        fast += [f"{name} is compiled with {f}" for f in sorted(actual.fast_math - wanted.fast_math)]
        if unit.language != C:
            own = normalise(spec.cuda_flags if unit.language == CUDA else spec.cxx_flags, unit.language == CUDA)
            absent = [flag for flag in own if flag not in unit.flags and not flag.startswith("-O")]
            lost += [f"{name} is compiled without {flag}" for flag in absent]

    wanted_levels = " and ".join(dict.fromkeys(str(effect(flags).level) for flags in asked.values()))
    unoptimised = (
        "; while the project sets -O itself, it has no -O0 twin to be compared with" if wanted_levels == "-O0" else ""
    )
    restore = f"let the project append to CMAKE_<LANG>_FLAGS_{spec.build_type.upper()}, not replace it"
    overridden = build_type.lower() != spec.build_type.lower()
    findings = [
        judge(
            "build-type",
            spec.build_type,
            [f"the project sets CMAKE_BUILD_TYPE to {build_type or 'nothing'}"] if overridden else [],
            "let the project set CMAKE_BUILD_TYPE only if it is empty, or ask for that type in build_type",
        ),
        judge("optimisation", wanted_levels, levels, _ASK + unoptimised),
        judge("ndebug", "NDEBUG where asked for", asserts, "keep -DNDEBUG in the project, or ask for -UNDEBUG"),
        judge("device-flags", "no -G or other unoptimised GPU code unless asked for", debug, _ASK),
        judge("fast-math", "no fast-math unless asked for", fast, _ASK),
        judge("flags", "every flag asked for, on every file", lost, restore),
    ]
    covered = "a visible command for every object file"
    if commands.unseen or not commands.units:
        reason = "the flags are unknown for " + (", ".join(abridge(commands.unseen)) or "every file")
        fix = "compile them in the project with enable_language(CUDA), not with FindCUDA or a script"
        return [*findings, skipped("units", covered, reason, fix)]
    return [*findings, judge("units", covered, [], "", f"{len({unit.source for unit in commands.units})} compiled")]
