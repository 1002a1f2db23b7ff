"""Reads serialized TensorRT engines ("plans") without TensorRT. NVIDIA does not document their format."""

from .extract import extract
from .inspection import Inspection, inspect

__all__ = ["Inspection", "extract", "inspect"]
