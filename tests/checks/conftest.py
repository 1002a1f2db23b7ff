from pathlib import Path

import pytest

from support.graphs import write_recipe
from trtbuild import Error
from trtbuild.pipeline.prepare import prepare
from trtbuild.recipe.load import load_recipe
from trtbuild.stages.context import Context, Options
from trtbuild.store.journal import Journal


class Checked:
    """A recipe taken through its CPU checks, in this process. Indexing gives a check."""

    def __init__(self, more="", **keys):
        context = Context(load_recipe(write_recipe(more, **keys)), Options(), Journal())
        self.context = context
        self.prepared, self.warnings = prepare(context), context.journal.warnings
        self.model = self.prepared.model.path

    def __getitem__(self, name):
        return next(check for check in self.prepared.checks if check.id == name)


@pytest.fixture
def checked():
    return Checked


@pytest.fixture
def refused():
    def refuse(more="", **keys):
        with pytest.raises(Error) as caught:
            Checked(more, **keys)
        return caught.value

    return refuse


@pytest.fixture
def with_pass():
    def write(*lines):
        body = "".join(f"    {line}\n" for line in lines)
        Path("edit.py").write_text(f"import numpy as np\nimport onnx_graphsurgeon as gs\ndef edit(graph):\n{body}")
        return "passes: [{run: 'edit.py:edit'}]\n"

    return write
