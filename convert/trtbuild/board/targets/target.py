"""What is known of the machine that an engine has to load on."""

from typing import Any, Dict, NamedTuple, Optional, Tuple

from ..base.versions import agree


class Installation(NamedTuple):
    """One place where `probe` found a TensorRT."""

    role: str
    version: str
    path: str


class Target(NamedTuple):
    """None, or no compute capability, means "not stated"."""

    name: str
    flavor: Optional[str] = None  # None only where loose values stand in for a target
    tensorrt: Optional[str] = None  # one to four parts
    compute_capabilities: Tuple[str, ...] = ()  # a plan has to cover them all
    builder: Optional[str] = None  # "rtx" builds anywhere; "tensorrt" and "trtexec" need the target's GPU
    arch: Optional[str] = None
    os: Optional[str] = None
    family: Optional[str] = None  # "drive", "jetson" or "desktop"
    cuda: Optional[str] = None
    driver: Optional[str] = None
    gpu: Optional[str] = None
    unlisted_gpus: Tuple[str, ...] = ()  # stated to run TensorRT-RTX plans, though no plan can name them
    installations: Tuple[Installation, ...] = ()
    preset: Optional[str] = None  # the release that the values come from
    description: Optional[str] = None
    multiprocessors: Optional[int] = None  # of the GPU, in its present power mode
    dla_cores: Optional[int] = None

    @property
    def is_exact(self) -> bool:
        """Whether the TensorRT version is known down to its build number."""
        return (self.tensorrt or "").count(".") == 3

    def disagreement(self) -> Optional[str]:
        """Every TensorRT on the target, if they are not all of one version."""
        found = self.installations
        if all(agree(first.version, second.version) for first in found for second in found):
            return None
        return "; ".join(f"{one.version} in {one.path} ({one.role})" for one in found)

    def to_json(self) -> Dict[str, Any]:
        """Also a valid target file."""
        return {
            **self._asdict(),
            "compute_capabilities": list(self.compute_capabilities),
            "unlisted_gpus": list(self.unlisted_gpus),
            "installations": [dict(found._asdict()) for found in self.installations],
        }
