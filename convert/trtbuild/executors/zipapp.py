"""Packs `board/` and the C++ runtime as `build-engine.pyz`. The same sources always give the same bytes."""

import functools
import io
import zipfile
from pathlib import Path

from ..board.toolchain.runtime import PACKED, runtime_sources

_PACKAGE = Path(__file__).resolve().parent.parent
_ADDED = {
    "__main__.py": (
        "import sys\n\n"
        "if sys.version_info < (3, 6):\n"
        '    sys.stderr.write("error: this needs Python 3.6 or later; run it with python3\\n")\n'
        "    sys.exit(3)\n\n"
        "from trtbuild.board.base.system import require_supported_system\n"
        "from trtbuild.board.commands.output import as_command\n\n"
        "with as_command():\n"
        "    require_supported_system()\n\n"
        "from trtbuild.board.commands.main import main\n\n"
        "main()\n"
    ),
    "trtbuild/__init__.py": "from .board.commands.api import *\nfrom .board.commands.api import __all__\n",
}


@functools.cache
def zipapp() -> bytes:
    sources = {f"trtbuild/{p.relative_to(_PACKAGE)}": p.read_bytes() for p in (_PACKAGE / "board").rglob("*.py")}
    sources |= {PACKED + name: content for name, content in runtime_sources().items()}
    data = io.BytesIO()
    data.write(b"#!/usr/bin/env python3\n")
    with zipfile.ZipFile(data, "w") as archive:  # stored, as a board's Python may have no zlib module
        for name, content in sorted({**sources, **{n: text.encode() for n, text in _ADDED.items()}}.items()):
            archive.writestr(zipfile.ZipInfo(name), content)
    return data.getvalue()
