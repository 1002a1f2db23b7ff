"""The work of the stage `quantize`."""

from pathlib import Path

from ...board.base.json_types import Json
from ...board.differences.tolerance import tolerance_for
from ...board.parity.comparison import Comparison
from ...quantize import curve
from ...quantize.scheme import Scheme, Site
from ...quantize.search import Search
from ...quantize.simulator import Simulator
from ...store.journal import warn
from ..assembly import load_model
from ..calibrate import SCHEME
from ..calibrate.work import model_feeds
from . import Point, QuantizeInputs, QuantizeResult

_MEASURED = (0, 1, 2, 4, 6, 9)  # the points whose loss is measured here


def run(inputs: QuantizeInputs, folder: Path) -> QuantizeResult:
    network = inputs.network
    scheme = Scheme.load(inputs.scheme.path)
    graph = load_model(network)
    outputs = [y.name for y in graph.outputs]
    distortion = network.task.distortion(graph)
    feeds = model_feeds(network, inputs.calibration_samples)
    search = Search(Simulator(graph, scheme, distortion.tensors), distortion, feeds, inputs.seconds)
    search.fit()
    sensitivity = search.measure() if inputs.is_judged else {}
    if sensitivity and inputs.chooses_calibrators:
        search.choose_calibrators(sensitivity)
    scheme.save(folder / SCHEME)
    guessed = curve.with_guesses(scheme, sensitivity)
    slower = curve.slower_sites(scheme)
    order = curve.ranked(scheme, guessed, slower)

    def loss(left_out: tuple[str, ...]) -> float | None:
        comparison = Comparison(tolerance_for(network.precision), network.description)
        for answers in search.answers(left_out, len(_MEASURED)):
            expected, actual = ({name: each[name] for name in outputs} for each in answers)
            comparison.add(expected, actual, "calibration")
        return None if comparison.is_vacuous else round(min(comparison.loss, 1.0), 5)

    points = []
    for number, left_out in enumerate(curve.points(scheme, order, guessed, slower) if inputs.is_judged else [slower]):
        kept = scheme.without(left_out)
        layers = sum(len(site.nodes) for site in scheme.sites) - sum(len(site.nodes) for site in kept)
        is_measured = inputs.is_judged and number in _MEASURED and search.has_time(1)
        left = sum(guessed[site.name] for site in kept)
        points.append(Point(left_out, layers, scheme.share(left_out), left, loss(left_out) if is_measured else None))
    if search.is_cut_short:
        warn(f"the search for what to leave in FP16 was cut short; raise `calibration.seconds` from {inputs.seconds:g}")
    return QuantizeResult(
        [_row(scheme, site, sensitivity.get(site.name)) for site in order] if sensitivity else [], points
    )


def _row(scheme: Scheme, site: Site, distortion: float | None) -> Json:
    return {
        "site": site.name,
        "layers": site.nodes,
        "inputs": site.tensors,
        "share": round(site.macs / max(scheme.macs, 1), 5),
        "distortion": None if distortion is None else float(f"{distortion:.3g}"),
        "calibrator": scheme.calibrators[site.tensors[0]],
        "equalized": any(tensor in scheme.factors for tensor in site.tensors),
    }
