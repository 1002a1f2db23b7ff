"""Loads plugin libraries into TensorRT. Only `trial_load` is for use outside a child."""

import contextlib
import ctypes
import glob
import importlib.util
import os
import tempfile
from typing import Any, Dict, Iterator, List, Mapping, NamedTuple, Optional, Sequence, Set

from ..base.child import Progress, run_job
from ..base.errors import Error, UnavailableError
from ..base.json_types import Json
from ..base.text import did_you_mean
from ..base.trt import RTX, Library
from ..base.versions import agree
from ..formats.manifest import RECOPY, sha256_file
from .symbols import demangle


class Creator(NamedTuple):
    name: str
    version: str

    def __str__(self) -> str:
        return f"{self.name} version {self.version}"


# By a library's digest, as a registry takes each creator once and two bundles may hold the same library.
_loaded: Dict[str, List[Creator]] = {}


@contextlib.contextmanager
def tensorrt_with_plugins(flavor: str, paths: Sequence[str], needed: Sequence[Creator] = ()) -> Iterator[Library]:
    """Use in place of `Library(flavor)`, before TensorRT is imported, wherever a model with plugins is parsed."""
    with tempfile.TemporaryDirectory(prefix="build-engine-") as folder:
        if flavor == RTX:
            _open_rtx_parser_beside_link(folder)
        trt = Library(flavor)
        load_libraries(trt, paths, needed)
        yield trt


def load_libraries(trt: Library, paths: Sequence[str], needed: Sequence[Creator] = ()) -> List[List[Creator]]:
    """Registers these libraries and then TensorRT's stock plugins. Returns the creators that each library brought.

    They go in the global registry, which every builder's and runtime's own registry falls back on.
    """
    brought = [_load(trt, path) for path in paths]
    trt.api.init_libnvinfer_plugins(trt.logger, "")
    registered = _registered(trt)
    missing = [creator for creator in needed if creator not in registered]
    if missing:
        hint = did_you_mean(missing[0].name, {creator.name for creator in registered} - {missing[0].name})
        raise Error(
            f"the model needs the plugin {', '.join(map(str, missing))}, which no library provides{hint}",
            [(os.path.basename(path), _listed(creators)) for path, creators in zip(paths, brought)],
            "name the library that has it under `plugins` in the recipe",
        )
    return brought


def load_bundled(trt: Library, bundle: str, records: Sequence[Mapping[str, Any]]) -> None:
    """Loads a manifest's `plugins`, each of which must bring the creators recorded for it."""
    for record in records:
        path = os.path.join(bundle, record["file"])
        recorded = [Creator(each["name"], each.get("version", "1")) for each in record.get("creators") or ()]
        if not os.path.isfile(path):
            raise Error(f"the plugin library {path} is missing", [("provides", _listed(recorded))], RECOPY)
        brought = _load(trt, path)
        if not set(recorded) <= set(brought):
            raise Error(
                f"{path} did not register {_listed(sorted(set(recorded) - set(brought)))}",
                [("cause", "another library in this process has that plugin, or this one is for another TensorRT")],
                "load one build of a plugin in a process, with the TensorRT that the bundle names",
            )
    load_libraries(trt, [])


def load_in_place_of(trt: Library, path: str, unoptimised: str) -> None:
    """For the differential check: loads `unoptimised`, and from then on takes the library at `path` as loaded."""
    _loaded[trt.flavor + sha256_file(path)] = _load(trt, unoptimised)


def trial_load(
    flavor: str, version: Optional[str], paths: Sequence[str], needed: Sequence[Creator] = ()
) -> List[List[Creator]]:
    """Each library's creators. UnavailableError if the TensorRT here is missing or cannot stand for `version`."""
    names = ", ".join(map(os.path.basename, paths)) or "the plugins"
    request = {"flavor": flavor, "paths": list(paths), "needed": list(needed), "version": version}
    result = run_job(__name__ + ":list_creators", request, f"loading {names}")
    return [[Creator(*each) for each in creators] for creators in result["creators"]]


def list_creators(request: Json, progress: Progress) -> Json:
    trt = Library(request["flavor"])
    if request["version"] and not agree(".".join(trt.version.split(".")[:2]), request["version"]):
        raise UnavailableError(f"{trt.flavor} is {trt.version} here and {request['version']} on the target")
    return {"creators": load_libraries(trt, request["paths"], [Creator(*each) for each in request["needed"]])}


def _load(trt: Library, path: str) -> List[Creator]:
    path = os.path.abspath(path)
    key = trt.flavor + sha256_file(path)
    if key in _loaded:
        return _loaded[key]
    before = _registered(trt)
    logged = len(trt.errors)
    name = os.path.basename(path)
    try:
        library = ctypes.CDLL(path)  # binds every symbol now, and runs REGISTER_TENSORRT_PLUGIN
    except OSError as error:
        raise Error(
            f"{name} cannot be loaded",
            [("cause", demangle(str(error).replace(path + ": ", "")))],
            "link it with every library it calls, and install those on this machine",
        ) from error
    registry = trt.api.get_plugin_registry()
    if hasattr(registry, "load_library") and any(hasattr(library, f) for f in ("getCreators", "getPluginCreators")):
        # That fails, harmlessly, for a library that has just registered the same creators by itself.
        if registry.load_library(path) is None and _registered(trt) == before:
            raise Error(
                f"{trt.flavor} {trt.version} refused {name}",
                [("log", line) for line in trt.errors[logged:]],
                "check that no other library has the same plugins, and that this one exports setLoggerFinder"
                + ("; 10.0 and 10.1 may also need getPluginCreators" if trt.version[:5] in ("10.0.", "10.1.") else ""),
            )
        del trt.errors[logged:]
    _loaded[key] = sorted(_registered(trt) - before)
    return _loaded[key]


def _registered(trt: Library) -> Set[Creator]:
    registry = trt.api.get_plugin_registry()
    creators = registry.all_creators if hasattr(registry, "all_creators") else registry.plugin_creator_list
    return {Creator(creator.name, creator.plugin_version) for creator in creators}


def _listed(creators: Sequence[Creator]) -> str:
    return ", ".join(map(str, creators)) or "no plugin"


def _open_rtx_parser_beside_link(folder: str) -> None:
    """TensorRT-RTX 1.7's parser aborts at a plugin node unless it can open `libtensorrt_rtx.so`.

    NVIDIA's SDK has that link and its wheel does not. The parser looks in the folder that it was opened from, so it
    is opened from a folder of links that is laid out as the SDK is.
    """
    package = importlib.util.find_spec("tensorrt_rtx_libs")
    for location in (package and package.submodule_search_locations) or ():
        for library in glob.glob(os.path.join(glob.escape(location), "lib*.so.*")):
            name = os.path.basename(library)
            for link in (name, name.partition(".so.")[0] + ".so"):
                with contextlib.suppress(FileExistsError):
                    os.symlink(library, os.path.join(folder, link))
    for parser in glob.glob(os.path.join(glob.escape(folder), "libtensorrt_onnxparser_rtx.so.*")):
        with contextlib.suppress(OSError):  # importing TensorRT will say what is wrong
            ctypes.CDLL(parser)
