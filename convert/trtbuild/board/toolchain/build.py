"""From a spec to audited libraries and their records for the manifest."""

import os
import shutil
import tempfile
from typing import Any, Callable, Dict, List, NamedTuple, Sequence, Tuple

from ..base.check import Check, to_records
from ..base.child import Progress
from ..base.errors import UnavailableError, UsageError
from ..base.json_types import Json
from ..base.redaction import map_text
from ..base.trt import STANDARD
from ..formats.elf import read_elf
from ..formats.manifest import sha256_file
from ..formats.public_manifest import public_setting
from ..targets import Target
from . import audit_library as audit
from .audit_commands import audit_commands
from .cmake import Project, settings
from .commands import CUDA, CXX, flags_in_effect
from .findings import judge, require_passed, skipped
from .headers import VERSION_HEADER, Headers, find_headers, mismatch, read_headers
from .loading import Creator, trial_load
from .sources import source_digest, stage_sources
from .spec import Plugin, PluginSpec, validate
from .toolchain import Tool, Toolchain, find_cuobjdump, find_readelf, host_arch, identify, require_toolchain

_CREATORS = "it loads in TensorRT and registers its plugins"


class _Candidate(NamedTuple):
    path: str
    how: Json  # the part of the record that says how it was compiled
    findings: List[Check]


def fingerprint(spec: PluginSpec, target: Target) -> Json:
    """What decides the result of `build_plugins` and is known beforehand. It compiles and fetches nothing."""
    validate(spec)
    facts: Dict[str, Any] = {
        "source": source_digest(spec),
        "asked": [
            spec.subdirectory,
            spec.build_type,
            *map(list, (spec.cxx_flags, spec.cuda_flags, spec.cmake_targets)),
        ],
        "target": [target.flavor, target.tensorrt, target.arch or host_arch(), list(target.compute_capabilities)],
    }
    if spec.is_prebuilt:
        auditors = [find_cuobjdump().version, find_readelf().version]
        return {**facts, "name": os.path.basename(spec.source), "auditors": auditors}
    tools, headers = _prerequisites(spec, target)
    return {
        **facts,
        "settings": settings(spec, target, tools),
        "tools": {**{tool.name: tool.version for tool in tools}, "compiler": identify(tools.cxx.path)},
        "headers": {os.path.basename(path): sha256_file(path) for path in headers.files},
        "toolchain_file": sha256_file(spec.toolchain_file) if spec.toolchain_file else None,
    }


def build_plugins(
    spec: PluginSpec,
    target: Target,
    out: str,
    offline: bool = False,
    progress: Progress = lambda text: None,
    note_read: Callable[[str], None] = lambda path: None,
) -> List[Plugin]:
    """Compiles the project, or takes the prebuilt library, and audits it. Writes into `out` only if all passed.

    `note_read` hears of each file that went into the libraries and that `fingerprint` does not cover.
    """
    validate(spec)
    with tempfile.TemporaryDirectory(prefix="build-engine-") as work:
        if spec.is_prebuilt:
            candidates = [_prebuilt(spec, work)]
            cuobjdump = find_cuobjdump()
        else:
            tools, headers = _prerequisites(spec, target)
            staged = stage_sources(spec, os.path.join(work, "source"), offline)
            project = Project(spec.source, staged, tools, os.path.join(work, "build"))
            candidates = _compile(project, target, headers, progress)
            cuobjdump = tools.cuobjdump
            covered = [*headers.files, os.path.abspath(spec.toolchain_file or work)]
            for path in sorted(set(project.inputs()).difference(covered)):
                if not os.path.realpath(path).startswith(os.path.realpath(work) + "/"):
                    note_read(path)
        candidates = [_inspect(candidate, spec, target, cuobjdump) for candidate in candidates]
        creators, loading = _load(candidates, target)
        require_passed([loading], spec.source)
        os.makedirs(out, exist_ok=True)
        return [_publish(candidate, found, loading, out) for candidate, found in zip(candidates, creators)]


def _prerequisites(spec: PluginSpec, target: Target) -> Tuple[Toolchain, Headers]:
    if not target.compute_capabilities:
        raise UsageError(f"{target.name} states no GPU to compile plugins for", fix="state its compute capability")
    if target.arch not in (None, host_arch()) and not spec.toolchain_file:
        raise UnavailableError(
            f"plugins for {target.name} ({target.arch}) cannot be compiled on this {host_arch()} machine",
            fix="build on the board, or give the plugin a toolchain_file",
        )
    return require_toolchain(target, spec.toolchain_file), find_headers(spec.headers, target)


