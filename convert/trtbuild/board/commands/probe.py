import json
from typing import Optional

from ..base.errors import UsageError
from ..base.files import refuse_existing, write_whole
from ..base.trt import RTX, STANDARD
from ..targets.probe import LOAD_FIX, load_failure, probe, require_complete
from .options import JSON, option, switch
from .output import print_json, print_warning, say


def command(
    out: Optional[str] = option("-o --out", "FILE", "Write the target file here."),
    name: Optional[str] = option("--name", "NAME", "The target's name. Default: this machine's."),
    flavor: Optional[str] = option("--flavor", f"{STANDARD}|{RTX}", "Which to describe if both are installed."),
    force: bool = switch("--force", "Replace FILE if it exists."),
    as_json: bool = JSON,
) -> None:
    """Describe this machine's TensorRT and GPU as a target file."""
    if flavor not in (None, STANDARD, RTX):
        raise UsageError(f"'{flavor}' is not a flavor", fix=f"give --flavor {STANDARD} or --flavor {RTX}")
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
    failure = target.tensorrt and load_failure(flavor or STANDARD)
    if failure:  # beside another that loads, such as TensorRT-RTX
        print_warning(f"a TensorRT is left out: {failure}; {LOAD_FIX}")
    require_complete(target)
