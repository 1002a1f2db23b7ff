"""The zipapp's command line. Its flags are those of `build-engine`, parsed with the standard library alone."""

import argparse

from .. import __version__


def make_parser(home: str) -> argparse.ArgumentParser:
    """`home` is the zipapp's own folder."""
    parser = argparse.ArgumentParser("build-engine.pyz", description="Builds and verifies TensorRT engines on a board.")
    parser.add_argument("--version", action="version", version="build-engine " + __version__)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    commands.required = True

    def command(name: str, text: str) -> argparse.ArgumentParser:
        inner = commands.add_parser(name, help=text, description=text, allow_abbrev=False)
        inner.add_argument("--json", action="store_true", help="Print one JSON object per input, a line each.")
        return inner

    build = command("build", "Build, check and publish the bundle of each kit.")
    build.add_argument("kits", nargs="*", metavar="KIT", default=[home], help="Default: the one that this file is in.")
    build.add_argument("--out", metavar="DIR", default="artifacts", help="Bundles go to DIR/NAME/TARGET.")
    build.add_argument("--cache", metavar="DIR", help="Default: BUILD_ENGINE_CACHE, else ~/.cache/build-engine.")
    build.add_argument("--offline", action="store_true", help="Always so: a kit opens no connection.")
    build.add_argument("--force", action="store_true", help="Always so: a kit's engine is built every time.")

    verify = command("verify", "Check that engines or bundles are whole and will load on a target.")
    verify.add_argument("paths", nargs="+", metavar="PATH")
    verify.add_argument("--target", metavar="T", action="append", help="A preset or a target file.")
    verify.add_argument("--tensorrt", metavar="V", help="The target's TensorRT, such as 8.6.13.3.")
    verify.add_argument("--compute-capability", metavar="C", action="append", help="The target's GPU, such as 8.7.")
    verify.add_argument("--key", metavar="PUB", help="Demand a signature by this public key.")
    verify.add_argument("--allow-untrained", action="store_true", help="Accept seeded weights.")
    verify.add_argument("--load", action="store_true", help="If all else passes, load it in a child process.")
    verify.add_argument("--junit", metavar="FILE", help="Also write a JUnit report.")

    check = command("check", "Run bundles on this GPU and compare their answers with their references.")
    check.add_argument("paths", nargs="+", metavar="BUNDLE")
    for judging in (verify, check):
        judging.add_argument("--strict", action="store_true", help="Exit with 3 if any check was skipped.")

    inspect = command("inspect", "Say what a file or a bundle is.")
    inspect.add_argument("paths", nargs="+", metavar="PATH")
    inspect.add_argument("--extract", metavar="FILE", help="Write the plain plan inside a wrapper to this new file.")

    probe = command("probe", "Describe this machine's TensorRT and GPU as a target file.")
    probe.add_argument("-o", "--out", metavar="FILE", help="Write the target file here.")
    probe.add_argument("--name", help="The target's name. Default: this machine's.")
    probe.add_argument("--flavor", choices=["tensorrt", "tensorrt-rtx"], help="Which to describe if there are both.")
    probe.add_argument("--force", action="store_true", help="Replace FILE if it exists.")
    return parser
