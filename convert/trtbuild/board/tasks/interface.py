"""`trtbuild.Task`, which a user subclasses. It needs only the standard library."""

from typing import Any, Callable, Dict, Mapping, Optional, Sequence, Tuple


class Task:
    """Says what a model's outputs mean. `limit`, `decode` and `loss` are required, and all else is optional.

    The recipe's `head.arguments` are passed to the constructor as keywords.
    """

    limit: float  # the largest mean loss that passes
    sample_limit: Optional[float] = None  # the largest loss of any one sample. Default: ten times `limit`

    metric = "loss"  # the name of the mean of `score`
    unit = ""
    higher_is_better = False

    files: Sequence[str] = ()  # data files and folders that must travel, named from the folder of the task's module
    python = "3.6"  # the oldest that the boards have
    packages: Sequence[str] = ()  # that the boards have, besides NumPy

    def decode(self, outputs: Dict[str, Any]) -> Any:
        """One sample's result, of any type, from its outputs by name. They have no batch axis."""
        raise NotImplementedError

    def loss(self, reference: Any, result: Any) -> float:
        """How far a result is from the FP32 model's. 0 is the same answer."""
        raise NotImplementedError

    def describe(self, result: Any) -> Any:
        """What `run` and the report show of a result: numbers, text, and lists and dicts of them."""
        return result

    # A board never calls the rest, so they may import any package inside their bodies.

    def read_labels(self, path: Any) -> Mapping[Any, Any]:
        """Each sample's label by its file, for the `pathlib.Path` that `accuracy.data` or `--data` names."""
        raise NotImplementedError

    def score(self, label: Any, result: Any) -> float:
        """One sample's figure. The metric is their mean."""
        return self.loss(label, result)

    def canvas(self, inputs: Dict[str, Any]) -> Optional[Any]:
        """A Pillow image to draw on in place of the sample's picture."""
        return None

    def draw(self, pen: Any, result: Any, at: Callable[[float, float], Tuple[float, float]]) -> None:
        """Draws with a Pillow `ImageDraw`. `at(x, y)` is where a pixel of the model's input, or of `canvas`, lies."""
