"""Targets. The presets are not imported here, so that they stay out of the keys of stages that only name the type."""

from .target import Installation, Target

__all__ = ["Installation", "Target"]
