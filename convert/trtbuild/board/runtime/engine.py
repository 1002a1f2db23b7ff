"""A verified bundle, loaded on this machine's GPU."""

import functools
import hashlib
import os
import platform
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Dict, List, Optional, Set, Tuple

from ..base import cuda
from ..base.errors import Error, UsageError
from ..base.files import open_regular
from ..base.placement import placement_of
from ..base.places import cache_folder
from ..base.trt import RTX, Library
from ..formats import manifest
from ..formats.state import pairs_of, without_state
from ..targets import Target
from ..targets.probe import loaded_version
from ..tasks.base import BoardTask
from ..tasks.maps import Size, whole_mask
from ..tasks.registry import open_task
from ..toolchain.loading import load_bundled
from ..verify import verify
from .context import Arrays, Context
from .execution import IndexedExecution, NamedExecution, counts_bindings
from .kernel_cache import KernelCache
from .queue import DEPTH, Queue
from .signature import Signature
from .state import StateContext, StateStream, state_tensors
from .stream import Stream

_library = functools.lru_cache(maxsize=None)(Library)  # TensorRT keeps the first logger that it is given


class _Loaded:
    """One deserialized copy of the plan, and the profiles that its contexts hold."""

    def __init__(self, runtime: Any, engine: Any) -> None:
        self.engine, self.runtime = engine, runtime  # in the order in which they must be freed
        self.taken: Set[int] = set()


