"""A child's job: tries a task once, to learn which files it opens, and whether a board could run it."""

import os
import pickle
import sys
from pathlib import Path
from typing import Any

import numpy as np

from ...board.base.child import Progress
from ...board.base.json_types import Json
from ...board.base.media import files_below
from ...board.tasks.user.calling import LoadedTask, TaskError
from ...board.tasks.user.importing import Importer
from ...store.user_code import distrust_bytecode, is_installed

_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/")


class _Watched(dict[str, Any]):
    """Outputs that tell which of them were asked for by name."""

    def __init__(self, outputs: dict[str, Any]) -> None:
        super().__init__({name: np.array(values) for name, values in outputs.items()})
        self.asked: set[str] = set()

    def __getitem__(self, name: str) -> Any:
        self.asked.add(name)
        return super().__getitem__(name)


class _Reads:
    """An audit hook that notes the files and folders that are read while it is on."""

    def __init__(self) -> None:
        self.is_on = True
        self.files: set[str] = set()
        self.folders: set[str] = set()

    def __call__(self, event: str, arguments: tuple[Any, ...]) -> None:
        is_read = event == "open" and arguments[2] & os.O_ACCMODE == os.O_RDONLY
        if self.is_on and (is_read or event in ("os.listdir", "os.scandir")) and not isinstance(arguments[0], int):
            path = os.path.abspath(os.fsdecode(arguments[0] or "."))
            (self.files if is_read else self.folders).add(path)


def job(request: Json, progress: Progress) -> Json:
    """`request` has the `head` so far, the task's `folder` and `modules`, and a `sample` file in `scratch`."""
    folder = request["folder"]
    head = request["head"]
    sources = {name: Path(folder, name).read_bytes() for name in request["modules"]}
    readings = pickle.loads(Path(request["sample"]).read_bytes())
    sys.path[:] = request["path"]
    sys.dont_write_bytecode = True
    distrust_bytecode()
    os.chdir(request["scratch"])  # on a board, no file lies in the working folder either
    reads = _Reads()
    sys.addaudithook(reads)
    loaded = LoadedTask(head, Importer(folder, sources))
    asked = _exercise(loaded, readings)
    reads.is_on = False
    _require_types(loaded)
    own_folder = Path(folder, *head["module"].split("."))
    named, whole = _declared(loaded, own_folder if (own_folder / "__init__.py").is_file() else own_folder.parent)
    opened = [path for path in reads.files if os.path.isfile(path) and not path.startswith(request["scratch"])]
    own = os.path.join(folder, request["within"])
    return {
        "limit": loaded.limit,
        "python": loaded.task.python,
        "outputs": sorted(asked),
        "data": _inside(folder, [*named, *(path for path in opened if _is_users(path, own))], loaded.name),
        "folders": [*whole, *(path for path in reads.folders if os.path.join(path, "").startswith(own))],
        "missing_package": _missing_package(head, folder, sources, readings, loaded),
    }


def _exercise(loaded: LoadedTask, readings: list[Json]) -> set[str]:
    """Calls all that a board calls, and gives the outputs that were asked for.

    A made-up sample need not decode, but a missing file or package is missing for any.
    """
    asked: set[str] = set()
    for outputs in map(_Watched, readings):
        try:
            result = loaded.call("decode", outputs)
            loaded.call("loss", result, result)
            loaded.call("describe", result)
            return outputs.asked
        except TaskError as error:
            if isinstance(error.__cause__, (OSError, ImportError, NameError)):
                raise
            asked |= outputs.asked
    return asked


def _require_types(loaded: LoadedTask) -> None:
    kinds = {"metric": str, "unit": str, "higher_is_better": bool, "python": str, "files": list, "packages": list}
    for name, kind in kinds.items():
        value = getattr(loaded.task, name)
        if not isinstance(value, (list, tuple) if kind is list else kind):
            raise TaskError(f"your task {loaded.name} has `{name} = {value!r}`", fix=f"make it a {kind.__name__}")


def _declared(loaded: LoadedTask, folder: Path) -> tuple[list[str], list[str]]:
    """The files that the task names, and the folders that were taken whole."""
    files: list[Path] = []
    folders: set[Path] = set()
    for name in loaded.task.files:
        path = folder / name
        if not path.exists():
            raise TaskError(f"your task {loaded.name} names '{name}' in `files`, and {path} does not exist")
        found = files_below(path) if path.is_dir() else [path]
        files += found
        folders |= {path, *(file.parent for file in found)} if path.is_dir() else set()
    return list(map(os.path.abspath, files)), list(map(str, folders))


def _is_users(path: str, own: str) -> bool:
    """`own` is the task's folder. An environment may lie inside that, and that inside an environment."""
    if path.startswith(own) and is_installed(own):
        return True
    is_foreign = is_installed(path) or path.startswith(os.path.join(sys.prefix, "")) or ".dist-info/" in path
    is_module = not path.startswith(own) and any(path.startswith(os.path.join(each, "")) for each in sys.path if each)
    return not (is_foreign or is_module) and (path.startswith(own) or not path.startswith(_SYSTEM))


def _inside(folder: str, paths: list[str], task: str) -> list[str]:
    names = sorted({os.path.relpath(path, folder) for path in paths})
    for name in names:
        if name.startswith(os.pardir + os.sep):
            raise TaskError(
                f"your task {task} reads {os.path.normpath(os.path.join(folder, name))}, which cannot travel with it",
                fix=f"move or link that file into {folder}, and open it from Path(__file__).parent",
            )
    return names


def _missing_package(
    head: Json, folder: str, sources: dict[str, bytes], readings: list[Json], loaded: LoadedTask
) -> str | None:
    """Tries the task again with only the packages that a board has. Returns where that fails."""
    available = {*sys.stdlib_module_names, "numpy", *loaded.task.packages}

    def require_available(package: str) -> None:
        if package not in available:
            raise ModuleNotFoundError(f"a board has no {package}", name=package)

    try:
        _exercise(LoadedTask(head, Importer(folder, sources, require_available)), readings)
    except TaskError as error:
        return f"{dict(error.details).get('at', loaded.name)} ({error.__cause__})"
    return None
