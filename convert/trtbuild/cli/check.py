from functools import partial
from typing import Any

from ..board.commands import check as shared
from ..sites.bundles import check
from ..sites.file import read_hosts
from .options import HostsOption
from .shared import for_typer


def _here_or_on_its_board(*, hosts: HostsOption = None, **options: Any) -> None:
    """Run bundles on a GPU, here or on their board, and compare their answers with their references."""
    shared.command(**options, check=partial(check, read_hosts(hosts)))


command = for_typer(shared.command, _here_or_on_its_board)
