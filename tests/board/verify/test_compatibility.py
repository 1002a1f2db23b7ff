import json

import pytest

import trtbuild
from support.bundles import check, make_bundle, obstacles, write
from support.plans import archive_plan, container_plan, flatbuffer_plan


def target(**values):
    return write(json.dumps(values).encode(), "target.json")


def desktop(tensorrt, gpu, **more):
    return target(tensorrt=tensorrt, compute_capabilities=[gpu], arch="x86_64", os="linux", **more)


def desktop_bundle(plan, **engine):
    return make_bundle(plan=plan, engine=engine, environment={"arch": "x86_64", "gpu": "A100"})


def test_the_message_names_both_values_and_the_next_step(shared_data):
    write((shared_data / "plans" / "trt-8.6.1.6-sm89.engine").read_bytes(), "model.engine")
    lines = str(trtbuild.verify("model.engine", "drive-agx-orin").error()).splitlines()
    assert lines[:3] + lines[4:] == [
        "model.engine cannot be loaded on drive-agx-orin",
        "  version   built with TensorRT 8.6.1.6, the target has 8.6.13.3",
        "  gpu       built for 8.9, the target is 8.7",
        "  fix       build on the board: build-engine RECIPE --target drive-agx-orin",
    ]


@pytest.mark.parametrize(
    ("name", "preset", "exit_code"),
    [
        ("trt-7.1.3.0-sm72", "jetson-xavier-nx-4.5.1", 0),
        ("trt-8.0.1.6-sm72", "jetson-agx-xavier-4.6", 0),
        ("trt-8.0.1.6-sm72", "jetson-nano-4.6", 1),
        ("trt-7.1.0.16-sm53", "jetson-nano-4.4", 1),
        ("trt-8.2.1.8-sm53", "jetson-nano", 3),  # 8.2.1.8 or 8.2.1.9
        ("trt-8.5.3.1-sm90-two-profiles", "h200", 3),  # states no TensorRT
        ("rtx-1.4.0.76-sm86-sm89", "rtx-4090", 1),  # standard TensorRT
        ("trt-10.5.0.18-sm86", "rtx", 1),
    ],
)
def test_real_plans_against_presets(shared_data, name, preset, exit_code):
    assert trtbuild.verify(shared_data / "plans" / f"{name}.engine", preset).exit_code == exit_code


def test_a_preset_with_no_build_number_claims_no_match():
    path = write(archive_plan("8.5.10.4"))
    result = trtbuild.verify(path, "drive-agx-orin-6.0.6")
    assert obstacles(result) == {"version": "unknown"}
    assert "build number is not known" in str(result.error())
    assert trtbuild.verify(path, "drive-agx-orin-6.0.6", tensorrt="8.5.10.4")
    assert trtbuild.verify(path, "drive-agx-orin-6.0.5").verdict == "fail"


def test_loose_values_ask_only_what_they_state():
    path = write(container_plan())
    assert check(trtbuild.verify(path, compute_capability="sm_87"), "version").status == "skipped"
    assert trtbuild.verify(path, compute_capability="sm_87").verdict == "pass"
    assert trtbuild.verify(path, compute_capability=["8.7", "8.6"]).verdict == "fail"
    assert trtbuild.verify(path, tensorrt="8.6").verdict == "unknown"
    assert trtbuild.verify(path, target(tensorrt="8.6.13.3")).verdict == "unknown"


@pytest.mark.parametrize(
    ("built", "runtime", "status"),
    [
        ("8.6.1.6", "8.6.3.1", "pass"),
        ("8.6.1.6", "10.3.0.26", "pass"),
        ("10.3.0.26", "10.10", "pass"),
        ("10.3.0.26", "11.0.0.114", "pass"),
        ("10.3.0.26", "10.3", "unknown"),
        ("9.3.0.1", "10.0.1.6", "unknown"),
        ("8.6.1.6", "11.0.0.114", "fail"),
        ("10.3.0.26", "10.3.0.25", "fail"),
        ("8.6.1.6", "8.5.3.1", "fail"),
    ],
)
def test_version_compatible_plans_only_run_forward(built, runtime, status):
    bundle = desktop_bundle(container_plan(built, "8.0"), version_compatible=True)
    assert trtbuild.verify(bundle, desktop(runtime, "8.0")).verdict == status


@pytest.mark.parametrize(
    ("plan", "stated"),
    [
        (container_plan(), {"preset": "drive-agx-orin"}),
        (container_plan("8.6.1.6", "6.1"), {"tensorrt": "8.6.3.1"}),
        (archive_plan("8.5.3.1"), {"tensorrt": "8.6.1.6"}),
        (container_plan("1.4.0.76", mask=4), {"tensorrt": "1.7.1.116"}),
    ],
    ids=["drive", "pascal", "too old", "rtx"],
)
def test_where_version_compatibility_does_not_exist(plan, stated):
    bundle = make_bundle(plan=plan, engine={"version_compatible": True})
    assert check(trtbuild.verify(bundle, target(**stated)), "version").status == "fail"


