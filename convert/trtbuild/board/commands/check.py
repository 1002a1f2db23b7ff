import sys
from typing import Callable, Sequence

from ..base.check import from_error
from ..base.child import Progress
from ..base.errors import Error, worst_exit_code
from ..job.gpu_checks.later import check_bundle
from ..verify import Verification
from .options import JSON, STRICT, VERBOSE, argument
from .output import log, print_checks, print_error, print_json


def command(
    bundles: Sequence[str] = argument("BUNDLE...", "Bundle folders."),
    strict: bool = STRICT,
    verbose: bool = VERBOSE,
    as_json: bool = JSON,
    check: Callable[[str, bool, Progress], Verification] = check_bundle,
) -> None:
    """Run bundles on a GPU and compare their answers with their references."""
    codes = []
    for path in bundles:
        try:
            found = check(path, strict, log(verbose))
            error = found.error()
        except Error as caught:
            found, error = Verification(path, None, (from_error("gpu-run", caught),)), caught
        if as_json:
            print_json({key: found.to_json()[key] for key in ("path", "verdict", "checks")})
        else:
            print_checks(f"{path}: {found.verdict}", found.checks)
        codes.append(print_error(error))
    sys.exit(worst_exit_code(codes))
