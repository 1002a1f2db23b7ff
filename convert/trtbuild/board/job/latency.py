"""Times a new engine, and holds it to the latency budgets."""

from typing import List, Mapping, Sequence

from ..base.check import Check, result, skipped, to_records
from ..base.child import Progress
from ..base.clocks import PIN_THEM, Clocks
from ..base.json_types import Json

_CALLS = 200


def job(request: Json, progress: Progress) -> Json:
    """`budgets` has milliseconds by profile."""
    budgets = request["budgets"]
    if request["cannot_run"]:
        why = f"not timed: {request['cannot_run']}"
        return {"checks": to_records(skipped(f"latency:{name}", why) for name in budgets)}
    from ..runtime import jobs, measure  # only these need NumPy

    engine = jobs.open_engine(request, lambda _warning: None)
    progress("timing the engine")
    latency = [measure.measure_profile(engine, name, _CALLS, details=False) for name in engine.profiles]
    found: Json = {"latency": latency, "checks": to_records(budget_checks(latency, budgets))}
    floating = [clocks for clocks in map(clocks_of, latency) if clocks.are_floating]
    found["warnings"] = [f"the engine was timed on {clocks.describe()}; {PIN_THEM}" for clocks in floating[:1]]
    if engine.manifest["engine"]["precision"] in ("int8", "fp8"):
        latency[0].update(measure.measure_layers(engine, latency[0]["profile"], latency[0]["shapes"]))
    return found


def clocks_of(timing: Json) -> Clocks:
    return Clocks(**timing["clocks"])


def budget_checks(latency: Sequence[Json], budgets: Mapping[str, float]) -> List[Check]:
    timings = {found["profile"]: found for found in latency}
    return [_budget_check(timings[name], most) for name, most in budgets.items()]


def _budget_check(timing: Json, most: float) -> Check:
    p99 = timing["ms"]["p99"]
    actual = f"p99 is {p99:g} ms"
    fix = "`build-engine bench` shows where the time goes; try --tune, a lower precision or a smaller input"
    if clocks_of(timing).are_floating:
        actual += ", on floating clocks"
        fix = f"{PIN_THEM}, if it is to run that way\n{fix}"
    status = "pass" if p99 <= most else "fail"
    return result(f"latency:{timing['profile']}", status, f"p99 within {most:g} ms", actual, fix)
