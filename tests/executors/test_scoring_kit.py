"""`check --kit`, with the zipapp under Python 3.6. ONNX Runtime stands in for the board's GPU."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

import trtbuild
from support.boards import rtx_board
from support.labelled import colour_recipe, picture
from support.small_models import statuses
from trtbuild.board.formats import manifest
from trtbuild.executors import predictions, scoring_kit
from trtbuild.pipeline.scoring_kit import check_through_kit
from trtbuild.stages.context import Options
from trtbuild.store.journal import Journal

BUNDLE = "artifacts/small/rtx"
CHECK = ("check", BUNDLE, "--kit", "kit")
LIMITED = {"data": "data", "max_drop": 0.1}
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def check_here():
    return check_through_kit(BUNDLE, Path("kit"), None, None, False, Options(force=True), Journal())


@pytest.fixture
def round_trip(pyz):
    def carry(answer="y"):
        shutil.copytree("kit", "stick")
        pyz(
            "predict",
            app="stick/build-engine.pyz",
            env={**rtx_board(answer=answer), "BUILD_ENGINE_PYTHON": sys.executable},
        )
        shutil.copytree("stick/results", "kit/results")

    return carry


def test_the_host_scores_records_and_signs_what_the_board_answered(cli, round_trip):
    cli("keygen", "k")
    cli(colour_recipe(accuracy=LIMITED, checks={"samples": "data"}), "--sign", "k.key", env=NO_GPU)
    before = os.listdir(BUNDLE)
    assert "build-engine.pyz predict" in cli(*CHECK, "--record", code=3).stderr
    carried = ["README.txt", "build-engine.pyz", "bundle", "bundle.samples.npz", "inputs", "scoring.json"]
    assert sorted(os.listdir("kit")) == carried and os.listdir(BUNDLE) == before
    round_trip()
    found = json.loads(cli(*CHECK, "--sign", "k.key", "--json").stdout)
    assert statuses(found["checks"])["gpu-parity"] == statuses(found["checks"])["gpu-accuracy"] == "pass"
    assert "top-1 0.9000 on 10 pictures, from the engine" in found["checks"][-1]["actual"]
    assert set(os.listdir(BUNDLE)) - set(before) == {manifest.RECORD, manifest.RECORD_SIGNATURE}
    assert trtbuild.verify(BUNDLE, "rtx", key="k.pub", strict=True)

    (results,) = Path("kit/results").glob("?" * 64)
    results.write_bytes(results.read_bytes()[:-1])
    with pytest.raises(trtbuild.Error, match="missing or damaged"):
        check_here()
    cli(colour_recipe(1.0, accuracy=LIMITED), env=NO_GPU)
    with pytest.raises(trtbuild.Error, match="made for another bundle"):
        check_here()


def test_an_engine_that_misses_its_limit_fails_and_no_other_data_or_folder_is_taken(cli, round_trip, monkeypatch):
    cli(colour_recipe(accuracy=LIMITED), env=NO_GPU)
    assert "not a scoring kit" in cli("check", BUNDLE, "--kit", "data", code=2).stderr
    picture("other/red/a.png", (8, 8), (9, 0, 0))
    assert "--data" in cli(*CHECK, "--data", "other", code=2).stderr
    with monkeypatch.context() as patch, pytest.raises(trtbuild.Error, match="that a kit carries"):
        patch.setattr(scoring_kit, "MOST_INPUT_BYTES", 4000)
        check_here()
    assert not Path("kit").exists()

    with monkeypatch.context() as patch:
        patch.setattr(predictions, "_PART_BYTES", 6000)
        with pytest.raises(trtbuild.Error, match="waits for the board"):
            check_here()
        assert len(os.listdir("kit/inputs")) == 2
        round_trip(answer="-y")
        scored = check_here().found.checks[-1]
    assert (scored.id, scored.status) == ("gpu-accuracy", "fail")
    with pytest.raises(trtbuild.Error, match="other inputs"):
        check_here()
