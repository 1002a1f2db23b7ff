"""What people mistake for an engine, told from a file's first bytes. Nothing is unpacked or unpickled."""

import contextlib
import re
from typing import NamedTuple, Optional

from ..onnx_skeleton import read_varint
from . import archive, payload
from .header import RECOPY

_BUILD = "build an engine from it: `build-engine RECIPE`"
_TORCH_LEGACY = b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19"
_ARCHIVES = (
    (0, b"PK\x03\x04", "zip"),
    (0, b"PK\x05\x06", "zip"),
    (0, b"\x1f\x8b\x08", "gzip"),
    (0, b"BZh", "bzip2"),
    (0, b"\xfd7zXZ\x00", "xz"),
    (0, b"\x28\xb5\x2f\xfd", "zstd"),
    (0, b"7z\xbc\xaf\x27\x1c", "7z"),
    (0, b"Rar!\x1a\x07", "rar"),
    (257, b"ustar", "tar"),
)
# ModelProto's fields: number -> wire type
_ONNX_FIELDS = {1: 0, 2: 2, 3: 2, 4: 2, 5: 0, 6: 2, 7: 2, 8: 2, 14: 2, 20: 2, 25: 2}
_ONNX_GRAPH = 7


class Lookalike(NamedTuple):
    kind: str
    description: str
    fix: str
    looks_like: Optional[str] = None  # says more where `kind` is "unknown"


NOTHING_KNOWN = Lookalike(
    "unknown",
    "a file with no TensorRT plan in it: its start is damaged, or it is encrypted, a safety engine or something else",
    "check that this is the file you meant; if so, " + RECOPY,
)


def identify(head: bytes) -> Optional[Lookalike]:
    if not head:
        return Lookalike("empty", "an empty file: a build or a copy failed before it wrote anything", RECOPY)
    if head.startswith(archive.MAGIC):
        if not any(payload.is_timing_cache(head[at : at + 4]) for at in (20, 24)):
            return None
        return Lookalike("timing-cache", "a timing cache, which only speeds up builds", "use the engine built with it")
    return _identify_text(head) or _identify_checkpoint(head) or _identify_binary(head)


def _identify_text(head: bytes) -> Optional[Lookalike]:
    if re.match(rb"(\xff\xfe)?[pfv]\0t\0r\0t\0", head):
        description = "a plan that was saved as UTF-16 text, as `>` does in Windows PowerShell"
        return Lookalike("unknown", description, RECOPY, "text-mode-copy")
    text = re.sub(rb"\A\xef\xbb\xbf", b"", head[:4096]).lstrip()
    if text.startswith(b"version https://git-lfs"):
        size = re.search(rb"^size ([0-9]{1,19})\s*$", text, re.MULTILINE)
        digest = re.search(rb"^oid sha256:([0-9a-f]{64})", text, re.MULTILINE)
        real = f" to a file of {int(size.group(1)):,} bytes" if size else ""
        real += f" with SHA-256 {digest.group(1).decode()}" if digest else ""
        return Lookalike(
            "lfs-pointer", "a Git LFS pointer" + real, "fetch the real file: git lfs install; git lfs pull"
        )
    if re.match(rb"TRT-[0-9]+-", text):
        description = "an INT8 calibration cache, which is an input to a build"
        return Lookalike("calibration-cache", description, "use the engine built with it")
    if re.match(rb"<(!doctype|html|head|body|!--|\?xml|title|meta|script|error)", text, re.IGNORECASE):
        title = re.search(rb"<title>\s*([ -;=-~]{1,80})", text, re.IGNORECASE)
        named = f' titled "{title.group(1).decode().strip()}"' if title else ""
        description = f"an HTML or XML page{named}: a download saved an error or sign-in page"
        return Lookalike("unknown", description, "download it again from a direct link, with `curl -fL`", "html")
    return None


def _identify_checkpoint(head: bytes) -> Optional[Lookalike]:
    is_zipped = head.startswith(b"PK\x03\x04") and b"data.pkl" in head[:1024]
    if not (is_zipped or head.startswith(_TORCH_LEGACY) or re.match(rb"\x80[\x02-\x05][\x95}c]", head)):
        return None
    if not re.search(rb"(\x06\0\0\0|[\x8cU]\x06)engine", head):
        return Lookalike(
            "unknown", "a PyTorch checkpoint or another pickle", "export it to ONNX, and " + _BUILD, "pickle"
        )
    fix = (
        "rebuild from the model; or, only if you trust the file (loading it runs code), write "
        "torch.load(FILE, weights_only=False)['engine'] to a file of its own"
    )
    return Lookalike("unknown", "a torch2trt checkpoint, with the engine inside a pickle", fix, "torch2trt")


def _identify_binary(head: bytes) -> Optional[Lookalike]:
    for offset, magic, name in _ARCHIVES:
        if head.startswith(magic, offset):
            return Lookalike("unknown", f"a {name} archive", "unpack it, and name the engine inside", "archive")
    if _is_onnx(head):
        return Lookalike("onnx", "an ONNX model, which TensorRT has to compile first", _BUILD)
    return None


def _is_onnx(head: bytes) -> bool:
    if len(head) < 4 or head[0] != 0x08 or not 0 < head[1] < 64:  # ir_version comes first
        return False
    at = 2
    with contextlib.suppress(ValueError):
        for _ in range(64):
            key, at = read_varint(head, at)
            if _ONNX_FIELDS.get(key >> 3) != key & 7:
                return False
            if key >> 3 == _ONNX_GRAPH:
                return True
            value, at = read_varint(head, at)
            at += value if key & 7 else 0
    return False
