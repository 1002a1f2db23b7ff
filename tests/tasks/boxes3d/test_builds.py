"""From a pillar network's export to an engine, a kit and a drawn result."""

import json
import re
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import yaml

from support import lidar_models
from support.frameworks import open_recipe
from support.lidar_models import LIDAR, cloud_of, keys_for, one_file, two_files, write_cloud
from support.small_models import statuses, write_recipe
from trtbuild import Error
from trtbuild.board.clouds.pillars import Voxelizer, voxelize
from trtbuild.board.clouds.sample import sample_of
from trtbuild.board.formats import manifest, samples_file
from trtbuild.board.job.gpu_checks.judge import judge
from trtbuild.board.job.gpu_checks.references import References
from trtbuild.board.runtime.signature import Signature
from trtbuild.pipeline.preview import preview


@pytest.mark.parametrize("features", [8, 9, 10, 11])
def test_two_files_give_what_they_give_with_a_scatter_between_them(features):
    keys = keys_for("centerpoint", detect3d=False) | {"lidar": LIDAR | {"pillars": 600}}
    source = two_files(features=features)
    content, infer = preview(open_recipe(write_recipe(**keys)))
    lidar = content["model"]["lidar"]
    sample = sample_of(cloud_of(0)[:, [0, 1, 2, 3, 3][: len(lidar["columns"])]], lidar)
    pillars, pillar_map, _ = (each[0] for each in voxelize(*sample.values(), Voxelizer.of(lidar)))
    encoder, backbone = (onnxruntime.InferenceSession(source[part]) for part in ("encoder", "model"))
    (encoded,) = encoder.run(None, {"input_features": pillars})
    canvas = np.zeros((1, encoded.shape[2], *pillar_map.shape), np.float32)
    for y, x in np.argwhere(pillar_map < len(pillars)):
        canvas[0, :, y, x] = encoded[pillar_map[y, x], 0]
    answer = infer(sample)
    for output, expected in zip(backbone.get_outputs(), backbone.run(None, {"spatial_features": canvas}), strict=True):
        np.testing.assert_allclose(answer[output.name], expected, atol=1e-5)


def scores_with(cloud, **lidar):
    content, infer = preview(open_recipe(write_recipe(**keys_for("pointpillars", detect3d=False, lidar=lidar))))
    return infer(sample_of(cloud, content["model"]["lidar"]))["cls_preds"]


@pytest.mark.parametrize("pillars", [400, 1000])
def test_an_export_takes_another_number_of_pillars(pillars):
    np.testing.assert_allclose(scores_with(cloud_of(0), pillars=pillars), scores_with(cloud_of(0)), atol=1e-5)


def test_intensities_are_scaled_in_the_engine():
    scaled = scores_with(cloud_of(0) * [1, 1, 1, 255], intensity_scale=1 / 255)
    np.testing.assert_allclose(scaled, scores_with(cloud_of(0)), atol=1e-5)


def with_sparse_convolution():
    return {"source": one_file(scatter="SparseConvolution")}


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        (with_sparse_convolution, "uses sparse convolution"),
        (lambda: {"lidar": LIDAR | {"cell": [0.4, 0.4, 0.2]}}, "voxels for sparse convolution"),
        (lambda: {"lidar": LIDAR | {"cell": [0.2, 0.2]}}, "make 128 by 96 cells along x and y, and the model takes 64"),
        (lambda: {"lidar": LIDAR | {"cell": [0.3, 0.4]}}, "no whole number of cells"),
        (lambda: {"lidar": LIDAR | {"range": [0, 25.6, -9.6, 9.6, -3, 1]}}, "the lowest x, y and z, and then"),
        (lambda: {"lidar": LIDAR | {"points": 32}}, "the model takes 8 points a pillar"),
        (lambda: {"lidar": LIDAR | {"columns": ["x", "y", "z"]}}, "takes 10 features for a point"),
        (lambda: {"lidar": None}, "needs the range and the cell size"),
        (lambda: {"source": one_file(classes=2, anchors=4), "head": "pointpillars"}, "2 classes, and 4 anchors a cell"),
        (lambda: {"source": two_files() | {"encoder": None}}, "encoder of pillars [P, M, F] in `source.encoder`"),
        (lambda: {"source": two_files() | {"encoder": "pts_backbone_neck_head.onnx"}}, "must take pillars"),
        (lambda: {"head": "centerpoint"}, "centerpoint expects"),
        (lambda: {"detect": True}, "`detect3d` has its settings"),
        (lambda: {"detect3d": {"iou": 0.1, "radius": 1}}, "keep one"),
        (lambda: {"detect3d": {"radius": [1, 2]}}, "has 1 task heads"),
        (lambda: {"profiles": {"rig": {"batch": 2}}}, "one cloud at a time"),
    ],
)
def test_a_recipe_that_does_not_fit_is_refused(changes, complaint):
    keys = keys_for("pointpillars")
    with pytest.raises(Error, match=re.escape(complaint)):
        preview(open_recipe(write_recipe(**keys | changes())))


