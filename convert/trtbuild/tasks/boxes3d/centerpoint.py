"""CenterPoint's head: a heatmap and a box for each cell, from one task head or from several."""

import re

from ...board.base.json_types import Json
from ...board.tasks.boxes3d.layouts import CENTRES
from ..raw import Output, RawModel, described

# Each role's names in Autoware, NVIDIA's sample and MMDetection3D, and its channels
_ROLES = (
    ("heatmap|hm|scores?", None),
    ("reg|offset", 2),
    ("height|z", 1),
    ("dim|size", 3),
    ("rot|rotation", 2),
    ("vel|velocity", 2),
)


def fit(raw: RawModel) -> Json | None:
    maps = list(raw.floats(3))
    if raw.size or len({x.shape[1:] for x in maps}) != 1:
        return None
    groups = _by_name(maps) or ([maps] if len(maps) in (len(_ROLES) - 1, len(_ROLES)) else [])
    sized = [(x.shape[0], wanted) for group in groups for x, (_, wanted) in zip(group, _ROLES, strict=False)]
    if not groups or any(wanted not in (None, size) for size, wanted in sized):
        return None
    head_classes = [group[0].shape[0] for group in groups]
    return described(
        [x for group in groups for x in group],
        sum(head_classes),
        layout=CENTRES,
        has_sigmoid="Sigmoid" in raw.last_operators(groups[0][0].name),
        grid=[maps[0].shape[2], maps[0].shape[1]],
        head_classes=head_classes,
        sizes=raw.options.get("sizes", "wlh"),
        yaw_from=raw.options.get("yaw_from", "y"),
    )


def resembles(raw: RawModel) -> bool:
    """Never from the outputs alone, which a detector of pictures may have too."""
    return False


def pictures(head: Json) -> Json:
    return {}


def _by_name(maps: list[Output]) -> list[list[Output]]:
    """Each task head's outputs in the order of `_ROLES`. A number in a name is that of its task head."""
    found: dict[int, dict[int, Output]] = {}
    for output in maps:
        words = re.findall(r"[a-z]+", output.name.lower())
        number = re.search(r"\d+", output.name)
        for role, (names, _) in enumerate(_ROLES):
            if any(re.fullmatch(names, word) for word in words):
                found.setdefault(int(number[0]) if number else 0, {})[role] = output
                break
    roles = {tuple(sorted(outputs)) for outputs in found.values()}
    if roles not in ({tuple(range(len(_ROLES)))}, {tuple(range(len(_ROLES) - 1))}):
        return []
    return [[outputs[role] for role in sorted(outputs)] for _, outputs in sorted(found.items())]
