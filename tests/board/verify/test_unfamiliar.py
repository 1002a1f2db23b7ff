"""A fresh engine whose header is not as expected, and a builder with two TensorRTs. TensorRT is a stand-in."""

import json
from pathlib import Path

import pytest

import trtbuild
from support import machine
from support.boards import board_without_bindings, calls
from support.bundles import make_bundle, obstacles, reseal, write
from support.plans import container_plan, patched
from support.small_models import write_recipe
from trtbuild.board.formats import manifest

BUNDLE = "artifacts/small/orin"
ORIN = "drive-agx-orin"
PLAN = container_plan()
PAYLOAD = 32 + 24 + 24  # after the header, one section's entry and the section's own header
UNFAMILIAR = {
    "hardware level": container_plan(hardware_level=3),
    "container format": patched(PLAN, 4, b"\x01"),
    "version in the payload": patched(PLAN, PAYLOAD, b"\x03"),
    "gpu": patched(PLAN, PAYLOAD + 40, b"\x05"),
    "end marker": patched(PLAN, -1, b"\x01"),
}


def bundle_of(plan, **engine):
    bundle = make_bundle(engine=engine)
    write(plan, bundle / manifest.ENGINE)
    entry = {"size": len(plan), "sha256": manifest.sha256_file(str(bundle / manifest.ENGINE))}
    reseal(bundle, lambda content: content["files"].update({manifest.ENGINE: entry}))
    return bundle


@pytest.mark.parametrize("plan", UNFAMILIAR.values(), ids=UNFAMILIAR)
def test_only_a_trial_load_of_those_very_bytes_settles_it(plan):
    assert not trtbuild.verify(bundle_of(plan), ORIN)
    assert trtbuild.verify(bundle_of(plan, loaded_on="8.7"), ORIN, strict=True)
    assert not trtbuild.verify("bundle", "drive-agx-xavier")
    write(patched(plan, 500, b"oops"), "bundle/model.engine")
    assert obstacles(trtbuild.verify("bundle", ORIN)) == {"digest:model.engine": "fail"}


@pytest.mark.parametrize("plan", [PLAN[:-9], container_plan(gpu="8.6"), container_plan("8.6.1.6"), b"no plan"])
def test_it_overrules_nothing_that_can_be_read(plan):
    assert trtbuild.verify(bundle_of(plan, loaded_on="8.7"), ORIN).verdict == "fail"


@pytest.mark.parametrize("name", ["hardware level", "container format"])
def test_a_fresh_engine_is_kept_if_tensorrt_loads_it(cli, name):
    recipe = write_recipe(targets=["orin.json"], checks=False)
    refusing = 'if "--loadEngine" in given: sys.exit(1)'
    cli(recipe, env=board_without_bindings("8.6.13.3", refusing, UNFAMILIAR[name]), code=1)
    assert calls()[-1][0].startswith("--loadEngine=") and not Path(BUNDLE).exists()
    assert "header is unfamiliar" in cli(recipe, env=board_without_bindings("8.6.13.3", "", UNFAMILIAR[name])).stderr
    cli("verify", BUNDLE, "--tensorrt", "8.6.13.3", "--compute-capability", "8.7")


def test_a_second_tensorrt_in_the_target_file_does_not_discard_the_engine(cli):
    env = board_without_bindings("8.6.13.3")
    machine.orin("10.3.0", machine.nvinfer("pip", "10.3.0.30"))
    Path("orin.json").unlink()
    cli("probe", "-o", "orin.json", env=env)
    stated = json.loads(Path("orin.json").read_text()) | {"name": "orin", "tensorrt": "8.6.13.3", "builder": "trtexec"}
    Path("orin.json").write_text(json.dumps(stated))
    assert "more than one TensorRT" in cli(write_recipe(targets=["orin.json"], checks=False), env=env).stderr
    assert [one["version"] for one in manifest.read(BUNDLE)["target"]["installations"]] == ["8.6.13.3"]
    cli("package", BUNDLE, "--for", "triton", "-o", "models")
