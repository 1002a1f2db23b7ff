"""What a manifest says of an engine's state. Needs no NumPy.

`model.state` gives, for each input that holds state, the output that feeds it. The two have one fixed shape and one
type, and the first value is zeros. Every other kind of state is brought to this one inside the graph.
"""

from typing import Any, Dict, Mapping, Optional

from ..base.json_types import Json

Pairs = Mapping[str, str]  # an input, and the output that feeds it

STARTS_SEQUENCE = "<starts a sequence>"  # in a file of feeds, one with an array of this name has no past


def pairs_of(model: Optional[Mapping[str, Any]]) -> Dict[str, str]:
    """`model` is the manifest's."""
    return dict((model or {}).get("state") or {})


def without_state(engine: Mapping[str, Any], pairs: Pairs) -> Json:
    """A manifest's `engine`, as the caller of a stream sees it."""
    hidden = {*pairs, *pairs.values()}
    profiles = [
        {**profile, "shapes": {name: ranges for name, ranges in profile["shapes"].items() if name not in hidden}}
        for profile in engine["profiles"]
    ]
    return {**engine, "tensors": [x for x in engine["tensors"] if x["name"] not in hidden], "profiles": profiles}
