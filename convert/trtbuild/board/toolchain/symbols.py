"""What a shared library needs from others, read with binutils so that it works for any CPU."""

import ctypes
import os
import re
from typing import List, Tuple

from ..base.errors import Error
from .process import run

# Every symbol of these carries a version, so they cannot be the source of one that has none.
_VERSIONED = re.compile(r"(lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s|gomp|cudart)|ld-linux[\w-]*)\.so")
_UNDEFINED = re.compile(r"^\s*\d+:\s+\S+\s+\S+\s+\S+\s+GLOBAL\s.*\sUND\s+(\S+)", re.MULTILINE)


def read_imports(path: str, readelf: str) -> Tuple[List[str], List[str]]:
    """The undefined symbols, as name@version or bare, and the libraries that could provide a bare one."""
    ran = run([readelf, "--wide", "--dynamic", "--dyn-syms", os.path.abspath(path)])
    if ran.status or "'.dynsym'" not in ran.output:
        raise Error(
            f"the symbols of {path} cannot be read", [("readelf", ran.output[-400:])], "compile or copy it again"
        )
    libraries = re.findall(r"\(NEEDED\).*\[(.+)\]", ran.output)
    return _UNDEFINED.findall(ran.output), [name for name in libraries if not _VERSIONED.match(name)]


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
