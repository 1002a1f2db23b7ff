"""Parity: the graph that goes to TensorRT does the job of the model as the user gave it."""

from collections.abc import Iterable, Iterator, Sequence

from ..board.base.check import FAIL, Check
from ..board.differences.tolerance import Tolerance, tolerance_for
from ..board.parity.check import ONE_STEP, ParityCheck, unproven
from ..graph.likely_state import likely_state, likely_unpaired_state
from ..graph.outline import Signature
from ..graph.session import Runner
from ..recipe.flow import flow
from ..store.journal import progress, warn
from . import advice, limits
from .failure import Case, save_failure
from .points import Batch, other_batches, shapes_of
from .reference import DECLARE_IT
from .samples import Feed, Shapes
from .subject import SEEDED, Subject, warn_if_skipped

_KEPT = 6  # of the worst samples, on which advice is tried
_FIXES = {
    "fp32": "check the weights, and give real `checks.samples` if the model needs inputs of a certain kind",
    "fp16": "use `precision: fp32`; or if the difference is harmless, set `checks.tolerance`",
    "bf16": "use `precision: fp16`, which has more digits and keeps in FP32 the nodes that overflow it; or `fp32`",
}
_QUANTIZED_FIX = (
    "calibrate on samples like these, or use `precision: fp16`; "
    "or let labelled data decide, with `accuracy.data` and `accuracy.max_drop`"
)


def check(subject: Subject) -> list[Check]:
    found, worst = _judge(subject, _final(subject, ()), _cases(subject))
    if found.status != FAIL:
        return [warn_if_skipped(_without_unproven_pass(subject, found))]
    save_failure(subject, worst[0], found.detail)
    if subject.final_graph and (origin := advice.first_divergence(subject, worst[0].batch.feed)):
        problem = f"{found.detail}; the first tensor that diverges is {origin}"
        found = found._replace(detail=problem, actual=problem)
    if subject.has_user_passes and not _is_edited_sound(subject, worst):
        return [found._replace(fix=f"check `passes`; {DECLARE_IT}")]
    if subject.precision == "fp16" and (keep := _tested_advice(subject, worst)):
        listed = advice.as_yaml([*subject.keep_fp32, *keep])
        found = found._replace(fix=f"set `keep_fp32: {listed}`, which was tried and mends it")
    return [found]


def excess(subject: Subject) -> float:
    """The loss as a multiple of what is allowed, which is above 1 just if the check fails."""
    trials, _ = _try(subject, _final(subject, ()), _cases(subject))
    fails = trials.check("parity", "", lambda _: True).status == FAIL
    return max(trials.excess, 1.01) if fails else min(trials.excess, 1.0)


def _without_unproven_pass(subject: Subject, found: Check) -> Check:
    samples = subject.best_samples
    if subject.precision == "fp32":
        return found
    if "state" not in subject.model and (step := _state_advice(samples.inputs, samples.outputs)):
        return unproven(found, f"{step}, or `state: {{}}` if the model has none", ONE_STEP)
    if made_up := samples.made_up_inputs(subject.usual_shapes):
        return unproven(found, f"save real values of {', '.join(made_up)} beside the pictures in `checks.samples`")
    return found if samples.files else unproven(found)


def _state_advice(inputs: Signature, outputs: Signature) -> str | None:
    if pairs := likely_state(inputs, outputs):
        return f"write `state: {flow(pairs)}`"
    if names := likely_unpaired_state(inputs, outputs):
        return f"write under `state` what feeds {', '.join(names)}, with `queue`, `take` or `into`"
    return None


def _is_edited_sound(subject: Subject, worst: list[Case]) -> bool:
    return _try(subject, subject.edited, [(case.batch, case.expected) for case in worst])[0].excess <= 1


def _final(subject: Subject, keep: Sequence[str]) -> Runner:
    make_graph = subject.final_graph
    return subject.session(lambda: make_graph(keep)) if make_graph else subject.edited


def _tolerance(subject: Subject) -> Tolerance:
    """An output's `dtype` rounds it, also in FP32."""
    is_cast = subject.precision == "fp32" and any(origin.lineage.converted for origin in subject.origins)
    return tolerance_for("tf32" if is_cast else subject.precision, **subject.tolerance)


def _cases(subject: Subject) -> Iterator[tuple[Batch, Feed]]:
    """Every sample, and then a batch at each point of the profiles."""
    samples = subject.best_samples
    done: list[Shapes] = []
    limited: dict[str, list[str]] = {}
    for sample in samples.stream(subject.usual_shapes, SEEDED):
        batch = Batch("", [sample] * samples.least_rows, samples.alone(sample))
        done += [shapes_of(batch.feed)] * (shapes_of(batch.feed) not in done)
        expected = _expected(subject, batch)
        for limit in [] if sample.seeded else limits.reached(expected, subject.model):
            limited.setdefault(limit, []).append(sample.name)
        yield batch, expected
    for limit, (first, *others) in limited.items():
        also = f", like {len(others)} more of the samples" if others else ""
        warn(f"{first} reaches {limit}{also}; raise it, or objects may be lost")
    yield from ((batch, _expected(subject, batch)) for batch in other_batches(samples, subject.profiles, done))


def _expected(subject: Subject, batch: Batch) -> Feed:
    progress(f"parity on {batch.name}" + (f", {batch.where}" if batch.where else ""))
    return subject.reference.run(batch.feed)


def _try(subject: Subject, final: Runner, cases: Iterable[tuple[Batch, Feed]]) -> tuple[ParityCheck, list[Case]]:
    trials = ParityCheck(_tolerance(subject), subject.model)
    worst: list[Case] = []
    for batch, expected in cases:
        actual = final.run(batch.feed)
        loss = max(
            trials.add(wanted, found, name, batch.where) for name, (wanted, found) in batch.split(expected, actual)
        )
        worst = sorted([*worst, Case(loss, batch, expected, actual)], key=lambda case: -case.loss)[:_KEPT]
        if trials.mismatch:
            break
    return trials, worst


def _judge(subject: Subject, final: Runner, cases: Iterable[tuple[Batch, Feed]]) -> tuple[Check, list[Case]]:
    trials, worst = _try(subject, final, cases)
    found = trials.check("parity", _FIXES.get(subject.precision, _QUANTIZED_FIX), lambda _: subject.precision != "fp32")
    real = [case for case in worst if not case.batch.seeded]
    return found, worst if trials.mismatch else real or worst


def _tested_advice(subject: Subject, worst: list[Case]) -> list[str] | None:
    """The search runs on the worst samples alone. What it finds has to pass the whole check."""
    cases = [(case.batch, case.expected) for case in worst]

    def excess(keep: Sequence[str]) -> float:
        return _try(subject, _final(subject, keep), cases)[0].excess

    for keep in advice.sets_to_keep(subject, excess):
        if _judge(subject, _final(subject, keep), _cases(subject))[0].status != FAIL:
            return keep
    return None
