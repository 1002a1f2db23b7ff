import pytest

from trtbuild import UsageError
from trtbuild.board.toolchain.spec import PluginSpec, cuda_flags, validate


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"build_type": "Relase"}, "did you mean 'Release'"),
        ({"build_type": ""}, "is not a build type"),
        ({"cxx_flags": ("-O3 -g",)}, "one flag an item"),
        ({"cxx_flags": ("-DX=$(date)",)}, "cannot be a compiler flag"),
        ({"cuda_flags": ("-O3;date",)}, "cannot be a compiler flag"),
        ({"cuda_flags": ("-O3\n",)}, "cannot be a compiler flag"),
        ({"definitions": (("A", "`date`"),)}, "cannot be the value of A"),
        ({"definitions": (("-DA", "1"),)}, "with no -D"),
        ({"definitions": (("CMAKE_BUILD_TYPE", "Debug"),)}, "use build_type"),
        ({"definitions": (("CMAKE_CXX_FLAGS_RELEASE", "-O0"),)}, "cannot be among"),
        ({"cmake_targets": ("-n",)}, "cannot be a CMake target"),
        ({"commit": "main"}, "all 40 digits"),
        ({"source": "https://example.invalid/plugins.git"}, "has no pinned commit"),
        ({"source": "git@example.invalid:plugins.git"}, "has no pinned commit"),
        ({"subdirectory": "../other"}, "is not inside"),
    ],
)
def test_a_wrong_spec_is_refused(fields, complaint):
    with pytest.raises(UsageError, match=complaint):
        validate(PluginSpec("plugins")._replace(**fields))


def test_a_level_asked_for_replaces_that_of_the_build_type_but_not_that_of_ptxas():
    spec = PluginSpec("plugins", cuda_flags=("-Xptxas=-v", "-O2", "-Xptxas", "-O3", "-Xcompiler=-Wall"))
    assert cuda_flags(spec) == ["-DNDEBUG", *spec.cuda_flags]
