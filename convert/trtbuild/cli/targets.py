from typing import Annotated

import typer

from ..board import targets
from .output import JsonOption, print_json, print_table, say

_BUILDERS = {
    "rtx": "TensorRT-RTX, on any machine, with no GPU",
    "tensorrt": "TensorRT's Python bindings, on the target's GPU",
    "trtexec": "TensorRT's trtexec, on the target's GPU",
}


def command(
    name: Annotated[str | None, typer.Argument(help="Only presets with this in their name, or a target file.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List the target presets and the builder that each needs."""
    found = [targets.with_installed_version(target) for target in targets.search(name or "")]
    if as_json:
        for target in found:
            print_json({**target.to_json(), "exact": target.is_exact})
        return
    rows = [
        (t.name, _version(t), ", ".join(t.compute_capabilities), t.builder or "", t.description or "") for t in found
    ]
    print_table([("TARGET", "TENSORRT", "GPU", "BUILDER", "RELEASE"), *rows])
    say("")
    print_table(
        [(f"{builder}:", needs) for builder, needs in _BUILDERS.items() if any(row[3] == builder for row in rows)]
    )
    if not all(target.is_exact for target in found):
        say("?: the build number is not known, so no exact match is claimed; use `probe` or `verify --tensorrt`")


def _version(target: targets.Target) -> str:
    return (target.tensorrt or "") + ("" if target.is_exact else ".?" if target.tensorrt else "?")
