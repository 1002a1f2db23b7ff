"""The work of the stage `gather`."""

from pathlib import Path

from . import GatherInputs


def run(inputs: GatherInputs, folder: Path) -> None:
    for name, file in inputs.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(file.path.absolute())
