"""The search is tested on made-up timings; the tests that take `here` time real engines."""

from types import SimpleNamespace

import pytest

import trtbuild
from support.frameworks import open_recipe
from support.graphs import manifest_of, normal, small_cnn, write_model, write_recipe
from trtbuild.board.formats import manifest
from trtbuild.board.job import machine, run
from trtbuild.cli import main
from trtbuild.pipeline import tune
from trtbuild.pipeline.prepare import prepare
from trtbuild.recipe.targets import BuilderOptions


def profile(name, index, *batches):
    return {
        "name": name,
        "index": index,
        "shapes": {"x": dict(zip(("min", "opt", "max"), ([n, 3] for n in batches), strict=True))},
    }


FLOATING = {"power_mode": "15W", "pinned": False}
PROFILES = [profile("one", 0, 1, 1, 1), profile("rig", 1, 1, 4, 8)]


def test_fixed_profiles_come_after_the_recipes_own():
    assert list(tune.shapes_in_use(PROFILES, [])) == ["one", "rig@4", "rig@8"]
    points = tune.shapes_in_use(PROFILES, [1, 6, 9])
    assert tune.with_fixed_profiles(PROFILES, points) == [*PROFILES, profile("rig@6", 2, 6, 6, 6)]


def search(times, monkeypatch, budgets=None, seconds=1000, precision="fp32"):
    """`times` has each variant's median and p99. Every build takes ten seconds."""
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(tune, "time", clock)

    def attempt(variant):
        clock.now += 10
        if variant.name not in times:
            raise trtbuild.Error("the parity check failed")
        median, p99 = times[variant.name]
        extras = {"points": {"one": median}, "latency": [{"profile": "one", "ms": {"p99": p99}, "clocks": FLOATING}]}
        engine = SimpleNamespace(result=SimpleNamespace(extras=extras))
        return SimpleNamespace(variant=variant, engine=engine, prepared=SimpleNamespace(accuracy=None))

    first = tune.Variant("as written", precision, BuilderOptions())
    best, table = tune.search(first, tune._changes(first, True, ["fp16", "int8"]), attempt, budgets or {}, seconds)
    assert best.variant.name == table["chosen"]
    return best.variant, [row["outcome"] for row in table["candidates"]]


def test_it_keeps_real_gains_and_never_a_variant_that_fails(monkeypatch):
    times = {
        "as written": (4, 4),
        "fp16": (2, 2),
        "fp16, fixed shapes": (1, 1),
        "fp16, fixed shapes, level 4": (0.99, 1),
    }
    best, outcomes = search(times, monkeypatch)
    assert (best.precision, best.fixed_profiles, best.options.given) == ("fp16", True, {})
    assert outcomes == ["timed", "timed", "failed", "timed", "timed", "failed"]


def test_a_variant_within_its_budget_beats_a_faster_one_that_is_not(monkeypatch):
    times = {"as written": (2, 9), "fp16": (3, 3), "fp16, int8": (1, 9)}
    assert search(times, monkeypatch, {"one": 5})[0].name == "fp16"


@pytest.mark.parametrize(("fp16", "chosen"), [(1.01, "fp16"), (1.05, "int8")])
def test_int8_stays_only_if_it_is_clearly_faster_than_fp16_however_short_the_time(monkeypatch, fp16, chosen):
    times = {"as written": (1, 1), "fp16": (fp16, 2)}
    assert search(times, monkeypatch, seconds=1, precision="int8")[0].precision == chosen


def test_it_starts_nothing_that_would_overrun(monkeypatch):
    assert search({"as written": (1, 1)}, monkeypatch, seconds=25)[1] == ["timed", "failed", *["not tried"] * 4]


def test_with_no_gpu_tuning_is_undecided_and_a_budget_is_skipped(cli):
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    small_cnn()
    write_recipe("profiles: {one: {budget_ms: 5}}")
    assert "--tune has to time engines" in cli("recipe.yaml", "--tune", code=3, env=hidden).stderr
    cli("recipe.yaml", env=hidden)
    assert {check["id"]: check["status"] for check in manifest_of()["checks"]}["latency:one"] == "skipped"


def test_int8_among_the_precisions_needs_calibration_before_anything_is_built():
    small_cnn()
    with pytest.raises(trtbuild.UsageError, match=r"tune\.precisions: precision int8 needs real samples"):
        prepare(open_recipe(write_recipe("tune: {precisions: int8}")))


