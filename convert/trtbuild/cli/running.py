"""Commands that run a model on this machine."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..board.base.clocks import PIN_THEM, Clocks
from ..board.commands.output import log, print_json, print_table, print_warning, say
from ..recipe.topics import Topics
from ..running.run import Request, bench, run_subject, warnings_of
from ..tasks.base import HostTask
from ..tasks.registry import host_task
from .options import CacheOption, JsonOption, OfflineOption, ToleranceOption, TopicOption, VerboseOption

if TYPE_CHECKING:
    from ..stages.context import Options
    from ..store.journal import Journal

_FIGURES = ("mean", "min", "p50", "p99", "max")
_FILES = "Pictures, videos, ROS bags, .npy or .npz files, or folders."


def run_command(
    subject: Annotated[Path, typer.Argument(metavar="BUNDLE|RECIPE", show_default=False)],
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help=_FILES)],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where drawn pictures and outputs go.")] = Path(),
    profile: Annotated[str | None, typer.Option(metavar="NAME", help="Default: the one that suits the input.")] = None,
    topic: TopicOption = None,
    tolerance_ms: ToleranceOption = None,
    cache: CacheOption = "",
    offline: OfflineOption = False,
    verbose: VerboseOption = False,
    json: JsonOption = False,
) -> None:
    """Run a bundle on this machine's GPU, or a recipe on its CPU. Print and draw what it finds."""

    def for_recipe() -> "tuple[Options, Journal]":
        from ..stages.context import Options  # a bundle needs none of these
        from ..store.journal import Journal
        from .progress import listener

        return Options(cache=cache, offline=offline), Journal(listener(verbose))

    request = Request(files, out, profile, Topics.from_options(topic or (), tolerance_ms))
    content, results = run_subject(subject, request, for_recipe, log(verbose=True))
    task = host_task(content["model"])
    for result in results:
        for warning in warnings_of(task, result):
            print_warning(warning)
        if json:
            print_json(result)
        else:
            _print_result(task, result)


def _print_result(task: HostTask[Any], result: dict[str, Any]) -> None:
    written = dict.fromkeys(result[key] for key in ("drawn", "written", "results") if key in result)
    say(f"{result['file']} -> {', '.join(written)}" + " (on the CPU)" * (result["ran_on"] == "cpu"))
    print_table(_rows(task, result), indent="  ")


def _rows(task: HostTask[Any], result: dict[str, Any]) -> list[tuple[str, ...]]:
    if "frames_with" in result:
        seen = ((label, f"in {count:,}") for label, count in result["frames_with"].items())
        return [("frames", f"{result['frames']:,}"), *seen]
    if "rows" in result:
        return [(f"[{number}]", *row) for number, each in enumerate(result["rows"]) for row in task.table(each)]
    if task.name:
        return task.table(result)
    return [(name, str(shape)) for name, shape in result["outputs"].items()]


def bench_command(
    bundle: Annotated[Path, typer.Argument(metavar="BUNDLE", show_default=False)],
    profile: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Default: every profile.")] = None,
    count: Annotated[int, typer.Option(min=1, max=10_000_000, help="Timed calls per profile.")] = 500,
    json: JsonOption = False,
) -> None:
    """Time each profile on this machine's GPU, from host memory to host memory."""
    (print_json if json else _print_timings)(bench(bundle, profile or [], count, log(verbose=True)))


def _print_timings(result: dict[str, Any]) -> None:
    say(
        f"{result['bundle']} on {result['gpu']}: loads in {result['load_seconds']:.2f} s, "
        f"{result['gpu_bytes'] / 1e6:.0f} MB on the GPU, {result['peak_host_bytes'] / 1e6:.0f} MB on the host at most"
    )
    for found in result["profiles"]:
        times = found["ms"]
        flight = found["sustained"]
        clocks = Clocks(**found["clocks"])
        say(f"{found['profile']}: " + ", ".join(f"{name} {shape}" for name, shape in found["shapes"].items()))
        rows = [
            ("ms per call", ", ".join(f"{name} {times[name]:.3f}" for name in _FIGURES) + f" ({times['count']} calls)"),
            ("timed on", clocks.describe() + f"; {PIN_THEM}" * clocks.are_floating),
            ("shares", ", ".join(f"{name} {share:.0%}" for name, share in found["shares"].items())),
            ("throughput", f"{found['samples_per_second']:,.0f} samples a second, one call at a time"),
            (
                "sustained",
                f"{flight['samples_per_second']:,.0f} samples a second, a result every {flight['ms']:.3f} ms, "
                f"with {flight['depth']} calls in flight, {flight['contexts']} computing at a time",
            ),
            ("CUDA graph", "yes" if found["cuda_graph"] else "no: this engine cannot be recorded"),
            ("context", f"{found['gpu_bytes'] / 1e6:.0f} MB, first result after {found['first_result_seconds']:.2f} s"),
        ]
        total = sum(found["layer_ms"].values()) or 1
        spent = (f"{kind} {ms:.3f} ms ({ms / total:.0%})" for kind, ms in found["layer_ms"].items())
        rows.append(("layers", ", ".join(spent)))
        is_known = any(layer["precision"] for layer in found["layers"])
        for index, layer in enumerate(found["layers" if is_known else "slowest_layers"]):
            kind = f"{'reformat' if layer['reformat'] else layer['precision'] or '':8}  " if is_known else ""
            label = "" if index else "each" if is_known else "slowest"
            rows.append((label, f"{layer['ms']:.3f} ms  {kind}{layer['name'][:80]}"))
        print_table(rows, indent="  ")
