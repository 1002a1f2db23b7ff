"""The order in which sites go back to FP16, and the points along it that are worth judging."""

from collections.abc import Mapping, Sequence

from .scheme import Scheme, Site

_MUCH_LESS, _LESS = 0.6, 0.9  # of the distortion at the point before
_LEAST_GAP = 0.045  # of the multiply-adds, which earns a point even for a little less distortion
_MOST_POINTS = 16


def with_guesses(scheme: Scheme, sensitivity: Mapping[str, float]) -> dict[str, float]:
    """A site that was not measured counts as an average one."""
    usual = sum(sensitivity.values()) / len(sensitivity) if sensitivity else 1.0
    return {site.name: sensitivity.get(site.name, usual) for site in scheme.sites}


def ranked(scheme: Scheme, sensitivity: Mapping[str, float]) -> list[Site]:
    """The most harm for the least gain comes first. A layer in FP16 also costs two conversions, however small it is."""
    overhead = sum(site.macs for site in scheme.sites) / len(scheme.sites) / 10 + 1
    return sorted(scheme.sites, key=lambda site: sensitivity[site.name] / (site.gain + overhead), reverse=True)


def points(scheme: Scheme, order: Sequence[Site], sensitivity: Mapping[str, float]) -> list[tuple[str, ...]]:
    """What each leaves out: from nothing to all but one site, as a model with none would be FP16 by another name."""
    last = next(site for site in reversed(order) if site.nodes)
    others = [site for site in order if site is not last]
    found: list[tuple[str, ...]] = [()]
    left = before = sum(sensitivity.values())
    lost = lost_before = 0.0
    for count, site in enumerate(others, 1):
        left -= sensitivity[site.name]
        lost += site.macs / max(scheme.macs, 1)
        is_far = lost - lost_before >= max(_LEAST_GAP, lost_before / 3)
        if left <= before * (_LESS if is_far else _MUCH_LESS) or count == len(others):
            found.append(tuple(each.name for each in others[:count]))
            before = left
            lost_before = lost
    return found[: _MOST_POINTS - 1] + found[_MOST_POINTS - 1 :][-1:]
