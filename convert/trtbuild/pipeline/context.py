"""What every stage of one recipe's build is given."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from ..recipe.load import LoadedRecipe
from ..recipe.schema import Recipe
from .cache import Cache, default_folder
from .fetch import Fetcher
from .journal import Journal


@dataclass(frozen=True)
class Options:
    targets: tuple[str, ...] = ()  # in place of the recipe's
    out: Path = Path("artifacts")
    cache: Path = field(default_factory=default_folder)
    offline: bool = False
    force: bool = False
    signing_key: Path | None = None
    hosts: Path | None = None  # default: where `hosts.file` looks


@dataclass(frozen=True)
class Context:
    loaded: LoadedRecipe
    options: Options
    journal: Journal

    @property
    def recipe(self) -> Recipe:
        return self.loaded.recipe

    @property
    def cache(self) -> Cache:
        root = self.options.cache.expanduser().absolute()
        return Cache(root, self.journal, os.path.realpath(self.loaded.path), self.options.force)

    @property
    def fetcher(self) -> Fetcher:
        offline = os.environ.get("BUILD_ENGINE_OFFLINE", "").lower() not in ("", "0", "false", "no", "off")
        return Fetcher(self.cache, self.loaded.path.parent, offline or self.options.offline)

    def progress(self, text: str) -> None:
        self.journal.listener.progress(text)