class Engine:
    """Made by `trtbuild.load`. Any number of threads may use it at once."""

    def __init__(
        self,
        bundle: str,
        *,
        key: Optional[str] = None,
        allow_untrained: bool = False,
        unlisted_gpus: Tuple[str, ...] = (),
        cache: Optional[str] = None,
    ) -> None:
        self._folder = os.path.realpath(bundle)  # a deployment may move its `current` link at any time
        self.manifest = manifest.read(self._folder)
        engine_info = self.manifest["engine"]
        with ThreadPoolExecutor(2) as pool:  # starting CUDA takes about as long as both of these
            reading = pool.submit(self._read_plan)
            importing = pool.submit(_library, engine_info["flavor"])
            gpu = cuda.current_gpu()
            cuda.activate()
            self._library = importing.result()
            plan, digest = reading.result()
        here = Target(
            "this machine",
            engine_info["flavor"],
            loaded_version(self._library),
            (gpu.compute_capability,),
            arch=platform.machine(),
            os=platform.system().lower(),
            unlisted_gpus=(*unlisted_gpus, *(self.manifest["target"].get("unlisted_gpus") or ())),
        )
        error = verify(
            self._folder, here, allow_untrained=allow_untrained, key=key, hashed={manifest.ENGINE: digest}
        ).error()
        if error or manifest.read(self._folder) != self.manifest:
            raise error or self._changed()
        model = self.manifest.get("model") or {}
        self._signature = Signature(engine_info, model.get("camera"), model.get("lidar"))
        pairs = pairs_of(model)
        self._state = state_tensors(engine_info, pairs)
        self._stream_signature = Signature(without_state(engine_info, pairs), model.get("camera"), model.get("lidar"))
        if pairs:
            self._signature.advice += "; or use `engine.stream()`, which keeps the state for you"
        load_bundled(self._library, self._folder, self.manifest["plugins"])
        self._lock = threading.RLock()
        self._local = threading.local()
        self._task: Optional[BoardTask[Any]] = None  # an engine of a task that we do not know can still infer
        self._copies = [self._deserialize(plan, digest)]
        self._cache = cache or cache_folder()
        self._identity = (digest, gpu)

    @property
    def profiles(self) -> List[str]:
        return list(self._signature.profiles)

    @property
    def task(self) -> BoardTask[Any]:
        if self._task is None:
            self._task = open_task(self.manifest.get("model"))
        return self._task

    def infer(self, inputs: Any, *, copy: bool = True) -> Arrays:
        """Outputs by name, from this thread's context of the profile that suits the inputs' shapes best."""
        arrays = self._signature.arrays(inputs)
        profile = self._signature.choose({name: array.shape for name, array in arrays.items()})
        return self.context(profile).infer(arrays, copy=copy)

    def context(self, profile: Optional[str] = None) -> Context:
        """This thread's context for that profile, or for the first. It is made once and ends with the thread."""
        profile = self.profiles[0] if profile is None else profile
        contexts: Dict[str, Context] = self._local.__dict__.setdefault("contexts", {})
        if profile not in contexts:
            with self._lock:
                contexts[profile] = self._make_context(profile, self._signature.index(profile))
        return contexts[profile]

    def queue(
        self, profile: Optional[str] = None, *, depth: int = DEPTH, contexts: Optional[int] = None, on_gpu: bool = False
    ) -> Queue:
        """A new queue for up to `depth` frames in flight, of which `contexts` compute at a time."""
        if contexts is None:
            contexts = 1 if depth == 1 else self._usual_contexts
        if not (isinstance(depth, int) and isinstance(contexts, int) and 1 <= contexts <= depth):
            raise UsageError(
                f"a queue cannot have depth={depth!r} and contexts={contexts!r}",
                fix="give whole numbers, with 1 <= contexts <= depth",
            )
        profile = self.profiles[0] if profile is None else profile
        with self._lock:
            own = [self._make_context(profile, self._signature.index(profile)) for _ in range(contexts)]
        return Queue(own, depth, on_gpu)

    def stream(self, profile: Optional[str] = None, *, depth: int = DEPTH, on_gpu: bool = False) -> StateStream:
        """A new stream with a state of its own, for one camera or one robot. `depth` frames may be in flight."""
        if not self._state:
            fix = "name it under `state` in the recipe; for frames in flight without one, use `engine.queue()`"
            raise UsageError("this engine has no state", fix=fix)
        if not (isinstance(depth, int) and depth >= 1):
            raise UsageError(f"a stream cannot have depth={depth!r}", fix="give a whole number of 1 or more")
        profile = self.profiles[0] if profile is None else profile
        with self._lock:
            parts = self._context_parts(profile, self._signature.index(profile))
            return StateStream(StateContext(self._state, profile, self._stream_signature, *parts), depth, on_gpu)

    def results(self, outputs: Arrays, **settings: Any) -> Arrays:
        """Final results. Where the engine has a head alone, they are decoded here, with these settings."""
        self.task.check_settings(settings)
        return self.task.results(outputs, settings)

    def predict(self, outputs: Arrays) -> Any:
        """What the first sample's outputs show, in the types of the model's task."""
        return self.task.predict(outputs)

    def mask(self, results: Arrays, index: int, *, row: int = 0, size: Size = None) -> Any:
        """One detection's mask as Booleans: of the frame, else of the input, or of a picture of `size`."""
        left, top, inside = self.task.mask_in_box(results, row, index, size)
        return whole_mask(left, top, inside, placement_of(self.task.model, size)["size"])

    def mask_in_box(self, results: Arrays, index: int, *, row: int = 0, size: Size = None) -> Tuple[int, int, Any]:
        """The left, the top and the Booleans of the part of that mask which its box covers."""
        return self.task.mask_in_box(results, row, index, size)

    @property
    def _usual_contexts(self) -> int:
        """One frame seldom fills a GPU. But TensorRT 8 would need the weights again, and a DLA core is one queue."""
        return 1 if counts_bindings(self._copies[0].engine) or self._is_on_dla else 2

    @property
    def _is_on_dla(self) -> bool:
        return (self.manifest["engine"].get("options") or {}).get("dla_core") is not None

    def _make_context(self, profile: str, index: int) -> Context:
        return Context(profile, self._signature, *self._context_parts(profile, index))

    def _context_parts(self, profile: str, index: int) -> Tuple[NamedExecution, Stream, Any, Any]:
        """The arguments of a `Context` that follow its signature."""
        cuda.activate()
        exclusive = counts_bindings(self._copies[0].engine)
        if exclusive and all(index in copy.taken for copy in self._copies):
            self._copies.append(self._deserialize(*self._read_plan()))
        copy = next(copy for copy in self._copies if index not in copy.taken)
        kernels = None
        if self._library.flavor == RTX:
            kernels = KernelCache(self._library.api, copy.engine, self._cache, (self._identity, index))
        raw = copy.engine.create_execution_context(*([kernels.config] if kernels else []))
        stream = Stream()
        stream.may_capture = not self._is_on_dla
        if raw is None or not raw.set_optimization_profile_async(index, stream.number):
            raise self._failure(f"TensorRT cannot make a context for the profile {profile}")
        stream.synchronize()
        execution = (IndexedExecution if exclusive else NamedExecution)(self._library.api, copy.engine, raw, index)
        if exclusive:
            copy.taken.add(index)
            weakref.finalize(execution, copy.taken.discard, index)
        after_first_run = kernels.keep if kernels else lambda _shapes: None
        return execution, stream, self._failure, after_first_run

    def _read_plan(self) -> Tuple[bytes, str]:
        """No bytes and no digest for a file that cannot be read; the verifier says why."""
        try:
            with open_regular(os.path.join(self._folder, manifest.ENGINE)) as file:
                plan = file.read()
        except OSError:
            return b"", ""
        return plan, hashlib.sha256(plan).hexdigest()

    def _deserialize(self, plan: bytes, digest: str) -> _Loaded:
        if digest != self.manifest["files"][manifest.ENGINE]["sha256"]:
            raise self._changed()
        runtime = self._library.runtime(self.manifest["engine"])
        engine = runtime.deserialize_cuda_engine(plan)
        if engine is None:
            raise self._failure("TensorRT refused the engine")
        return _Loaded(runtime, engine)

    def _changed(self) -> Error:
        return Error(f"{self._folder} changed after it was verified", fix="load it again")

    def _failure(self, message: str) -> Error:
        causes = self._library.errors[-4:]
        self._library.errors[:] = []
        return Error(message, [("cause", cause) for cause in causes], "`build-engine check BUNDLE` tests it here")
