from typing import List, Optional

from ..base.trt import RTX
from ..targets import Target, lookup
from .options import JSON, argument, switch
from .output import print_json, print_table, say

_BUILDERS = {
    "rtx": "TensorRT-RTX, on any machine, with no GPU",
    "tensorrt": "TensorRT's Python bindings, on the target's GPU",
    "trtexec": "TensorRT's trtexec, on the target's GPU",
}


def command(
    name: Optional[str] = argument("TEXT", "List every preset with this in its name, or a file.", required=False),
    everything: bool = switch("--all", "List every release of every family."),
    as_json: bool = JSON,
) -> None:
    """List the families of targets, or their presets, and the builder that each needs."""
    found = [lookup.with_installed_version(target) for target in lookup.search(name or "")]
    if as_json:
        for target in found:
            print_json({**target.to_json(), "exact": target.is_exact})
    elif name or everything:
        _print(found)
    else:
        _print([target for target in found if target.flavor == RTX or target.name != target.preset])
        cards = [target.name for target in found if target.family == "desktop" and target.flavor != RTX]
        say("\nGPUs for standard TensorRT: " + ", ".join(cards))
        say("A board's name means its newest release. `targets jetson-nano` lists its others, and --all lists all.")


def _print(found: List[Target]) -> None:
    rows = [
        (t.name, _version(t), ", ".join(t.compute_capabilities), t.builder or "", t.description or "") for t in found
    ]
    print_table([("TARGET", "TENSORRT", "GPU", "BUILDER", "RELEASE"), *rows])
    say("")
    print_table([(f"{name}:", needs) for name, needs in _BUILDERS.items() if any(t.builder == name for t in found)])
    if not all(target.is_exact for target in found):
        say("?: the build number is not known, so no exact match is claimed; use `probe` or `verify --tensorrt`")


def _version(target: Target) -> str:
    return (target.tensorrt or "") + ("" if target.is_exact else ".?" if target.tensorrt else "?")
