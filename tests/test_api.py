import inspect
import subprocess
import sys

import trtbuild
from support.bundles import make_bundle


def test_the_public_names():
    assert trtbuild.__all__ == [
        "Artifact",
        "Check",
        "DeviceArray",
        "Error",
        "Evaluation",
        "Inspection",
        "RunResult",
        "Task",
        "UnavailableError",
        "UsageError",
        "Verification",
        "__version__",
        "build",
        "evaluate",
        "include_dir",
        "inspect",
        "load",
        "run",
        "verify",
    ]
    options = "path target tensorrt compute_capability key strict allow_untrained load"
    assert list(inspect.signature(trtbuild.verify).parameters) == options.split()
    assert list(inspect.signature(trtbuild.load).parameters) == [
        "bundle",
        "key",
        "allow_untrained",
        "unlisted_gpus",
        "cache",
    ]


def test_the_documented_attributes():
    result = trtbuild.verify(make_bundle())
    documented = [
        (result, "verdict checks exit_code error to_json"),
        (result.checks[0], "id status detail expected actual fix tensorrt_error"),
        (trtbuild.inspect("bundle"), "kind flavor version compute_capabilities size declared_size wrapper to_json"),
    ]
    assert [name for value, names in documented for name in names.split() if not hasattr(value, name)] == []


def test_verify_imports_only_the_standard_library():
    script = """
import sys
before = set(sys.modules)
import trtbuild
assert trtbuild.verify("bundle", "drive-agx-orin") and not trtbuild.verify("bundle", "rtx")
print(*{name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    make_bundle()
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["trtbuild"]
