import json
import shutil
import subprocess
from pathlib import Path

import pytest

import trtbuild
from support.boards import board_python
from support.bundles import make_bundle, write
from support.plans import one_of_each
from trtbuild.bundle import signing

SCRIPT = """
import json, sys
sys.path.insert(0, "board.zip")
from board.targets import lookup, probe
from board.verify import junit, load, verify
results = [verify(path, lookup.resolve("car.json")) for path in sys.argv[1:]]
junit.junit_report(results)
print(json.dumps([[r.to_json() for r in results], [bool(r) for r in results], verify("bundle", key="k.pub").exit_code]))
"""


@pytest.mark.parametrize("release", ["3.6", "3.8"])
def test_a_boards_python_gives_the_same_answers_from_a_zip(release):
    python = board_python(release)
    shutil.make_archive("board", "zip", Path(trtbuild.__file__).parent, "board")
    write(b'{"preset": "drive-agx-orin"}', "car.json")
    signing.sign(make_bundle(files={"größe.txt": b"x"}), signing.generate_keys(Path("k"))[0])
    paths = ["bundle", *(str(write(data, version)) for version, (_, data) in one_of_each().items())]
    output = subprocess.check_output([python, "-S", "-c", SCRIPT, *paths], env={"LC_ALL": "C"})
    here = [trtbuild.verify(path, "car.json") for path in paths]
    assert json.loads(output) == [[result.to_json() for result in here], [bool(result) for result in here], 3]
