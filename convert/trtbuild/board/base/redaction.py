"""Takes what is private out of text: the parts of a URL that can hold a secret, and the folders of a path."""

import os
import re
from typing import Any, Callable, Match

PRIVATE = "(private)"  # stands for a value that is withheld

# One slash, too, as a URL that was taken for a path has lost the other. A password may have a slash of its own.
_URL = re.compile(
    r"(?P<scheme>[A-Za-z][A-Za-z0-9+]{1,30}):(?P<slashes>//?)"
    r"(?P<login>[^/\s?#]*@|[^/\s:]*:(?!\d+/)\S*@)?(?P<place>[^\s?#]*)(?P<rest>[?#]\S*)?"
)
_LONE_QUERY = re.compile(r"\?[\w.%-]+=\S*")  # libraries quote a URL without its scheme
_SCHEMES_WITH_REVISIONS = ("torchvision", "timm")  # their NAME@VERSION is no login
_PUNCTUATION = ".,:;'\")]}"
_PATH_START = r"(?:(?<![\w./:~-])|(?<=-[IL])|(?<=\w:)(?!//)|(?<=file://))"
_PATH = re.compile(_PATH_START + r"(?:~[\w.-]*)?(?:/[^\s/'\",:;()=]+){2,}/?")


def without_secrets(text: str) -> str:
    """With the login, the query and the fragment of every URL left out."""
    if ":/" in text:
        text = _URL.sub(_public_url, text)
    return _LONE_QUERY.sub(lambda query: _closing(query.group()), text)


def _public_url(url: Match[str]) -> str:
    scheme = url.group("scheme")
    login = url.group("login") or ""
    is_public = scheme in _SCHEMES_WITH_REVISIONS or (scheme == "ssh" and ":" not in login)
    parts = [scheme, ":", url.group("slashes"), login if is_public else "", url.group("place")]
    return "".join(parts) + _closing(url.group("rest") or "")


def _closing(text: str) -> str:
    """The punctuation at its end, which belongs to the sentence around it."""
    return text[len(text.rstrip(_PUNCTUATION)) :]


def without_folders(text: str) -> str:
    """With every absolute path cut to its last part."""
    return _PATH.sub(lambda path: last_part(path.group()), text)


def public_prose(text: str) -> str:
    """Without secrets and folders. A node's name such as /head/Conv stays: a path starts in a folder that exists."""

    def shorten(found: Match[str]) -> str:
        path = found.group()
        is_local = path.startswith("~") or os.path.isdir("/" + path.split("/")[1])
        return last_part(path) if is_local else path

    return _PATH.sub(shorten, without_secrets(text))


def last_part(path: str) -> str:
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1]


def public_name(place: str) -> str:
    """Of a value that is known to be one URL or one path."""
    if re.match(r"[A-Za-z][\w+.-]+://|[\w.-]+@[\w.-]+:", place):
        place = re.split(r"[?#]", without_secrets(place.replace(" ", "%20")))[0]
        if not place.startswith("file:"):
            return place
    return last_part(place)


def map_text(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of JSON data, with `change` applied to each of its strings but the keys."""
    if isinstance(value, dict):
        return {key: map_text(item, change) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [map_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
