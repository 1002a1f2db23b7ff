"""The order in which sites go back to FP16, and the points along it that are worth judging."""

from collections.abc import Mapping, Sequence

from .cost import LAUNCH_US, Costs
from .scheme import Scheme, Site

_MUCH_LESS, _LESS = 0.6, 0.9  # of the distortion at the point before
_LEAST_GAP = 0.045  # of the multiply-adds, which earns a point even for a little less distortion
_MOST_POINTS = 16
_LEAST_US = LAUNCH_US / 3  # within what the cost model is wrong by


def with_guesses(scheme: Scheme, sensitivity: Mapping[str, float]) -> dict[str, float]:
    """A site that was not measured counts as an average one."""
    usual = sum(sensitivity.values()) / len(sensitivity) if sensitivity else 1.0
    return {site.name: sensitivity.get(site.name, usual) for site in scheme.sites}


def slower_sites(scheme: Scheme) -> tuple[str, ...]:
    """Those that cost more at their borders than their kernels save, and so stay in FP16 whatever the budget.

    None, if even then the model would be no faster than FP16: the recipe's precision is then all there is to go by.
    """
    costs = Costs(scheme)
    quantized = {site.name for site in scheme.sites}
    waiting = [site for site in reversed(scheme.sites) if site.nodes]
    left_out = []
    while waiting:
        site = waiting.pop()
        if site.name in quantized and costs.of_leaving(site, quantized) < 0:
            quantized.remove(site.name)
            left_out.append(site.name)
            waiting += costs.neighbours[site.name] + [each for each in scheme.sites if each.name in site.sources]
    return tuple(left_out) if costs.total({site.name for site in scheme.without(left_out)}) < 0 else ()


def ranked(scheme: Scheme, sensitivity: Mapping[str, float], slower: Sequence[str] = ()) -> list[Site]:
    """After the `slower` ones, each time the one with the most harm for the time that leaving it out would cost.

    That depends on those before it: a layer beside one that is in FP16 already adds no border.
    """
    costs = Costs(scheme)
    waiting = {site.name: site for site in scheme.sites}
    order = [waiting.pop(name) for name in slower]
    quantized = set(waiting)

    def harm_for_time(name: str) -> float:
        return sensitivity[name] / (max(costs.of_leaving(waiting[name], quantized), 0) + _LEAST_US)

    ratios = {name: harm_for_time(name) for name in waiting}
    while waiting:
        order.append(site := waiting.pop(max(waiting, key=ratios.__getitem__)))
        quantized.remove(site.name)
        readers = costs.neighbours[site.name]
        touched = {*site.sources, *(name for reader in readers for name in (reader.name, *reader.sources))}
        ratios.update((name, harm_for_time(name)) for name in touched & waiting.keys())
    return order


def points(
    scheme: Scheme, order: Sequence[Site], sensitivity: Mapping[str, float], slower: Sequence[str] = ()
) -> list[tuple[str, ...]]:
    """What each leaves out: from the `slower` sites to all but one, as none would be FP16 by another name."""
    last = next(site for site in reversed(order) if site.nodes)
    others = [site for site in order if site is not last]
    found: list[tuple[str, ...]] = [tuple(slower)]
    left = before = sum(sensitivity.values()) - sum(sensitivity[name] for name in slower)
    lost = lost_before = 0.0
    for count, site in enumerate(others[len(slower) :], len(slower) + 1):
        left -= sensitivity[site.name]
        lost += site.macs / max(scheme.macs, 1)
        is_far = lost - lost_before >= max(_LEAST_GAP, lost_before / 3)
        if left <= before * (_LESS if is_far else _MUCH_LESS) or count == len(others):
            found.append(tuple(each.name for each in others[:count]))
            before = left
            lost_before = lost
    return found[: _MOST_POINTS - 1] + found[_MOST_POINTS - 1 :][-1:]
