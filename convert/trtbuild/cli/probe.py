import json
from typing import Annotated, Literal

import typer

from ..board.base.files import refuse_existing, write_whole
from ..board.targets.probe import probe, require_complete
from .output import JsonOption, print_json, print_warning, say


def command(
    out: Annotated[str | None, typer.Option("-o", "--out", metavar="FILE", help="Write the target file here.")] = None,
    name: Annotated[str | None, typer.Option(help="The target's name. Default: this machine's.")] = None,
    flavor: Annotated[
        Literal["tensorrt", "tensorrt-rtx"] | None, typer.Option(help="Which to describe if both are installed.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Describe this machine's TensorRT and GPU as a target file."""
    if out is not None and not force:
        refuse_existing(out)
    target = probe(name, flavor)
    text = json.dumps(target.to_json(), indent=2)
    if as_json:
        print_json(target.to_json())
    elif out is None:
        say(text)
    if out is not None:
        with write_whole(out, replace=force) as file:
            file.write(text.encode() + b"\n")
        say(f"wrote {out}", err=True)
    if target.disagreement():
        print_warning(f"there is more than one TensorRT here: {target.disagreement()}")
    require_complete(target)
