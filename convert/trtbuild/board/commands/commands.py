"""The zipapp's commands. Each returns the exit codes of its inputs."""

import json
import os
import sys
from argparse import Namespace
from typing import Any, Callable, Dict, Iterator, List, Optional

from .. import targets
from ..base.check import from_error
from ..base.errors import Error, UnavailableError, UsageError, from_os_error, worst_exit_code
from ..base.files import refuse_existing, write_whole
from ..base.places import cache_folder
from ..base.text import remembering_pipes
from ..formats import plan
from ..job.gpu_checks.later import check_bundle, to_json
from ..job.kit import build_kit
from ..targets.probe import probe, require_complete
from ..verify import Verification, verify
from ..verify.junit import check_destination, junit_report
from .arguments import make_parser


def main() -> int:
    options = make_parser(os.path.dirname(sys.argv[0]) or ".").parse_args()
    try:
        with remembering_pipes():
            return worst_exit_code(list(_COMMANDS[options.command](options)))
    except Error as error:
        return _report(error)
    except OSError as error:
        return _report(from_os_error(error))
    except KeyboardInterrupt:
        return 130


def _say(text: str, stream: Any = None) -> None:
    """A board's locale is often ASCII, and names from files must not steer the terminal."""
    stream = stream or sys.stdout
    encoding = stream.encoding or "ascii"
    plain = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
    print(plain.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def _progress(text: str) -> None:
    _say(text, sys.stderr)


def _report(error: Optional[Error]) -> int:
    if error:
        _progress(f"error: {error}")
    return error.exit_code if error else 0


def _show_checks(rows: List[List[str]]) -> None:
    width = max((len(row[1]) for row in rows), default=0)
    for status, check, detail in rows:
        _say(f"  {status:7}  {check:{width}}  {detail}")


def _build(options: Namespace) -> Iterator[int]:
    for kit in options.kits:
        error: Optional[Error] = None
        done: Dict[str, Any] = {"bundle": None, "manifest": {}, "warnings": []}
        try:
            done = build_kit(kit, options.out, os.path.expanduser(options.cache or cache_folder()), _progress)
        except (Error, OSError) as caught:
            error = caught if isinstance(caught, Error) else from_os_error(caught)
        content = done["manifest"]
        for warning in done["warnings"]:
            _progress("warning: " + warning)
        if options.json:
            outcome = {"bundle": done["bundle"], "error": error and error.to_json()}
            facts = {key: content.get(key) for key in ("name", "untrained", "checks")}
            _say(json.dumps({"kit": kit, "exit_code": error.exit_code if error else 0, **outcome, **facts}))
        elif content:
            _show_checks([[check["status"], check["id"], check["actual"]] for check in content["checks"]])
            _say(f"done: {done['bundle']}" + (" (UNTRAINED WEIGHTS)" if content["untrained"] else ""))
        yield _report(error)


def _show_verdict(found: Verification, remark: str = "") -> None:
    _say(f"{found.path}: {found.verdict}{remark}")
    _show_checks([[check.status, check.id, check.detail] for check in found.checks])


def _verify(options: Namespace) -> Iterator[int]:
    name, *others = options.target or [None]
    if others:
        raise UsageError("--target can be given only once", fix="run verify once for each target")
    target = targets.choose(name, options.tensorrt, options.compute_capability)
    if options.junit is not None:
        check_destination(options.junit)
    settings = {key: getattr(options, key) for key in ("allow_untrained", "strict", "key", "load")}
    results = []
    for path in options.paths:
        mistake = None
        try:
            results.append(verify(path, target, **settings))
        except UsageError as error:
            mistake = error
            results.append(Verification(path, target, (from_error("input", error),), options.strict))
        if options.json:
            _say(json.dumps(results[-1].to_json()))
        elif not mistake:
            _show_verdict(results[-1], f" ({results[-1].scope})")
        yield _report(mistake or results[-1].error())
    if options.junit is not None:
        with write_whole(options.junit, replace=True) as file:
            file.write(junit_report(results))


def _check(options: Namespace) -> Iterator[int]:
    for path in options.paths:
        found = check_bundle(path, options.strict, _progress)
        if options.json:
            _say(json.dumps(to_json(found)))
        else:
            _show_verdict(found)
        yield _report(found.error())


def _inspect(options: Namespace) -> Iterator[int]:
    if options.extract is not None and len(options.paths) > 1:
        raise UsageError("--extract takes one input", fix="run it once for each file")
    for path in options.paths:
        try:
            found = plan.inspect(path)
        except Error as error:
            if options.json:
                _say(
                    json.dumps({**plan.Inspection(path, "unknown", error.message).to_json(), "error": error.to_json()})
                )
            yield _report(error)
            continue
        facts = found.to_json()
        keys = ("kind", "version", "compute_capabilities", "platform", "size", "declared_size", "wrapper", "fix")
        rows = [f"  {key:21} {facts[key]}" for key in keys if facts[key] is not None]
        rows += [f"  {'problem':21} {check.detail}" for check in found.problems]
        _say(json.dumps(facts) if options.json else "\n".join([f"{path}: {found.description}", *rows]))
        if options.extract is not None:
            plan.extract(found, options.extract)
        yield 0 if found.is_readable else UnavailableError.exit_code


def _probe(options: Namespace) -> Iterator[int]:
    if options.out is not None and not options.force:
        refuse_existing(options.out)
    target = probe(options.name, options.flavor)
    if options.json or options.out is None:
        _say(json.dumps(target.to_json(), indent=None if options.json else 2))
    if options.out is not None:
        with write_whole(options.out, replace=options.force) as file:
            file.write(json.dumps(target.to_json(), indent=2).encode() + b"\n")
    if target.disagreement():
        _progress(f"warning: there is more than one TensorRT here: {target.disagreement()}")
    require_complete(target)
    yield 0


_COMMANDS: Dict[str, Callable[[Namespace], Iterator[int]]] = {
    "build": _build,
    "verify": _verify,
    "check": _check,
    "inspect": _inspect,
    "probe": _probe,
}
