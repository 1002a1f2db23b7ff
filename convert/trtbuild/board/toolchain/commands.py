"""Reads the commands that Ninja runs. Unlike compile_commands.json, a project cannot switch these off."""

import itertools
import os
import re
import shlex
from typing import Iterator, List, NamedTuple, Optional, Sequence, Set, Tuple

from .flags import effect, normalise

CXX = "cxx"
CUDA = "cuda"
C = "c"

_SOURCE = re.compile(r"[^-].*\.(c|cc|cpp|cxx|c\+\+|cu)", re.IGNORECASE)
_LAUNCHERS = ("ccache", "sccache", "distcc")
_BOOKKEEPING = re.compile(r"-(I|L|M|isystem|o=|x=|ccbin|c$|forward-unknown|-objdir|O|[DU]NDEBUG)|[^-]")


class Unit(NamedTuple):
    source: str
    language: str
    compiler: str
    flags: Tuple[str, ...]


class Commands(NamedTuple):
    units: Tuple[Unit, ...]
    libraries: Tuple[str, ...]  # the shared ones, as Ninja names them
    unseen: Tuple[str, ...]  # object files that are linked in, and that no visible command compiles


def read_commands(listing: str, build_folder: str) -> Commands:
    units = []
    libraries = []
    made = set()
    objects: Set[str] = set()
    for words in _commands(listing, build_folder):
        words = list(itertools.dropwhile(lambda word: os.path.basename(word) in _LAUNCHERS, words))
        nvcc = any(os.path.basename(word) == "nvcc" for word in words[:1])
        flags = normalise(words[1:], nvcc)
        output = next((flag[len("-o=") :] for flag in flags if flag.startswith("-o=")), None)
        source = next((flag for flag in flags if _SOURCE.fullmatch(flag)), None)
        objects.update(os.path.basename(word) for word in words if re.fullmatch(r"[^-].*\.o", word))
        if output and source:
            language = CUDA if nvcc else C if source.endswith(".c") and "-x=c++" not in flags else CXX
            units.append(Unit(source, language, words[0], tuple(flags)))
        if output and (source or "-dlink" in flags):
            made.add(os.path.basename(output))
        if output and "-shared" in flags and "-dlink" not in flags:
            libraries.append(output)
    return Commands(tuple(units), tuple(libraries), tuple(sorted(objects - made)))


def flags_in_effect(units: Sequence[Unit], language: str) -> List[str]:
    """For the manifest: the lowest -O of any unit, NDEBUG if all have it, and each other flag that shapes code."""
    chosen = [unit.flags for unit in units if unit.language == language]
    if not chosen:
        return []
    effects = [effect(flags) for flags in chosen]
    others = dict.fromkeys(flag for flags in chosen for flag in flags if not _BOOKKEEPING.match(flag))
    ndebug = ["-DNDEBUG"] if all(each.ndebug for each in effects) else []
    return [min(each.level or "-O0" for each in effects), *ndebug, *others]


def _commands(listing: str, folder: str) -> Iterator[List[str]]:
    for line in listing.splitlines():
        for separator, words in itertools.groupby(_split(line), lambda word: word == "&&"):
            if not separator:
                yield _with_response_files(list(words), folder)


def _split(text: str) -> List[str]:
    try:
        return shlex.split(text)
    except ValueError:  # a custom command that only a shell understands; what it makes counts as unseen
        return []


def _with_response_files(words: List[str], folder: str) -> List[str]:
    expanded: List[str] = []
    rest = iter(words)
    for word in rest:
        name, _, value = word.partition("=")
        file: Optional[str] = word[1:] if word.startswith("@") else None
        if name in ("--options-file", "-optf"):
            file = value or next(rest, "")
        if file and os.path.isfile(os.path.join(folder, file)):
            with open(os.path.join(folder, file), encoding="utf-8", errors="replace") as stream:
                expanded += _split(stream.read())
        else:
            expanded.append(word)
    return expanded
