"""The family of embeddings, and its key of the recipe."""

from ...recipe.fields import Model
from ..family import Family, Section

SECTION = Section("embed", "is for `head: embedding`", "the engine gives unit vectors without it", "an embedding model")
FAMILIES = {
    "embedding": Family("family", "embed", "one vector (N, D)", ("output",), ("re-id",), mistaken_for="classifier")
}


class Embed(Model):
    """The engine brings each embedding to length 1, unless this is false."""
