"""Where build-engine keeps its own files on a machine."""

import os


def cache_folder() -> str:
    base = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return os.path.expanduser(os.environ.get("BUILD_ENGINE_CACHE") or os.path.join(base, "build-engine"))
