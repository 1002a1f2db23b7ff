"""Links an ONNX file and its external data into one folder, where its readers look for them."""

from pathlib import Path

from .records import GatherInputs


def run(inputs: GatherInputs, folder: Path) -> None:
    for name, file in inputs.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(file.path.absolute())
