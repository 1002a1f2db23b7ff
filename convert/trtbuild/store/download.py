"""Downloads one URL to a file: retried, and resumed where an earlier attempt or run stopped."""

import contextlib
import netrc
import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote, urljoin
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3.exceptions import HTTPError

from ..board import __version__

Progress = Callable[[int, int | None], None]

# A machine with no network must hear so at once, so a failure to connect is final.
_RETRY = urllib3.Retry(
    3,
    connect=0,
    other=0,
    status_forcelist=(408, 425, 429, 500, 502, 503, 504),
    backoff_factor=0.5,
    raise_on_status=False,
    respect_retry_after_header=False,
)
_MOST_STALLS = 3  # broken connections in a row that bring nothing new
_MOST_REDIRECTS = 10


class Unreachable(Exception):
    """The network's fault, where an OSError is the disk's."""


def download(url: str, partial: Path, progress: Progress) -> None:
    """Completes `partial`."""
    with partial.open("ab") as file:
        most = file.tell()
        stalls = 0
        while True:
            with _get(url, have := file.tell()) as response:
                if response.status == 416 and have:  # there is no more
                    return
                if response.status >= 300:
                    raise Unreachable(f"HTTP {response.status} {response.reason}")
                resumed = re.match(r"bytes (\d+)-", response.headers.get("Content-Range", ""))
                file.truncate(file.seek(min(have, int(resumed[1])) if resumed and response.status == 206 else 0))
                total = response.length_remaining and file.tell() + response.length_remaining
                try:
                    while chunk := response.read1(1 << 20):
                        file.write(chunk)
                        progress(file.tell(), total)
                    return
                except HTTPError as error:
                    stalls = 0 if file.tell() > most else stalls + 1
                    most = max(most, file.tell())
                    if stalls > _MOST_STALLS:
                        raise Unreachable(f"the connection broke after {most:,} bytes: {_cause(error)}") from error


def _get(url: str, offset: int) -> urllib3.BaseHTTPResponse:
    """Follows redirects itself, as each host has its own proxy and login."""
    for _ in range(_MOST_REDIRECTS):
        try:
            place = urllib3.util.parse_url(url)
            headers = urllib3.make_headers(user_agent=f"build-engine/{__version__}", basic_auth=_login(place))
            headers |= {"Range": f"bytes={offset}-"} if offset else {}
            response = _pool(place).request(
                "GET", place.url, headers=headers, redirect=False, preload_content=False, decode_content=False
            )
        except HTTPError as error:
            raise Unreachable(_cause(error)) from error
        if not (location := response.get_redirect_location()):
            return response
        response.close()
        url = urljoin(url, location)
    raise Unreachable("it redirects without end")


def _pool(place: urllib3.util.Url) -> urllib3.PoolManager:
    proxy = getproxies().get(place.scheme or "")
    if not proxy or proxy_bypass(place.netloc or ""):
        return urllib3.PoolManager(retries=_RETRY, timeout=30)
    through = urllib3.util.parse_url(proxy if "://" in proxy else f"http://{proxy}")
    login = urllib3.make_headers(proxy_basic_auth=through.auth and unquote(through.auth))
    return urllib3.ProxyManager(through.url, proxy_headers=login, retries=_RETRY, timeout=30)


def _login(place: urllib3.util.Url) -> str | None:
    with contextlib.suppress(OSError, netrc.NetrcParseError, KeyError):
        user, _, password = netrc.netrc().hosts[place.host or ""]
        return f"{user}:{password}".encode().decode("latin-1")  # which urllib3 encodes it in
    return None


def _cause(error: BaseException) -> str:
    return _cause(error.__cause__) if error.__cause__ else getattr(error, "strerror", None) or str(error)
