"""Many recipes by many targets. A job is one target of one recipe, and jobs share stages through the cache."""

import contextlib
from collections.abc import Callable, Iterator, Sequence

from ...board.base.errors import UsageError
from ...executors.hosts import read_hosts
from ...recipe.document import RecipeSource
from ...stages.context import Options
from ...store.debris import tidy_run
from ...store.journal import Listener
from ..report import Report
from .jobs import Job, build_job, plan_rows
from .merge import merge

__all__ = ["build_matrix"]


def build_matrix(
    recipes: Sequence[RecipeSource],
    options: Options,
    listener: Callable[[str], Listener] = lambda _: Listener(),
    at_once: int | None = None,
) -> Iterator[Report]:
    """One report per recipe, in the order given. `listener` is given a job's name, or nothing if it is the only one."""
    if options.scheduler and options.is_offline:
        raise UsageError("a scheduler cannot be reached offline", fix="drop --scheduler, or do without --offline")
    if options.signing_key:
        from ...bundle.signing import load_private_key

        load_private_key(options.signing_key)  # so that a wrong key shows before the build
    rows = plan_rows(recipes, options, listener(""))
    jobs = list(dict.fromkeys(job for row in rows for job in row.jobs if not job.conflict))
    with tidy_run(options.cache_folder):
        if len(jobs) > 1:
            from .pool import run_jobs

            with contextlib.suppress(UsageError):  # each job reports that; a pipe must be read before they part
                read_hosts(options.hosts)
            finishing = run_jobs(jobs, options, listener, at_once)
        else:
            finishing = ((job, build_job(job, options, listener(""))) for job in jobs)
        done: dict[Job, Report] = {}
        try:
            for row in rows:
                for job in row.jobs:
                    while not job.conflict and job not in done:
                        done.update([next(finishing)])
                yield merge(row, done)
        finally:
            finishing.close()
