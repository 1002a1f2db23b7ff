"""A manifest's `accuracy`, in words."""

from typing import Any, Mapping


def describe(figures: Mapping[str, Any]) -> str:
    text = f"{figures['metric']} {figures['value']:.4f} on {figures['samples']:,} pictures, {origin(figures)}"
    return text if figures.get("source") is None else f"{text}; FP32 {figures['source']:.4f}, drop {drop(figures)}"


def origin(figures: Mapping[str, Any]) -> str:
    return f"from the engine on {figures['gpu']}" if figures["scored_on"] == "engine" else "from the CPU"


def drop(figures: Mapping[str, Any]) -> str:
    interval = figures.get("interval")
    return f"{figures['drop']:.4f}" + (f" (95%: {interval[0]:.4f} to {interval[1]:.4f})" if interval else "")
