import json

import pytest

from support.graphs import small_cnn, write_recipe
from trtbuild.board.commands.output import log
from trtbuild.cli.progress import listener
from trtbuild.store.journal import Step


def test_a_build_logs_a_line_a_stage_and_ends_with_what_matters(cli):
    small_cnn()
    first = cli(write_recipe("checks: {skip: batch-invariance}"), "--json")
    logged = [line.partition(" s  ")[2].partition(":")[0] for line in first.stderr.splitlines()]
    assert logged == list(dict.fromkeys(step["stage"] for step in json.loads(first.stdout)["stages"]))
    built = cli("recipe.yaml", "--force", "--verbose")
    assert "building the engine" in built.stderr
    assert built.stdout.startswith("done: artifacts/net/rtx\n  engine    artifacts/net/rtx/model.engine")
    assert "  accuracy  " in built.stdout and "not run   batch-invariance: turned off" in built.stdout


def test_a_stage_that_targets_share_is_logged_once(capsys):
    shown = set()
    for job, outcome in (("a/rtx", "built"), ("a/orin", "reused"), ("b/rtx", "reused"), ("a/nano", "failed")):
        listener(False, job, shown).finished(Step("graph", outcome))
    assert capsys.readouterr().err.splitlines() == [
        "built      0.0 s  a/rtx: graph",
        "reused     0.0 s  b/rtx: graph",
        "failed     0.0 s  a/nano: graph",
    ]


@pytest.mark.parametrize("verbose", [False, True])
@pytest.mark.parametrize("make", [log, lambda verbose: listener(verbose).progress], ids=["board", "host"])
def test_only_warnings_are_logged_without_verbose(capsys, make, verbose):
    progress = make(verbose)
    progress("waiting for another build of the same")
    progress("warning: the timing cache is set aside")
    lines = capsys.readouterr().err.splitlines()
    assert len(lines) == 1 + verbose and lines[-1] == "warning: the timing cache is set aside"
