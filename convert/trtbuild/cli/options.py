"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from ..board.commands.options import JSON, VERBOSE

JsonOption = Annotated[bool, typer.Option(*JSON.flags, help=JSON.help)]
VerboseOption = Annotated[bool, typer.Option(*VERBOSE.flags, help=VERBOSE.help)]
CacheOption = Annotated[
    str,
    typer.Option(
        metavar="DIR|URL",
        help="A folder, or the fsspec URL of a shared cache. Default: BUILD_ENGINE_CACHE, else ~/.cache/build-engine.",
    ),
]
OfflineOption = Annotated[bool, typer.Option("--offline", help="Open no connection. Also BUILD_ENGINE_OFFLINE=1.")]
ForceOption = Annotated[bool, typer.Option("--force", help="Run every stage again; downloads are kept.")]
HostsOption = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="The boards. Default: BUILD_ENGINE_HOSTS, else ~/.config/build-engine/hosts.yaml."
    ),
]
TopicOption = Annotated[
    list[str] | None, typer.Option(metavar="[INPUT=]TOPIC", help="A bag's topic. Repeat it for each camera.")
]
ToleranceOption = Annotated[
    float | None, typer.Option(min=0, max=60_000, help="How far apart the stamps of a rig's topics may be.")
]
