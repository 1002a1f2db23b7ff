"""The heads that read a crop, from `init` to a bundle and its report."""

import gzip
import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
import yaml

from support import crop_models, tiny_heads
from support.crop_models import keys_for, write_constant, write_sample
from support.frameworks import open_recipe
from support.graphs import normal
from support.small_models import statuses, write_recipe
from support.task_examples import examples_of
from trtbuild.accuracy.sample_keys import keys_of
from trtbuild.board.base.check import to_records
from trtbuild.board.formats import manifest, samples_file
from trtbuild.board.job.gpu_checks.judge import judge
from trtbuild.board.job.gpu_checks.references import References
from trtbuild.board.tasks.base import View
from trtbuild.datasets.dataset import Item
from trtbuild.feeds import Feeder
from trtbuild.init import Wishes
from trtbuild.init import write_recipe as init
from trtbuild.pipeline.prepare import prepare
from trtbuild.pipeline.preview import preview
from trtbuild.stages.context import Options
from trtbuild.store.journal import Journal
from trtbuild.tasks.registry import host_task

every_family = pytest.mark.parametrize("family", crop_models.OUTPUTS)


def first_recipe():
    return init(Wishes("model.onnx"), Path("r.yaml"), Options(), Journal()).read_text()


@pytest.mark.parametrize("family", ["embedding", "heatmaps", "simcc"])
def test_init_finds_the_head(family):
    tiny_heads.write_model(family, outputs=crop_models.OUTPUTS[family])
    assert yaml.safe_load(first_recipe())["head"] == family


@pytest.mark.parametrize(("shape", "offered"), [((1, 64), "embedding"), ((1, 5, 8, 8), "heatmaps")])
def test_init_offers_what_it_cannot_tell(shape, offered):
    write_constant((31, 31), y=normal(*shape) / 10)
    assert "head" not in yaml.safe_load(text := first_recipe()) and f"# head: {offered}\n" in text


@pytest.mark.parametrize("metadata", [{}, {"character": "a\nb"}])
def test_init_takes_the_blank_only_from_the_model(metadata):
    write_constant((96, 24), metadata, y=np.eye(4)[None, [0] * 12])
    text = first_recipe()
    assert yaml.safe_load(text).get("head") == ("ctc" if metadata else None)
    assert metadata or "say where the blank is" in text


def labelled(family, count, keys):
    """As the model itself answers."""
    content, infer = preview(open_recipe(write_recipe(**keys)))
    task = host_task(content["model"])
    samples = [write_sample(number) for number in range(count)]
    feeds = [Feeder(content, None).read(files) for files in samples]
    found = [task.board.predict(infer(feed.arrays), View((320, 256), (1, 1), (0, 0))) for feed in feeds]
    return examples_of(family).write_labels(task, samples, found), found


@pytest.mark.parametrize("family", ["embedding", "heatmaps", "ctc"])
def test_int8_keeps_to_its_budget_on_held_out_samples(family):
    keys = keys_for(family)
    data, _ = labelled(family, 24, keys)
    keys |= {"precision": "int8", "calibration": "data/images", "accuracy": {"data": data, "max_drop": 0.2}}
    checks = to_records(prepare(open_recipe(write_recipe(**keys))).checks)
    assert statuses(checks, "accuracy") == {"accuracy": "pass"}
    metric = {"embedding": "mAP", "heatmaps": "keypoint AP", "ctc": "exact share"}[family]
    assert any(check["expected"].startswith(f"{metric} within 0.2") for check in checks)


@every_family
def test_rtx_builds_it_and_the_bundle_keeps_nothing_that_was_read(cli, family):
    keys = keys_for(family) | ({"labels": [f"<i>{x}" for x in crop_models.LETTERS]} if family == "ctc" else {})
    data, found = labelled(family, 6, keys)
    keys |= {"precision": "fp16", "checks": {"samples": "data/images"}, "accuracy": data, "targets": ["rtx"]}
    cli(write_recipe(**keys, profiles={"rig": {"batch": [1, 2, 2]}}), "--report", "report.html")
    bundle = Path("artifacts/small/rtx")
    content = manifest.read(str(bundle))
    assert statuses(content["checks"], "parity") == {"parity": "pass"}

    # The GPU checks, with the final graph on the CPU in the place of the engine
    _, infer = preview(open_recipe("recipe.yaml"))
    references = References.read(samples_file.find(str(bundle), content))
    request = {"tolerance": {}, "checks": ["parity", "batch-invariance"]}
    checks = judge(lambda _, feed, __: infer(feed), content, references, request, print)
    assert set(statuses(checks).values()) == {"pass"}
    assert any(check.get("samples") for check in checks) != hasattr(examples_of(family), "IS_PRIVATE")

    page = Path("report.html").read_text()
    assert "data:image/jpeg" in page and "<i>a" not in page
    if family == "ctc":
        shipped = [gzip.decompress(x.read_bytes()) if x.suffix == ".gz" else x.read_bytes() for x in bundle.iterdir()]
        assert found[0].text.replace("<", "&lt;").replace(">", "&gt;") in page
        shipped.append(json.dumps(checks).encode())
        assert not any(each.text.encode() in data for each in found for data in shipped)


def test_a_text_cannot_be_guessed_from_its_samples_key():
    pictures = [write_sample(number)[0] for number in range(2)]
    first, second = keys_of([Item(picture, "AB123") for picture in pictures], {})
    unsalted = hashlib.sha256(json.dumps([[], "AB123", {}]).encode()).hexdigest()
    assert first[12:] not in (second[12:], unsalted[:8])
