"""Tells the encoding of a text file on a host, where people save them in their system's code page."""

_ENCODINGS = (
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "utf-32-le",
    "utf-32-be",
    "cp1252",
    "gb18030",
    "cp932",
    "cp1251",
)


def detect_encoding(data: bytes) -> str | None:
    """None for what is no text. All of it counts, as a long list's first accent may be in its last line."""
    import chardet

    return chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)["encoding"]