def test_run_reports_bad_clouds_and_limits(cli):
    recipe = write_recipe(**keys_for("pointpillars", lidar={"pillars": 350, "max_points": 700}))
    Path("clouds").mkdir()
    clean = cloud_of(0)
    clouds = {
        "clean": clean,
        "empty": clean[:0],
        "holed": np.insert(clean, range(0, 600, 2), np.nan, axis=0),
        "millimetres": clean * 1000 + 500,
        "twice": np.concatenate([clean, cloud_of(1)]),
        "wide": np.random.default_rng(0).uniform([0, -9, -2, 0], [25, 9, -1, 1], (690, 4)),
    }
    for name, cloud in clouds.items():
        cloud.astype(np.float32).tofile(f"clouds/{name}.bin")
    done = cli("run", recipe, "clouds", "--json")
    found = {Path(each["file"]).stem: each for each in map(json.loads, done.stdout.splitlines())}
    assert found["holed"]["detections"] == found["clean"]["detections"] != found["empty"]["detections"] == []
    limits = {name: each["limits_hit"] for name, each in found.items() if each["limits_hit"]}
    assert limits == {"twice": ["lidar.max_points"], "wide": ["lidar.pillars"]}
    for warning in ("empty.bin has no points", "and none in `lidar.range`", "wide.bin reaches `lidar.pillars`"):
        assert warning in done.stderr


def test_on_rtx_the_runtime_makes_the_pillars_and_a_kit_has_the_plugin(cli):
    for number in range(3):
        write_cloud(number)
    targets = ["rtx", {"target": "jetson-agx-orin", "without_board": "kit"}]
    cli(write_recipe(**keys_for("pointpillars"), precision="fp16", checks={"samples": "data"}, targets=targets))
    content = manifest.read("artifacts/small/rtx")
    assert statuses(content["checks"], "parity") == {"parity": "pass"}
    signature = Signature(content["engine"], lidar=content["model"]["lidar"])
    assert (list(signature.inputs), content["plugins"]) == (["pillars", "pillar_map", "pillar_counts"], [])

    (kit,) = Path("artifacts/small").glob("*-kit")
    model = onnx.load(kit / "model/model.onnx")
    assert [x.name for x in model.graph.input] == ["points", "num_points"]
    assert (kit / "plugins/0/source/kernels/voxelize.cu").is_file()

    # The GPU checks, with the answers of the reference in the place of the engine's
    references = References.read(samples_file.find("artifacts/small/rtx", content))
    answers = {case.feed["points"].tobytes(): case.expected for case in references.groups[0]}

    def infer(profile, feed, _):
        signature.check(signature.arrays(feed), profile)
        return answers[feed["points"].tobytes()]

    checks = judge(infer, content, references, {"tolerance": {}, "checks": ["parity"]}, print)
    assert statuses(checks)["gpu-parity"] == statuses(checks)["gpu-detections"] == "pass"


def test_int8_is_judged_by_the_boxes(cli):
    for number in range(4):
        write_cloud(number)
    done = cli("run", write_recipe(**keys_for("centerpoint"), precision="int8", calibration="data"), write_cloud(5))
    assert "final ONNX graph (int8)" in done.stderr and "000005.detections.jpg" in done.stdout


@pytest.mark.parametrize("file", ["pts_voxel_encoder.onnx", "pts_backbone_neck_head.onnx"])
def test_init_finds_autowares_second_file_and_asks_for_the_range(cli, file):
    source = two_files((1, 2))
    cli("init", file, "-o", "first.yaml")
    text = Path("first.yaml").read_text()
    assert (yaml.safe_load(text)["source"], yaml.safe_load(text)["head"]) == (source, "centerpoint")
    assert "# lidar: {range: [X0" in text and "yaw_from" in text
    assert "lidar" in cli("first.yaml", code=2).stderr


def test_inits_recipe_runs_for_nvidias_export(cli, monkeypatch):
    monkeypatch.setattr(lidar_models, "GRID", (432, 496))
    model = onnx.load(one_file()["model"])
    for output in model.graph.output:  # as PyTorch leaves them behind a plugin
        output.type.tensor_type.ClearField("shape")
    onnx.save(model, "pointpillar.onnx")
    cli("init", "pointpillar.onnx", "--samples", write_cloud(0).parent)
    assert yaml.safe_load(Path("pointpillar.yaml").read_text())["checks"] == {"samples": "data/velodyne"}
    assert " Pedestrian " in cli("run", "pointpillar.yaml", write_cloud(0)).stdout


def test_init_refuses_sparse_convolution_by_name(cli):
    assert "SparseConvolution" in cli("init", with_sparse_convolution()["source"]["model"], code=2).stderr