def time_with(monkeypatch, milliseconds):
    """Every engine is real. Only the step that times it is a stand-in, which asks `milliseconds(manifest)`."""

    def timed(_job, request, *_):
        ms = milliseconds(manifest.read(request["bundle"]))
        assert request["cannot_run"] is None
        return {
            "points": dict.fromkeys(request["points"], ms),
            "latency": [{"profile": "rig", "ms": {"p99": ms}, "clocks": FLOATING}],
        }

    found = machine._for_rtx
    monkeypatch.setattr(machine, "_for_rtx", lambda *arguments: found(*arguments)._replace(cannot_run=None))
    monkeypatch.setattr(run, "run_job", timed)


def test_the_winner_is_published_with_its_precision_profiles_and_table(monkeypatch):
    time_with(
        monkeypatch, lambda built: (1 + (built["engine"]["precision"] == "fp32")) / len(built["engine"]["profiles"])
    )
    small_cnn()
    more = (
        "checks: false\nprofiles: {rig: {batch: [1, 4, 8], budget_ms: 0.5}}\ntune: {precisions: fp16, batches: [1, 8]}"
    )
    with pytest.raises(SystemExit, match="0"):
        main([str(write_recipe(more)), "--tune"])
    content = manifest_of()
    assert (content["tuning"]["chosen"], content["engine"]["precision"]) == ("fp16, fixed shapes", "fp16")
    assert [each["name"] for each in content["engine"]["profiles"]] == ["rig", "rig@1", "rig@8"]
    assert (content["checks"][-1]["id"], content["checks"][-1]["status"]) == ("latency:rig", "pass")
    assert content["checks"][-1]["actual"].endswith("on floating clocks")
    assert [row["clocks"] for row in content["tuning"]["candidates"][:2]] == [FLOATING] * 2
    assert trtbuild.verify("artifacts/net/rtx", "rtx")


@pytest.mark.parametrize(("times", "chosen"), [([3, 2, 1], "split sums, aligned heads"), ([2, 3, 1], "aligned heads")])
def test_rewrites_add_up_if_each_gains(monkeypatch, times, chosen):
    digests = []
    time_with(
        monkeypatch,
        lambda built: (digests.append(built["files"]["model.engine"]["sha256"]), *times, 9, 9)[len(digests)],
    )
    write_model("net (float[1,256,4,4] x) => (float[1,13,2,2] y) { y = Conv(x, w) }", w=normal(13, 256, 3, 3))
    with pytest.raises(SystemExit, match="0"):
        main([str(write_recipe("checks: false")), "--tune"])
    content = manifest_of()
    assert content["tuning"]["chosen"] == chosen
    assert content["files"]["model.engine"]["sha256"] == digests[2] != digests[0]


@pytest.fixture
def here(gpu, tmp_path):
    """A target file for this GPU, which also states that it runs TensorRT-RTX."""
    (tmp_path / "here.yaml").write_text(
        f"preset: rtx\ncompute_capabilities: [{gpu.compute_capability}]\n"
        + (f"unlisted_gpus: [{gpu.compute_capability}]" if gpu.compute_capability == "9.0" else "")
    )
    return "targets: [here.yaml]"


def test_a_missed_budget_fails_the_build(cli, here):
    small_cnn()
    assert "p99 within 0.001 ms" in cli(write_recipe(f"{here}\nprofiles: {{one: {{budget_ms: 0.001}}}}"), code=1).stderr


def test_a_tuned_bundle_records_its_table_and_runs(cli, here):
    small_cnn()
    cli(write_recipe(f"{here}\nprofiles: {{rig: {{batch: [1, 4, 8]}}}}\ntune: {{batches: [1, 8]}}"), "--tune")
    rows = manifest_of(target="here")["tuning"]["candidates"]
    assert [(row["outcome"], list(row["ms"])) for row in rows] == [("timed", ["rig@1", "rig@8"])] * 4
    assert trtbuild.load("artifacts/net/here").infer(normal(3, 3, 16, 16))["y"].shape == (3, 10)


def test_rewritten_convolutions_pass_the_checks_on_the_gpu(cli, here):
    write_model("net (float[N,256,6,6] x) => (float[N,13,4,4] y) { y = Conv(x, w) }", w=normal(13, 256, 3, 3) / 48)
    cli(write_recipe(f"{here}\nprecision: fp16"), "--tune")
    rows = manifest_of(target="here")["tuning"]["candidates"]
    assert [row["outcome"] for row in rows] == ["timed"] * 5
    assert rows[1]["name"] == "split sums" and rows[2]["name"].endswith("aligned heads")
