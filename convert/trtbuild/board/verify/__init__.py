"""Decides whether a plan or a bundle is whole and will load on a target, with no GPU and no TensorRT."""

from typing import Any, List, Mapping, NamedTuple, Optional, Tuple

from ..base.check import FAIL, PASS, SKIPPED, Check, from_error
from ..base.errors import Error, UnavailableError
from ..formats import manifest, task_files
from ..formats.plan.inspection import Inspection, inspect_file
from ..targets import Target
from ..targets.lookup import with_installed_version
from .compatibility import Origin, check_compatibility
from .contents import check_contents
from .integrity import check_integrity
from .later import check_later
from .plugins import check_plugins
from .record import check_header, check_weights, recorded_checks
from .result import Verification
from .signature import Key, check_signature, read_key, subjects, unsigned
from .symptoms import with_symptom
from .unfamiliar import as_loaded

__all__ = ["Check", "Verification", "verify"]


class _Findings(NamedTuple):
    checks: List[Check]
    plan: Optional[Inspection] = None
    origin: Origin = Origin()
    plugins: Tuple[str, ...] = ()


def verify(
    path: str,
    target: Optional[Target] = None,
    *,
    allow_untrained: bool = False,
    strict: bool = False,
    key: Optional[str] = None,
    load: bool = False,
    hashed: Optional[Mapping[str, str]] = None,
) -> Verification:
    """Whatever is wrong with the file is in the result. Only a wrong `path` or `key` raises, a UsageError.

    `hashed` has the digests of a bundle's files that the caller has just established itself.
    """
    signer = None if key is None else read_key(key)
    target = with_installed_version(target) if target else None
    folder = manifest.bundle_of(path)
    found = (
        _verify_plan(path, target, signer)
        if folder is None
        else _verify_bundle(folder, target, signer, allow_untrained, hashed)
    )
    if load and found.plan and Verification(path, target, tuple(found.checks), strict):
        from .load import check_load  # starting a process costs imports that nothing else here needs

        found.checks.append(check_load(found.plan, found.plugins, found.origin, target or Target("")))
    elif load:
        found.checks.append(Check("load", SKIPPED, "not tried, as it comes only after all else has passed"))
    return Verification(path, target, tuple(found.checks), strict)


def _check_engine(path: str, origin: Origin, target: Optional[Target], engine: Mapping[str, Any]) -> _Findings:
    """`engine` is the manifest's, and empty for a bare plan."""
    try:
        plan = as_loaded(inspect_file(path), engine)
    except UnavailableError as error:
        return _Findings([from_error("format", error)])
    checks = list(check_integrity(plan))
    if plan.header:
        checks += check_compatibility(plan, origin, target)
    return _Findings([with_symptom(check, plan, target) for check in checks], plan if plan.header else None, origin)


def _verify_plan(path: str, target: Optional[Target], key: Optional[Key]) -> _Findings:
    found = _check_engine(path, Origin(), target, {})
    if found.plan:
        has_crc = any(check.id == "crc" for check in found.checks)
        detail = "a bare plan has no recorded digest" + ("" if has_crc else ", so changed weights go unnoticed")
        found.checks.append(Check("digest", SKIPPED, detail, fix="verify the bundle that it was built in"))
    if key is not None:
        found.checks.append(unsigned("only a bundle can be"))
    return found


def _verify_bundle(
    folder: str,
    target: Optional[Target],
    key: Optional[Key],
    allow_untrained: bool,
    hashed: Optional[Mapping[str, str]],
) -> _Findings:
    try:
        content, digest = manifest.read_with_digest(folder)
    except Error as error:
        return _Findings([from_error("manifest", error)])
    files, paths = check_contents(folder, content, hashed)
    checks = [Check("manifest", PASS, f"format {manifest.FORMAT}, whole"), *files]
    if key is not None or manifest.SIGNATURE in paths:
        checks.append(check_signature(paths.get(manifest.SIGNATURE), subjects(content, digest), key))
    required = [check for check in checks if key is not None or check.id != "signature" or check.status == FAIL]
    if all(check.status == PASS for check in required):
        task_files.trust_bundle(folder, content)  # which reads them, and imports nothing
    origin = Origin.of(content)
    engine = _Findings([])
    if manifest.ENGINE in paths:
        engine = _check_engine(paths[manifest.ENGINE], origin, target, content["engine"])
    checks += engine.checks
    if engine.plan:
        checks.append(check_header(content, engine.plan))
    checks += [*check_plugins(content, paths, target), check_weights(content, allow_untrained)]
    about_record, later = check_later(content, digest, paths, target, key)
    checks += [*about_record, *recorded_checks(content, later)]
    plugins = tuple(paths[plugin["file"]] for plugin in content["plugins"] if plugin["file"] in paths)
    return _Findings(checks, engine.plan, origin, plugins)
