"""Packages a bundle for DeepStream or Triton. A package holds the bundle unchanged, with the config beside it."""

from .packaging import Consumer, package

__all__ = ["Consumer", "package"]
