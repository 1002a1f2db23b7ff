"""The shapes that tuning times, and the profiles that it may add for them."""

from ..recipe.profiles import POINTS, Profiles

Shapes = dict[str, list[int]]


def shapes_in_use(profiles: Profiles, batches: list[int]) -> dict[str, Shapes]:
    """By a name fit for a profile: each profile's `opt` shapes, at each batch size in use that the profile takes."""
    found: dict[str, Shapes] = {}
    for profile in profiles:
        ranges = profile["shapes"]
        ranged = {name: r for name, r in ranges.items() if r["min"][:1] != r["max"][:1]}
        low, usual, high = (next((r[point][0] for r in ranged.values()), 0) for point in POINTS)
        for size in sorted({n for n in batches if low <= n <= high} or {low, usual, high}):
            shapes = {name: [size, *r["opt"][1:]] if name in ranged else r["opt"] for name, r in ranges.items()}
            if shapes not in found.values():
                found[f"{profile['name']}@{size}" if ranged else profile["name"]] = shapes
    return found


def with_fixed_profiles(profiles: Profiles, points: dict[str, Shapes]) -> Profiles:
    """The recipe's own keep their names and indices, so programs that name them go on working."""
    fixed = {name: {x: dict.fromkeys(POINTS, shape) for x, shape in shapes.items()} for name, shapes in points.items()}
    new = [(name, shapes) for name, shapes in fixed.items() if all(shapes != own["shapes"] for own in profiles)]
    new = [(name if "@" in name else f"{name}@opt", shapes) for name, shapes in new]
    return profiles + [
        {"name": name, "index": n, "shapes": shapes} for n, (name, shapes) in enumerate(new, len(profiles))
    ]


def agreed_sizes(profiles: Profiles) -> dict[str, list[int | None]]:
    """By input: the size of each axis on which all profiles agree. A rewrite may count on those."""
    found = {}
    for name in profiles[0]["shapes"]:
        shapes = [profile["shapes"][name][point] for profile in profiles for point in POINTS]
        found[name] = [sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*shapes, strict=True)]
    return found
