"""`--tune`, `tuning` and `precision: auto` through the command. Times are made up, but for `here`."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import trtbuild
from support.boards import hosts, sshd  # noqa: F401
from support.frameworks import open_recipe
from support.gpu_board import board, on_board  # noqa: F401
from support.graphs import manifest_of, normal, small_cnn, write_model, write_recipe
from support.stand_in_timing import builds, timing
from trtbuild.pipeline.prepare import prepare

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
STEM = {"space_to_depth": 0.5}
FLATTENED = {r"\^deref": 2}  # how a plan names a tensor that is reshaped in place
FILE = Path("artifacts/net/tuning.json")
# Each of the builder's settings would take a build to try.
TARGET = "targets: [{target: rtx, options: {aux_streams: 1, optimization_level: 3}%s}]"


def stem_and_head(seed=0):
    """Its first convolution has a place for `space to depth`, and its last one for `aligned filters`."""
    text = """net (float[N,3,16,16] x) => (float[N,13,8,8] y) {
        a = Conv<strides=[2,2], pads=[1,1,1,1]>(x, w1)  r = Relu(a)  y = Conv(r, w2) }"""
    write_model(text, w1=normal(8, 3, 3, 3, seed=seed) / 5, w2=normal(13, 8, 1, 1) / 3)


def recipe(more="", precision="fp16", entry=""):
    return write_recipe(f"precision: {precision}\n{TARGET % entry}\n{more}")


def outcomes():
    return {row["name"]: row["outcome"] for row in manifest_of()["tuning"]["candidates"]}


def test_it_ships_what_gains_writes_it_down_and_a_machine_with_no_gpu_replays_it(cli):
    stem_and_head()
    machine = timing(STEM | {"aligned_filters": 0.8, "aligned_inputs": 1.1, "rig@8": 0.5})
    profiles = "profiles: {rig: {batch: [1, 4, 8]}}\ntune: {batches: [8]}"
    done = cli(recipe(profiles), "--tune", "--report", "report.html", env=machine)
    content = manifest_of()
    record = content["tuning"]
    assert record["chosen"] == "fp16, fixed shapes, space to depth, aligned filters"
    assert record["speedup"] == 5
    gains = {each["name"]: each["speedup"] for each in record["gains"]}
    assert gains == {"fixed shapes": 2, "space to depth": 2, "aligned filters": 1.25}
    assert record["check"]["status"] == "pass"
    assert [each["name"] for each in content["engine"]["profiles"]] == ["rig", "rig@8"]
    assert content["engine"]["tensors"][0]["shape"] == [-1, 3, 16, 16]
    assert "searching: 2.00 times as fast so far" in done.stderr and "5.00 times the speed" in done.stdout
    assert "aligned filters<small>at 1 place</small></th><td><b>1.25</b>" in Path("report.html").read_text()
    assert b"space_to_depth" in Path("artifacts/net/rtx/model.engine").read_bytes()
    assert trtbuild.verify("artifacts/net/rtx", "rtx")

    count = builds()
    cli("recipe.yaml", "--tune", env=machine)
    assert (builds(), manifest_of()["tuning"]) == (count, record)

    FILE.rename("net.tuning.json")
    replay = recipe(f"{profiles}\ntuning: net.tuning.json")
    assert "rewrite rtx" in cli(replay, "--cache", "elsewhere", env=NO_GPU).stderr
    replayed = manifest_of()
    assert replayed["tuning"]["replayed"] and replayed["tuning"]["chosen"] == record["chosen"]
    assert replayed["engine"]["profiles"] == content["engine"]["profiles"]

    other = write_recipe("precision: fp16\ntuning: net.tuning.json\ntargets: [rtx]")
    assert "the inputs, outputs or profiles have changed" in cli(other, code=2, env=NO_GPU).stderr
    other = recipe(f"{profiles}\ntuning: net.tuning.json", entry=", compute_capabilities: ['8.6']")
    assert "was written for another target" in cli(other, code=2, env=NO_GPU).stderr
    other = recipe(f"{profiles}\ntuning: net.tuning.json", precision="fp32")
    assert "it has fp16, the recipe fp32" in cli(other, code=2, env=NO_GPU).stderr
    stem_and_head(seed=1)
    replay = recipe(f"{profiles}\ntuning: net.tuning.json")
    assert "the source's files have changed" in cli(replay, code=2, env=NO_GPU).stderr
    stem_and_head()
    Path("net.tuning.json").write_text(Path("net.tuning.json").read_text().replace('"a/fp16"', '"r/fp16"'))
    assert "'space to depth' does not fit at r/fp16" in cli(replay, code=2, env=NO_GPU).stderr


def test_a_rewrite_that_crashes_tensorrt_or_fails_the_checks_is_not_shipped(cli):
    stem_and_head()
    factors = STEM | {"aligned_filters": 0.8, "aligned_inputs": 0.1}
    done = cli(recipe(), "--tune", env=timing(factors, crashes="aligned_inputs", fails_checks="aligned_filters"))
    assert "'fp16, space to depth, aligned filters' is not shipped: the gpu-parity check failed" in done.stderr
    assert manifest_of()["tuning"]["chosen"] == "fp16, space to depth"
    assert outcomes()["aligned inputs"] == "failed"
    assert [each["rewrite"] for each in json.loads(FILE.read_text())["targets"]["rtx"]["changes"]] == ["space to depth"]


def test_a_newer_softmax_ships_by_itself_and_is_replayed(cli):
    text = """net (float[1,8,8] x) => (float[1,8,8] y) { s = MatMul(x, x)  p = Softmax<axis=2>(s)  y = MatMul(p, x) }"""
    write_model(text, opset=12)
    cli(recipe(), "--tune", env=timing(FLATTENED))
    assert manifest_of()["tuning"]["chosen"] == "fp16, unflattened softmax"
    cli(recipe(f"tuning: {FILE}"), "--cache", "elsewhere", env=NO_GPU)
    record = manifest_of()["tuning"]
    assert (record["chosen"], record["check"]["status"]) == ("fp16, unflattened softmax", "pass")


def test_with_no_time_the_model_ships_as_it_came(cli):
    stem_and_head()
    done = cli(recipe("tune: {seconds: 0.001}"), "--tune", env=timing(STEM))
    assert "left no time to try anything" in done.stderr
    assert (manifest_of()["tuning"]["chosen"], builds()) == ("fp16", 1)


def test_over_ssh(cli, hosts):  # noqa: F811
    stem_and_head()
    hosts(env=timing(STEM))
    cli(recipe("tuning: tuned/net.json"), "--tune")
    assert manifest_of()["tuning"]["chosen"] == "fp16, space to depth"
    assert json.loads(Path("tuned/net.json").read_text())["targets"]["rtx"]["speedup"] == 2
    assert len(list(Path("board/cache/received").iterdir())) <= 3  # the shipped model and its samples, and no variant


def test_through_a_kit(cli):
    stem_and_head()
    write = recipe(entry=", without_board: kit")
    no_board = {"BUILD_ENGINE_PYTHON": "/bin/false"}
    build = [sys.executable, "build-engine.pyz", "build", "--cache", str(Path("board").absolute())]
    kit = Path("artifacts/net/rtx-kit")
    trips = 0
    while "it times variants" in cli(write, "--tune", env=no_board).stdout:
        trips += 1
        assert trips <= 4
        assert not list(kit.glob("*.npz"))
        done = subprocess.run(build, cwd=kit, env=timing(STEM), check=True, capture_output=True, text=True)
        assert "timings.json" in done.stdout
    subprocess.run([*build, "--out", "../.."], cwd=kit, env=timing(STEM), check=True, capture_output=True)
    assert manifest_of()["tuning"]["chosen"] == "fp16, space to depth"
    assert manifest_of()["tuning"]["candidates"][0]["ms"]
    assert FILE.exists()
    (kit / "timings.json").write_text("{}")
    assert "timings.json was edited or damaged" in cli(write, "--tune", env=no_board, code=2).stderr


def calibrated(more=""):
    small_cnn()
    np.save("samples.npy", normal(16, 3, 16, 16))
    return recipe(f"calibration: samples.npy\n{more}", precision="auto")


@pytest.mark.parametrize(("factor", "chosen"), [(0.5, "int8"), (0.998, "fp16"), (1.2, "fp16")])
def test_auto_takes_int8_only_if_it_is_faster_beyond_the_noise(cli, factor, chosen):
    cli(calibrated(), env=timing({"int8/": factor}))
    assert manifest_of()["engine"]["precision"] == chosen
    assert outcomes() == {"fp16": "timed", "int8": "timed"}
    assert not FILE.exists()


def test_auto_falls_back_to_fp16_where_the_faster_engine_fails_its_checks(cli):
    done = cli(calibrated(), env=timing({"int8/": 0.5}, fails_checks="int8/"))
    assert "'int8' is not shipped" in done.stderr
    assert manifest_of()["engine"]["precision"] == "fp16"


def test_the_precision_that_auto_chose_is_replayed(cli):
    write = calibrated("tuning: net.json\ntune: {seconds: 0.001}")
    cli(write, "--tune", env=timing({"int8/": 0.5}))
    cli(write, env=NO_GPU)
    assert (manifest_of()["engine"]["precision"], manifest_of()["tuning"]["replayed"]) == ("int8", True)
    cli("onnx", write, "-o", "final.onnx")
    assert b"QuantizeLinear" in Path("final.onnx").read_bytes()


def test_with_nothing_to_time_on_auto_is_fp16_and_says_so(cli):
    assert "`precision: auto` is fp16 for rtx, as nothing can be timed" in cli(calibrated(), env=NO_GPU).stderr
    assert manifest_of()["engine"]["precision"] == "fp16"


def overflowing():
    text = "net (float[N,16] x) => (float[N,16] y) { a = MatMul(x, large)  r = Relu(a)  y = MatMul(r, small) }"
    write_model(text, large=normal(16, 16) * 1e5, small=normal(16, 16, seed=1) * 1e-5)
    np.save("samples.npy", normal(16, 16, seed=2))


def test_auto_tries_bf16_for_a_model_that_overflows_fp16(cli):
    overflowing()
    write = recipe("checks: {samples: samples.npy}", precision="auto")
    cli(write, env=timing({"fp16/Cast": 0.5}))  # in FP16, all of its nodes stay in FP32
    content = manifest_of()
    assert content["engine"]["precision"] == "bf16"
    parity = next(check for check in content["checks"] if check["id"] == "parity")
    assert parity["status"] == "pass"


def test_bf16_is_refused_for_a_target_that_lacks_it(cli):
    overflowing()
    write = write_recipe("precision: bf16\ntargets: [{target: jetson-agx-orin-5.1.2, without_board: kit}]")
    assert "bf16 needs TensorRT 10 or later" in cli(write, code=1).stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "does not exist"),
        ("{", "is not a tuning file"),
        ('{"format": 1, "targets": {"rtx": {}}}', "targets.rtx.flavor"),
        ('{"format": 2}', "is of format 2"),
        ('{"format": 1, "targets": {}}', "was not written for rtx"),
    ],
)
def test_a_tuning_file_that_cannot_be_replayed(cli, content, message):
    stem_and_head()
    if content:
        Path("net.json").write_text(content)
    assert message in cli(recipe("tuning: net.json"), code=2, env=NO_GPU).stderr


def test_tuning_never_overwrites_another_kind_of_file(cli):
    stem_and_head()
    before = Path("model.onnx").read_bytes()
    cli(recipe("tuning: model.onnx"), "--tune", code=2, env=timing(STEM))
    assert (Path("model.onnx").read_bytes(), builds()) == (before, 0)


def test_with_no_gpu_tuning_is_undecided_and_a_budget_is_skipped(cli):
    small_cnn()
    write_recipe("profiles: {one: {budget_ms: 5}}")
    assert "--tune has to time engines" in cli("recipe.yaml", "--tune", code=3, env=NO_GPU).stderr
    cli("recipe.yaml", env=NO_GPU)
    assert {check["id"]: check["status"] for check in manifest_of()["checks"]}["latency:one"] == "skipped"


def test_int8_among_the_precisions_needs_calibration_before_anything_is_built():
    small_cnn()
    with pytest.raises(trtbuild.UsageError, match=r"tune\.precisions: precision int8 needs real samples"):
        prepare(open_recipe(write_recipe("tune: {precisions: int8}")))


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
    stem_and_head()
    more = "precision: fp16\nprofiles: {rig: {batch: [1, 4, 8]}}\ntune: {batches: [1, 8]}"
    cli(write_recipe(f"{here}\n{more}"), "--tune")
    rows = manifest_of(target="here")["tuning"]["candidates"]
    assert {"fp16", "fixed shapes", "space to depth"} <= {row["name"] for row in rows}
    assert all((row["outcome"], list(row["ms"])) == ("timed", ["rig@1", "rig@8"]) for row in rows)
    assert trtbuild.load("artifacts/net/here").infer(normal(3, 3, 16, 16))["y"].shape == (3, 13, 8, 8)


def test_a_kit_brings_real_times_back_from_standard_tensorrt(cli, board):  # noqa: F811
    stem_and_head()
    targets = json.dumps([board])
    write = write_recipe(f"precision: fp16\nprofiles: {{one: {{batch: 8}}}}\ntune: {{seconds: 60}}\ntargets: {targets}")
    kit = Path("artifacts/net/board-kit")
    trips = 0
    while "it times variants" in cli(write, "--tune", env=NO_GPU).stdout:
        trips += 1
        assert trips <= 4
        on_board(kit / "build-engine.pyz", "build")
    on_board(kit / "build-engine.pyz", "build")
    assert trips >= 2
    assert manifest_of(target="board")["tuning"]["candidates"][0]["ms"]["one"] > 0
    assert trtbuild.verify("artifacts/net/board", "board.json")


def test_bf16_passes_the_checks_on_the_gpu(cli, here):
    overflowing()
    cli(write_recipe(f"{here}\nprecision: bf16\nchecks: {{samples: samples.npy}}"))
    assert {check["id"]: check["status"] for check in manifest_of(target="here")["checks"]}["gpu-parity"] == "pass"
