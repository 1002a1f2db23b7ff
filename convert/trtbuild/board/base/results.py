"""The former home of these names."""

from .check import Check as Result
from .check import require_no_failure, skipped

__all__ = ["Result", "require_no_failure", "skipped"]
