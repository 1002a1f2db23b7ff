"""The samples file beside a bundle, and stored bundles that have it inside."""

import json
import os
import shutil
from pathlib import Path

import pytest

from support.labelled import picture
from support.small_models import write_recipe
from trtbuild.board.base.errors import Error, UnavailableError
from trtbuild.board.formats import manifest, samples_file
from trtbuild.board.formats.public_manifest import without_sample_names

BUNDLE, SAMPLES = "artifacts/small/rtx", Path("artifacts/small/rtx.samples.npz")
FIXTURES = Path(__file__).resolve().parents[2] / "fixtures"


def find(bundle=BUNDLE, given=None):
    return samples_file.find(bundle, manifest.read(bundle), given)


def test_the_file_is_found_by_its_digest_and_follows_the_bundle(cli):
    for number in range(3):
        picture(f"in/{number}.png", colour=(90 * number, 0, 0))
    cli(write_recipe(checks={"samples": "in"}))
    assert sorted(os.listdir(BUNDLE)) == ["manifest.json", "model.engine"]
    assert find() == str(SAMPLES.absolute())
    shutil.copytree(BUNDLE, "artifacts/small/renamed")
    assert find("artifacts/small/renamed") == str(SAMPLES.absolute())

    os.mkdir("elsewhere")
    moved = os.path.abspath(shutil.move(SAMPLES, "elsewhere"))
    cli("verify", BUNDLE)
    with pytest.raises(UnavailableError, match="--samples"):
        find()
    assert find(given=moved) == find(given="elsewhere") == moved
    SAMPLES.write_bytes(Path(moved).read_bytes()[::-1])
    with pytest.raises(Error, match="is damaged, or holds the samples of another build"):
        find()

    assert json.loads(cli("recipe.yaml", "--dry-run", "--json").stdout)["stages"][-1]["outcome"] == "pending"
    cli("recipe.yaml")
    assert SAMPLES.read_bytes() == Path(moved).read_bytes()
    cli(write_recipe(checks=False))
    assert find() is None and not SAMPLES.exists()


def test_a_stored_signed_bundle_is_packaged_without_its_samples_and_still_verifies(cli):
    stored, key = str(FIXTURES / "format-1"), FIXTURES / "format-1.pub"
    assert find(stored) == os.path.join(stored, "references.npz")
    result = cli("package", stored, "--for", "triton", "--out", "out", "--key", key)
    assert "are left out" in result.stderr and not list(Path("out").rglob("*.npz"))
    (copy,) = Path("out").rglob("manifest.json")
    cli("verify", copy.parent, "--key", key)
    assert find(str(copy.parent), stored) == os.path.join(stored, "references.npz")


def test_messages_lose_the_names_of_samples():
    content = {"checks": [{"actual": "my a.png[2] and a.png differ"}], "name": "a.png"}
    public = without_sample_names(content, ["a.png", "my a.png"])
    assert public == {"checks": [{"actual": "a sample[2] and a sample differ"}], "name": "a.png"}
