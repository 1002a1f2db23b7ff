"""Fetches what Transformers needs of a model on the Hugging Face hub."""

from pathlib import Path

from ...store.fetch import Unfetchable

_SETTINGS = ["config.json", "preprocessor_config.json"]
_WEIGHTS = (["model.safetensors", "model.safetensors.index.json", "model-*-of-*.safetensors"], ["pytorch_model*.bin*"])


def snapshot(name: str, revision: str | None, offline: bool) -> tuple[Path, list[Path]]:
    """A folder that is named for the commit, and the files in it that make the model."""
    from huggingface_hub import snapshot_download

    cause = "it has no config.json, or no safetensors or PyTorch weights"
    for weights in _WEIGHTS:
        try:
            folder = Path(
                snapshot_download(name, revision=revision, allow_patterns=_SETTINGS + weights, local_files_only=offline)
            )
        except Exception as error:  # its HTTP library, and so its exceptions, differ between releases
            cause = str(error).split("\n")[0]
            continue
        if (folder / "config.json").is_file() and any(any(folder.glob(pattern)) for pattern in weights):
            return folder, sorted({file for pattern in _SETTINGS + weights for file in folder.glob(pattern)})
    cause = "it is not in the cache, and this build is offline" if offline else cause
    fix = "check the name and build online; a private model needs HF_TOKEN"
    raise Unfetchable(f"cannot fetch hf://{name}", [("cause", cause)], fix)
