"""A manifest's `accuracy`, in words."""

from typing import Any, Mapping


def describe(figures: Mapping[str, Any]) -> str:
    text = f"{figures['metric']} {figures['value']:.4f} on {figures['samples']:,} pictures, {origin(figures)}"
    return text if figures.get("source") is None else f"{text}; FP32 {figures['source']:.4f}, drop {drop(figures)}"


def origin(figures: Mapping[str, Any]) -> str:
    return f"from the engine on {figures['gpu']}" if figures["scored_on"] == "engine" else "from the CPU"


def drop(figures: Mapping[str, Any]) -> str:
    interval = figures.get("interval")
    return shown(figures["drop"]) + (f" (95%: {shown(interval[0])} to {shown(interval[1])})" if interval else "")


def shown(difference: float) -> str:
    return f"{round(difference, 4) + 0.0:.4f}"  # adding 0 takes the sign off a rounded -0
