import pytest

from trtbuild.board.toolchain.flags import effect, normalise


def of(text, nvcc=True):
    return effect(normalise(text.split(), nvcc))


@pytest.mark.parametrize(
    ("text", "level"),
    [
        ("-g", None),
        ("-O3 -O0", "-O0"),
        ("--optimize 2", "-O2"),
        ("-O 1", "-O1"),
        ("-Xcompiler -Wall,-O0", "-O0"),
        ("-O3 -Xcompiler -O0", "-O3"),
        ("-O0 -Xptxas -O3", "-O0"),
        ("-O0 -Xlinker -O3", "-O0"),
    ],
)
def test_the_level_that_counts(text, level):
    assert of(text).level == level


@pytest.mark.parametrize(
    ("text", "ndebug"),
    [("-DNDEBUG", True), ("-D NDEBUG=1", True), ("-DNDEBUG -U NDEBUG", False), ("-DNDEBUGGER", False)],
)
def test_ndebug(text, ndebug):
    assert of(text, nvcc=False).ndebug is ndebug


@pytest.mark.parametrize(
    ("text", "fast"),
    [
        ("-use_fast_math", {"--use_fast_math"}),
        ("-ftz true --prec-div=false --prec-sqrt=true", {"--ftz=true", "--prec-div=false"}),
        ("--compiler-options -Ofast", {"-Ofast"}),
        ("-ffast-math -fno-fast-math", set()),
        ("-fno-signed-zeros", {"-fno-signed-zeros"}),
    ],
)
def test_fast_math(text, fast):
    assert of(text).fast_math == fast


@pytest.mark.parametrize(
    ("text", "slow"),
    [("--device-debug", True), ("--ptxas-options=-v,-O0", True), ("-Xptxas -v,-O3", False), ("-g -lineinfo", False)],
)
def test_unoptimised_gpu_code(text, slow):
    assert bool(of(text).device_unoptimised) is slow
