"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

CacheOption = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Default: BUILD_ENGINE_CACHE, else ~/.cache/build-engine.")
]
OfflineOption = Annotated[bool, typer.Option("--offline", help="Open no connection. Also BUILD_ENGINE_OFFLINE=1.")]
ForceOption = Annotated[bool, typer.Option("--force", help="Run every stage again; downloads are kept.")]
OutOption = Annotated[Path, typer.Option(metavar="DIR", help="Bundles go to DIR/NAME/TARGET.")]
HostsOption = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="The boards. Default: BUILD_ENGINE_HOSTS, else ~/.config/build-engine/hosts.yaml."
    ),
]
