import os
import sys
from typing import Optional

from ..formats.scoring_kit import RESULTS
from ..job.scoring_kit import answer_kit
from .options import VERBOSE, argument
from .output import log, print_checks, print_error, say


def command(
    kit: Optional[str] = argument("KIT", "Default: the one that this file is in.", required=False),
    verbose: bool = VERBOSE,
) -> None:
    """Check a scoring kit's bundle on this GPU and run it on the kit's inputs, for the host to score."""
    kit = kit or os.path.dirname(sys.argv[0]) or "."
    checked = answer_kit(kit, log(verbose))
    print_checks(f"GPU checks: {checked.found.verdict}{checked.found.caveat}", checked.found.checks)
    if checked.ran:
        say(f"copy {os.path.join(kit, RESULTS)} into the kit's folder on the host, and run `check` there again")
    sys.exit(print_error(checked.found.error()))