def test_a_bare_plan_that_may_embed_a_runtime_is_unknown_on_a_later_tensorrt():
    path = write(container_plan("10.3.0.26", extra=[b"NAEL"]))
    assert [trtbuild.verify(path, tensorrt=v).exit_code for v in ("10.3.0.26", "10.5.0.18", "10.0.1.6")] == [0, 3, 1]


@pytest.mark.parametrize(
    ("level", "stated", "gpu", "status"),
    [
        (1, "ampere_plus", "9.0", "pass"),
        (1, "ampere_plus", "7.5", "fail"),
        (1, "ampere_plus", "8.7", "fail"),
        (0, "ampere_plus", "9.0", "unknown"),
        (2, "same_compute_capability", "8.0", "pass"),
        (2, "same_compute_capability", "8.6", "fail"),
        (0, None, "8.6", "fail"),
    ],
)
def test_hardware_compatible_bundles(level, stated, gpu, status):
    bundle = desktop_bundle(container_plan("10.9.0.34", "8.0", hardware_level=level), hardware_compatibility=stated)
    assert trtbuild.verify(bundle, desktop("10.9.0.34", gpu)).verdict == status


def test_a_bare_plans_hardware_level_is_a_hint_not_a_pass():
    path = write(container_plan("10.3.0.26", "8.0", hardware_level=1))
    assert [trtbuild.verify(path, compute_capability=gpu).exit_code for gpu in ("8.0", "8.9", "7.5")] == [0, 3, 1]


def test_another_model_of_the_same_capability_is_not_vouched_for():
    bundle = desktop_bundle(container_plan("10.3.0.26", "8.0"))
    assert obstacles(trtbuild.verify(bundle, target(preset="a30", tensorrt="10.3.0.26", gpu="A30"))) == {
        "gpu-model": "unknown"
    }


@pytest.mark.parametrize(("tag", "status"), [(b"utrt", "pass"), (b"rtrt", "unknown"), (b"wtrt", "unknown")])
def test_a_platform_tag_never_fails_a_plan(tag, status):
    assert trtbuild.verify(write(container_plan("10.3.0.30", platform=tag)), "jetson-agx-orin-6.1").verdict == status


@pytest.mark.parametrize("environment", [{"arch": "x86_64"}, {"os": "qnx"}])
def test_a_bundle_built_on_another_platform_fails(environment):
    assert obstacles(trtbuild.verify(make_bundle(environment=environment), "drive-agx-orin")) == {"platform": "fail"}


def test_an_empty_gpu_mask_fails_whatever_the_target():
    path = write(container_plan("1.4.0.76", mask=0))
    hopper = target(tensorrt="1.4.0.76", compute_capabilities="9.0", unlisted_gpus="9.0")
    for chosen in (None, hopper):
        assert obstacles(trtbuild.verify(path, chosen)) == {"gpu": "fail"}
    assert obstacles(trtbuild.verify(write(container_plan("1.7.1.116", mask=1 << 6)))) == {"gpu": "unknown"}


def test_an_unlisted_gpu_runs_rtx_plans_only_where_the_target_says_so():
    path = write(container_plan("1.4.0.76", mask=0b1111110))
    assert obstacles(trtbuild.verify(path, target(tensorrt="1.4.0.76", compute_capabilities="9.0"))) == {"gpu": "fail"}
    stated = target(tensorrt="1.4.0.76", compute_capabilities="9.0", unlisted_gpus="9.0")
    assert trtbuild.verify(path, stated)
    assert not trtbuild.verify(path, stated, compute_capability="8.7")
    assert not trtbuild.verify(path, stated, compute_capability="7.5")


@pytest.mark.parametrize(
    ("plan", "runtime", "words"),
    [
        (flatbuffer_plan()[:400], "5.1.4.2", "size >= bsize"),
        (archive_plan("7.1.3.0"), "5.1.4.2", "size >= bsize"),
        (b"version https://git-lfs", "5.1.4.2", "size >= bsize"),
        (flatbuffer_plan("5.1.2.2"), "5.1.5.0", "not compatible with this version"),
        (archive_plan("7.1.3.0"), "8.2.1.8", "Version tag does not match"),
        (container_plan(), "8.5.2.2", "Magic tag does not match"),
        (container_plan(), "7.1.3.0", "Magic tag does not match"),
        (archive_plan(), "8.6.1.6", "kPLAN_MAGIC_TAG"),
        (archive_plan()[:-1], "8.5.2.2", "does not match archive size"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_tensorrts_own_error_is_named(plan, runtime, words):
    assert words in str(trtbuild.verify(write(plan), tensorrt=runtime).error())
