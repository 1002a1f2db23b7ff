import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from support.reported import NO_GPU, PASSED, bundle

WORKFLOW = Path(__file__).resolve().parents[2] / "docs/examples/github-actions.yml"


@pytest.mark.parametrize(("checks", "code"), [(PASSED, 0), (NO_GPU, 3)])
def test_it_releases_only_what_ran_on_a_gpu(cli, checks, code):
    bundle(target="drive-agx-orin", checks=checks, environment={"arch": "aarch64"})
    cli("keygen", "release")
    steps = {
        step.get("name"): step.get("run") for step in yaml.safe_load(WORKFLOW.read_text())["jobs"]["release"]["steps"]
    }
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    settings = {**os.environ, "PATH": path, "KEY": Path("release.key").read_text()}
    ran = [subprocess.run(["bash", "-ec", steps[name]], env=settings).returncode for name in ("Sign", "Verify")]
    assert ran == [0, code]
