import numpy as np
import pytest

from support import tiny_heads
from support.frameworks import open_recipe
from support.graphs import run_file
from support.small_models import write_recipe
from trtbuild.graph import files
from trtbuild.pipeline.setup import make_setup
from trtbuild.stages.export.step import export


@pytest.mark.parametrize("head", tiny_heads.HEADS)
def test_it_grows_with_the_square_of_the_noise_for_every_head(head):
    context = open_recipe(write_recipe(**tiny_heads.keys_for(head)))
    network, random = make_setup(context, export(context)).network, np.random.default_rng(0)
    picture = random.random((1, 3, 128, 160), "f4") * (255 if head == "yolox" else 1)
    answer = run_file(network.model.path, **{network.model.inputs[0]["name"]: picture})
    noise = {name: x * random.normal(size=x.shape).astype("f4") for name, x in answer.items()}
    distortion = network.task.distortion(files.load(network.model.path))
    none, small, large = (
        distortion([answer], [{name: x + share * noise[name] for name, x in answer.items()}])
        for share in (0, 0.001, 0.002)
    )
    assert none == 0 and large / small == pytest.approx(4, rel=0.1)
