from pathlib import Path
from typing import Annotated, Any

import typer

from ..board.commands.output import log, print_json, print_table, print_warning, say
from ..running.run import run_files
from .options import JsonOption


def command(
    bundle: Annotated[Path, typer.Argument(metavar="BUNDLE", show_default=False)],
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Pictures, .npy or .npz files, or folders.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where drawn pictures and outputs go.")] = Path(),
    profile: Annotated[str | None, typer.Option(metavar="NAME", help="Default: the one that suits the input.")] = None,
    json: JsonOption = False,
) -> None:
    """Verify a bundle, run it on this machine's GPU, and print what it finds."""
    for result in run_files(bundle, files, out, profile, log(verbose=True)):
        for limit in result.get("limits_hit", []):
            print_warning(f"{result['file']} reaches `detect.{limit}`; raise it, or detections may be wrong")
        (print_json if json else _print_result)(result)


def _print_result(result: dict[str, Any]) -> None:
    say(f"{result['file']} -> {result['written']}")
    rows = [
        (found["label"], f"{found['score']:.3f}", " ".join(f"{value:4.0f}" for value in found.get("box", ())))
        for found in result.get("detections", result.get("top", []))
    ]
    others = [(name, str(shape), "") for name, shape in result.get("outputs", {}).items()]
    print_table(rows or others or [("no detections", "", "")], indent="  ")
