"""Compiles, audits and loads TensorRT plugin libraries."""

from .build import Plugin, build_plugins, fingerprint
from .loading import Creator, load_bundled, load_libraries, tensorrt_with_plugins
from .sources import stage_sources
from .spec import PluginSpec, unoptimised_twin
from .toolchain import Tool, toolchain_report

__all__ = [
    "Creator",
    "Plugin",
    "PluginSpec",
    "Tool",
    "build_plugins",
    "fingerprint",
    "load_bundled",
    "load_libraries",
    "stage_sources",
    "tensorrt_with_plugins",
    "toolchain_report",
    "unoptimised_twin",
]
