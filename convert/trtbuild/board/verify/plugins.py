"""Is each plugin library there, for the target's CPU, and built as Release?"""

from typing import Any, Dict, Iterator, Optional

from ..base.check import FAIL, PASS, UNKNOWN, Check
from ..base.errors import Error, from_os_error
from ..formats.elf import Elf, optimization, read_elf
from ..formats.manifest import RECOPY
from ..targets import Target

_OPTIMIZED = ("-O2", "-O3", "-Ofast")
_RELEASE = "compile it with `build_type: Release`, and rebuild the bundle"


def check_plugins(manifest: Dict[str, Any], paths: Dict[str, str], target: Optional[Target]) -> Iterator[Check]:
    arch = (target.arch if target else None) or manifest["target"].get("arch")
    for plugin in manifest["plugins"]:
        name = plugin["file"]
        check = f"plugin:{name}"
        if name not in paths:
            creators = ", ".join(f"{c['name']} version {c.get('version')}" for c in plugin.get("creators") or ())
            detail = "the library is missing" + (f", and the engine needs {creators} from it" if creators else "")
            yield Check(check, FAIL, detail, name, "missing", RECOPY, "getPluginCreator could not find plugin")
            continue
        audited = plugin["sha256"]
        listed = manifest["files"][name]["sha256"]
        if audited != listed:
            yield Check(check, FAIL, "this is not the library that the build audited", audited, listed, RECOPY)
            continue
        try:
            elf = read_elf(paths[name])
        except OSError as error:
            yield Check(check, UNKNOWN, from_os_error(error).message)
        except Error as error:
            yield Check(check, FAIL, f"it is not a Linux library: {error.details[0][1]}", fix=error.fix)
        else:
            yield _check_machine(check, plugin, elf, arch)
            yield _check_build(f"plugin-build:{name}", plugin, elf)


def _check_machine(check: str, plugin: Dict[str, Any], elf: Elf, arch: Optional[str]) -> Check:
    if not elf.is_shared_library:
        return Check(check, FAIL, "it is not a shared library", fix="link it with -shared")
    for wanted, who in ((arch, "the target is"), (plugin.get("arch"), "the manifest says")):
        if wanted not in (None, elf.machine):
            fix = f"compile it on the target, or cross-compile it for {wanted}"
            return Check(check, FAIL, f"compiled for {elf.machine}, {who} {wanted}", wanted, elf.machine, fix)
    if arch is None:
        detail = f"compiled for {elf.machine}, and the target's CPU architecture is not stated"
        return Check(check, UNKNOWN, detail, None, elf.machine, "give a --target that states its arch")
    return Check(check, PASS, f"compiled for {elf.machine}", arch, elf.machine)


def _check_build(check: str, plugin: Dict[str, Any], elf: Elf) -> Check:
    build_type = plugin.get("build_type")
    if build_type is not None and build_type.lower() != "release":
        actual = build_type or "no build type"
        return Check(check, FAIL, f"built as {actual}, not Release", "Release", actual, _RELEASE)
    # What the compiler recorded counts for more than what was asked for. With no -O it does not optimise.
    recorded = {optimization(line.split()) or "-O0" for line in elf.switches}
    cuda_flags = plugin.get("cuda_flags") or []
    asked = {optimization(plugin.get("cxx_flags") or []) or "", optimization(cuda_flags) or "", *cuda_flags}
    debugging = sorted((recorded & {"-O0", "-Og"}) | (asked & {"-O0", "-Og", "-G", "--device-debug"}))
    if debugging:
        actual = " ".join(debugging)
        return Check(check, FAIL, f"compiled with {actual}, not as Release", "Release", actual, _RELEASE)
    if build_type is not None:
        return Check(check, PASS, "built as Release", "Release", build_type)
    if recorded and recorded <= set(_OPTIMIZED):
        actual = " ".join(sorted(recorded))
        return Check(check, PASS, f"prebuilt, with {actual} by its own record", "Release", actual)
    fix = "build it from source in the recipe, or compile it with -O3 -frecord-gcc-switches"
    return Check(check, UNKNOWN, "prebuilt, and nothing shows that it was built as Release", "Release", None, fix)
