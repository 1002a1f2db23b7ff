"""Parses JSON from a file that may be damaged. Whatever is wrong with it is a ValueError."""

import json
import math
from typing import Any, Dict, Iterable, Tuple


def unique_keys(pairs: Iterable[Tuple[str, Any]]) -> Dict[str, Any]:
    """Readers disagree on which of two equal keys counts, so neither does."""
    result: Dict[str, Any] = {}
    for key, value in pairs:
        if key in result:
            raise ValueError(f"the key '{key}' appears twice")
        result[key] = value
    return result


def _finite(word: str) -> float:
    if not math.isfinite(float(word)):
        raise ValueError(f"{word[:20]} is not a finite number")
    return float(word)


def parse_object(data: bytes, numbers_as_text: bool = False) -> Dict[str, Any]:
    try:
        value = json.loads(
            data.decode("utf-8"),
            object_pairs_hook=unique_keys,
            parse_constant=_finite,
            parse_float=str if numbers_as_text else _finite,
            parse_int=str if numbers_as_text else int,
        )
    except RecursionError:
        value = None
    if not isinstance(value, dict) or _too_deep(value):
        raise ValueError("it is not a JSON object of a sensible depth")
    return value


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(64):
        holders = (item.values() if isinstance(item, dict) else item for item in level)
        level = [child for holder in holders for child in holder if isinstance(child, (dict, list))]
    return bool(level)
