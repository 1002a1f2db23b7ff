import re
from typing import Annotated

import typer

from ..board.base.errors import UnavailableError, UsageError
from ..board.commands.output import print_json, print_table, say
from ..stages.context import Options
from ..store.cache import is_url
from ..store.shared import open_shared
from ..store.upkeep import Limits, tend_folder, tend_shared
from .options import CacheOption, JsonOption, OfflineOption


def cache_command(
    cache: CacheOption = "",
    prune: Annotated[bool, typer.Option("--prune", help="Remove what is damaged, and what the limits name.")] = False,
    older_than: Annotated[
        float | None, typer.Option(metavar="DAYS", min=0, help="With --prune: remove older entries. 0 removes all.")
    ] = None,
    max_size: Annotated[
        str | None, typer.Option(metavar="SIZE", help="With --prune: remove the oldest down to this size, such as 20G.")
    ] = None,
    offline: OfflineOption = False,
    json: JsonOption = False,
) -> None:
    """Show what the cache holds, or prune it."""
    if not prune and (older_than is not None or max_size is not None):
        raise UsageError("--older-than and --max-size say what to prune", fix="add --prune")
    limits = Limits(older_than, None if max_size is None else _parse_size(max_size)) if prune else None
    options = Options(cache=cache, offline=offline)
    if options.cache_url:
        contents = tend_shared(open_shared(options.cache_url), limits)
    elif is_url(cache):
        raise UnavailableError("a shared cache cannot be reached offline", fix="do without --offline")
    else:
        contents = tend_folder(options.cache_folder, limits)
    place = options.cache_url or str(options.cache_folder)
    found = contents.to_json()
    if json:
        print_json({"cache": place, **found})
        return
    say(place)
    rows = [*found["kinds"].items(), ("total", found), *([("removed", found["removed"])] if prune else [])]
    table = [(kind, f"{row['entries']:7}", f"{row['size'] / 1e6:9.1f} MB") for kind, row in rows]
    print_table([("kind", "entries", "        size"), *table], "  ")


def _parse_size(text: str) -> int:
    found = re.fullmatch(r"(\d{1,18}(?:\.\d+)?) ?(?:([KMGT])(I?))?B?", text.strip().upper())
    if not found:
        raise UsageError(f"'{text}' is not a size", fix="write a number of bytes, or one such as 500M or 20G")
    return int(float(found[1]) * (1024 if found[3] else 1000) ** " KMGT".index(found[2] or " "))
