"""What a shared library needs from others, read with binutils so that it works for any CPU."""

import ctypes
import os
import re
from typing import List, NamedTuple

from ..base.errors import Error
from .process import run

# Every symbol of these carries a version, so they cannot be the source of one that has none.
_VERSIONED = re.compile(r"(lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s|gomp|cudart)|ld-linux[\w-]*)\.so")
_UNDEFINED = re.compile(r"^\s*\d+:\s+\S+\s+\S+\s+\S+\s+GLOBAL\s.*\sUND\s+(\S+)", re.MULTILINE)


class Imports(NamedTuple):
    symbols: List[str]  # name@version, or the bare name
    libraries: List[str]

    @property
    def unversioned(self) -> List[str]:
        return [symbol for symbol in self.symbols if "@" not in symbol]

    @property
    def possible_providers(self) -> List[str]:
        return [name for name in self.libraries if not _VERSIONED.match(name)]


def read_imports(path: str, readelf: str) -> Imports:
    ran = run([readelf, "--wide", "--dynamic", "--dyn-syms", os.path.abspath(path)])
    if ran.status or "'.dynsym'" not in ran.output:
        raise Error(
            f"the symbols of {path} cannot be read", [("readelf", ran.output[-400:])], "compile or copy it again"
        )
    return Imports(_UNDEFINED.findall(ran.output), re.findall(r"\(NEEDED\).*\[(.+)\]", ran.output))


def demangle(text: str) -> str:
    """The text with each mangled C++ name made readable."""
    try:
        function = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
    except OSError:
        return text
    function.restype = ctypes.c_char_p

    def readable(name: str) -> str:
        return bytes(function(name.encode(), None, None, None) or b"").decode() or name

    return re.sub(r"\b_Z\w+", lambda found: readable(found.group()), text)
