"""Downloads one URL to a file: retried, and resumed where an earlier attempt or run stopped."""

import http.client
import netrc
import re
import socket
import ssl
import time
import urllib.error
import urllib.parse
import urllib.request
from base64 import b64encode
from collections.abc import Callable
from pathlib import Path

from ..board import __version__

Progress = Callable[[int, int | None], None]

_PAUSES = (0.5, 1.0, 2.0)  # seconds before each further attempt that follows one with no gain
_MOST_ATTEMPTS = 50
_TIMEOUT = 30
_TRY_AGAIN = (408, 425, 429, 500, 502, 503, 504)


class Unreachable(Exception):
    def __init__(self, cause: str, *, lasting: bool = False) -> None:
        super().__init__(cause)
        self.lasting = lasting


def download(url: str, partial: Path, progress: Progress) -> None:
    """Completes `partial`. Raises Unreachable for the network's faults and OSError for the disk's."""
    partial.touch()
    pauses, most = iter(_PAUSES), partial.stat().st_size
    for attempt in range(1, _MOST_ATTEMPTS + 1):
        try:
            return _attempt(url, partial, progress)
        except Unreachable as error:
            if partial.stat().st_size > most:
                pauses, most = iter((0.0, *_PAUSES)), partial.stat().st_size
            pause = next(pauses, None)
            if error.lasting or pause is None or attempt == _MOST_ATTEMPTS:
                raise
            time.sleep(pause)


def _attempt(url: str, partial: Path, progress: Progress) -> None:
    have = partial.stat().st_size
    response = _open(url, have)
    if response is None:
        return
    with response, partial.open("ab") as file:
        resumed = re.match(r"bytes (\d+)-", response.headers.get("Content-Range", ""))
        done = min(have, int(resumed[1])) if resumed and response.status == 206 else 0
        file.truncate(done)
        length = response.headers.get("Content-Length", "")
        total = done + int(length) if length.isdigit() else None
        while chunk := _read(response):
            file.write(chunk)
            done += len(chunk)
            progress(done, total)
    if total is not None and done < total:
        raise Unreachable(f"the connection closed after {done:,} of {total:,} bytes")


def _open(url: str, offset: int) -> http.client.HTTPResponse | None:
    """None if the file has no bytes from `offset` on."""
    headers = {"User-Agent": f"build-engine/{__version__}", **({"Range": f"bytes={offset}-"} if offset else {})}
    request = urllib.request.Request(urllib.parse.quote(url, safe="%/:=&?~#+!$,;'@()*[]"), headers=headers)
    if login := _login(url):
        request.add_unredirected_header("Authorization", "Basic " + b64encode(login.encode()).decode())
    try:
        response: http.client.HTTPResponse = urllib.request.build_opener().open(request, timeout=_TIMEOUT)
    except urllib.error.HTTPError as error:
        error.close()
        if error.code == 416 and offset:
            return None
        raise Unreachable(f"HTTP {error.code} {error.reason}", lasting=error.code not in _TRY_AGAIN) from error
    except (OSError, http.client.HTTPException, ValueError) as error:
        cause = getattr(error, "reason", error)
        lasting = socket.gaierror | ConnectionRefusedError | ssl.SSLCertVerificationError | ValueError
        raise Unreachable(getattr(cause, "strerror", None) or str(cause), lasting=isinstance(cause, lasting)) from error
    return response


def _read(response: http.client.HTTPResponse) -> bytes:
    try:
        return response.read1(1 << 20)
    except (OSError, http.client.HTTPException) as error:
        raise Unreachable(f"the connection broke: {error}") from error


def _login(url: str) -> str | None:
    try:
        found = netrc.netrc().hosts.get(urllib.parse.urlsplit(url).hostname or "")
    except (OSError, netrc.NetrcParseError):
        return None
    return f"{found[0]}:{found[2]}" if found else None
