from pathlib import Path

import pytest

from trtbuild import UnavailableError, UsageError
from trtbuild.board.targets import Target
from trtbuild.board.toolchain import headers as module
from trtbuild.board.toolchain.headers import find_headers

ORIN = Target("orin", "tensorrt", "8.6.13.3", arch="aarch64")


def install(folder, version, macro="NV_TENSORRT_{}"):
    Path(folder).mkdir(parents=True)
    lines = zip(("MAJOR", "MINOR", "PATCH"), version.split("."), strict=True)
    Path(folder, "NvInferVersion.h").write_text("".join(f"#define {macro.format(k)} {v} //!< x\n" for k, v in lines))


@pytest.fixture(autouse=True)
def bare_system(monkeypatch, tmp_path):
    monkeypatch.delenv("TENSORRT_ROOT", raising=False)
    monkeypatch.setattr(module, "_SYSTEM", (str(tmp_path / "usr/include/{}-linux-gnu"),))


def test_the_path_comes_before_the_variable_and_that_before_the_system(monkeypatch):
    with pytest.raises(UnavailableError, match="headers were not found"):
        find_headers(None, ORIN)
    install("usr/include/aarch64-linux-gnu", "8.6.1")
    install("root/include", "8.6.2")
    install("named", "8.6.3")
    assert find_headers(None, ORIN).version == "8.6.1"
    monkeypatch.setenv("TENSORRT_ROOT", "root")
    assert [find_headers(path, ORIN).version for path in (None, "named")] == ["8.6.2", "8.6.3"]
    with pytest.raises(UsageError, match=r"typo holds no NvInferVersion\.h"):
        find_headers("typo", ORIN)


@pytest.mark.parametrize(
    ("version", "macro", "flavor", "tensorrt", "suits"),
    [
        ("8.5.3", "NV_TENSORRT_{}", "tensorrt", "8.5.10", True),
        ("8.5.3", "NV_TENSORRT_{}", "tensorrt", "8.6.13.3", True),
        ("8.6.1", "NV_TENSORRT_{}", "tensorrt", "8.5.2.2", False),
        ("8.6.1", "NV_TENSORRT_{}", "tensorrt", "10.3", False),
        ("10.10.0", "NV_TENSORRT_{}", "tensorrt", "10.3", False),
        ("10.3.0", "NV_TENSORRT_{}", "tensorrt", "10", True),
        ("8.6.1", "NV_TENSORRT_{}", "tensorrt-rtx", "1.7", False),
        ("10.3.0", "NV_TENSORRT_{}", "tensorrt-rtx", "1.7", True),
        ("1.7.1", "TRT_{}_RTX", "tensorrt-rtx", None, True),
        ("1.7.1", "TRT_{}_RTX", "tensorrt", None, False),
    ],
)
def test_which_headers_suit_a_target(version, macro, flavor, tensorrt, suits):
    install("headers", version, macro)
    target = Target("board", flavor, tensorrt)
    if suits:
        assert find_headers("headers", target).version == version
    else:
        with pytest.raises(UsageError, match=f"{version}, and board has {flavor}"):
            find_headers("headers", target)


def test_a_version_defined_through_other_macros(headers):
    assert find_headers(headers, Target("thor", "tensorrt", "10.16")).version == "10.14.1.48"
