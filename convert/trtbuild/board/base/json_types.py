"""The type of a JSON object."""

from typing import Any, Dict

Json = Dict[str, Any]