def _prebuilt(spec: PluginSpec, work: str) -> _Candidate:
    switches = read_elf(spec.source).switches
    flags = list(dict.fromkeys(word for line in switches for word in line.split() if word.startswith("-")))
    how: Json = {"build_type": None, "cxx_flags": flags, "cuda_flags": [], "compilers": {}}
    unknown = skipped("units", "known flags for every file", "it is prebuilt", "name its CMake project as the source")
    return _Candidate(stage_sources(spec, work).source, how, [unknown])


def _compile(project: Project, target: Target, headers: Headers, progress: Progress) -> List[_Candidate]:
    project.configure(target, headers, progress)
    libraries = project.libraries()
    names = [os.path.basename(library) for library in libraries]
    if len(set(names)) < len(names):
        raise UsageError(f"{project.name} builds two libraries of one name", fix="choose one with cmake_targets")

    def audited(library: str) -> List[Check]:
        findings = audit_commands(project.commands([library]), project.spec, project.build_type(), project.spec.source)
        require_passed(findings, project.name)
        return findings

    for library in libraries:  # first, so that nobody waits for a build that is bound to be refused
        audited(library)
    project.compile(libraries, progress)
    opened = [os.path.dirname(path) for path in project.inputs() if os.path.basename(path) == VERSION_HEADER]
    included = _audit_headers([read_headers(folder) for folder in opened], target)
    candidates = []
    for library in libraries:
        units = project.commands([library]).units
        how = {
            "build_type": project.build_type(),
            "cxx_flags": flags_in_effect(units, CXX),
            "cuda_flags": flags_in_effect(units, CUDA),
            "compilers": {kind: identify(path) for kind, path in {u.language: u.compiler for u in units}.items()},
        }
        # Audited again, as only now do the response files exist.
        candidates.append(_Candidate(os.path.join(project.folder, library), how, [*audited(library), included]))
    return candidates


def _audit_headers(included: Sequence[Headers], target: Target) -> Check:
    expected = f"headers that suit {target.name}"
    faults = [f"the project includes headers that {why}" for why in (mismatch(h, target) for h in included) if why]
    actual = ", ".join(f"{headers.flavor} {headers.version}" for headers in included)
    if not included:
        return skipped("headers", expected, "no file was seen to include a TensorRT header", None)
    version_matters = any(target.flavor in (None, headers.flavor) for headers in included)
    if version_matters and not target.tensorrt and not faults:
        return skipped("headers", expected, f"{actual}; the target states no version", "state its TensorRT version")
    return judge("headers", expected, faults, "let the project take its headers from TENSORRT_INCLUDE_DIR", actual)


def _inspect(candidate: _Candidate, spec: PluginSpec, target: Target, cuobjdump: Tool) -> _Candidate:
    name = spec.source if spec.is_prebuilt else f"{os.path.basename(candidate.path)} of {spec.source}"
    elf = read_elf(candidate.path)
    machine = audit.audit_machine(elf, target)
    require_passed([machine], name)
    findings = [
        *candidate.findings,
        machine,
        audit.audit_switches(elf, spec),
        *audit.audit_gpu_code(candidate.path, spec, target, cuobjdump),
        *audit.audit_imports(candidate.path, spec, find_readelf()),
    ]
    require_passed(findings, name)
    return _Candidate(candidate.path, {"arch": elf.machine, **candidate.how}, findings)


def _load(candidates: Sequence[_Candidate], target: Target) -> Tuple[List[List[Creator]], Check]:
    reason = f"a library for {target.arch} cannot be loaded on {host_arch()}"
    if target.arch in (None, host_arch()):
        with tempfile.TemporaryDirectory(prefix="build-engine-") as folder:  # side by side, as in a bundle
            paths = [shutil.copy(candidate.path, folder) for candidate in candidates]
            try:
                creators = trial_load(target.flavor or STANDARD, target.tensorrt, paths)
            except UnavailableError as error:
                reason = error.message
            else:
                names = ", ".join(str(creator) for each in creators for creator in each)
                fix = "register each creator with REGISTER_TENSORRT_PLUGIN, or export getCreators and setLoggerFinder"
                return creators, judge("creators", _CREATORS, [] if names else ["it registers no plugin"], fix, names)
    return [[] for _ in candidates], skipped("creators", _CREATORS, reason, "build where the target's TensorRT is")


def _publish(candidate: _Candidate, creators: Sequence[Creator], loading: Check, out: str) -> Plugin:
    name = os.path.basename(candidate.path)
    path = shutil.copyfile(candidate.path, os.path.join(out, name))
    os.chmod(path, 0o755)
    record = {
        "file": "plugins/" + name,
        "sha256": sha256_file(candidate.path),
        **map_text(candidate.how, public_setting),
        "creators": [dict(creator._asdict()) for creator in creators],
    }
    findings = audit.resolved_by_loading(candidate.findings) if loading.status == "pass" else candidate.findings
    return Plugin(path, record, to_records([*findings, loading]))
