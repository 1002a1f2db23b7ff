"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

CacheOption = Annotated[
    str | None,
    typer.Option(
        metavar="DIR|URL",
        help="A folder, or the fsspec URL of a shared cache. Default: BUILD_ENGINE_CACHE, else ~/.cache/build-engine.",
    ),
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
JobsOption = Annotated[
    int | None,
    typer.Option("--jobs", "-j", metavar="N", min=1, help="Jobs at once, memory allowing. Default: one per core."),
]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Say what would be built and why, and build nothing.")]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Build the engines on the workers of this Dask scheduler.")
]
