"""ONNX's operator tests through fitting and a real TensorRT. Fails if anything that fitting accepts goes wrong.

python benchmarks/operators.py                  TensorRT-RTX builds them; at least 85% must build
python benchmarks/operators.py --run            and runs them on this GPU
python benchmarks/operators.py --tensorrt 8.5   the TensorRT of BUILD_ENGINE_PYTHON builds and runs them
"""

import argparse
import collections
import itertools
import json
import math
import queue
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import trtbuild
from trtbuild.board.base.child import tensorrt_python
from trtbuild.board.base.trt import RTX, STANDARD
from trtbuild.board.base.versions import parts

GOAL = 0.85
DONE = (math.inf,)
GOOD = ("built", "right")


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tensorrt", help="the release of standard TensorRT")
    parser.add_argument("--run", action="store_true")
    parser.add_argument("--precision", choices=("fp32", "fp16"), default="fp32")
    parser.add_argument("--sample", type=int, help="only so many tests")
    parser.add_argument("--seed", type=int, default=0, help="of the sample")
    parser.add_argument("--pack", type=int, default=40, help="tests in one graph")
    parser.add_argument("--join", action="store_true", help="has TensorRT 8 compile a pack's pointwise layers as one")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument(
        "--folder", type=Path, help="keeps the fitted tests and their results; a later run goes on there"
    )
    parser.add_argument("--fit-only", action="store_true", help="checks the rewrites on the CPU, with no TensorRT")
    parser.add_argument("--verbose", action="store_true", help="a line for each pack")
    return parser.parse_args()


def fit_all(options: argparse.Namespace, folder: Path) -> list[dict]:
    from operator_cases import collect, fit_case, header

    from trtbuild.fitting.releases import NEWEST, Parser

    parser = Parser(parts(options.tensorrt)[:2]) if options.tensorrt else Parser(NEWEST, is_rtx=True)
    same = map(itertools.repeat, (parser, options.precision, folder))
    with ProcessPoolExecutor(options.workers) as pool:
        records = list(pool.map(fit_case, collect(options.sample, options.seed), *same, chunksize=8))
    for opset in {record["opset"] for record in records if "opset" in record}:
        (folder / f"{opset}.header").write_bytes(header(opset))
    return records


def build_all(options: argparse.Namespace, folder: Path, records: list[dict]) -> None:
    """A pack that fails or crashes is halved, so that one operator hides no other."""
    by_name, packs = {record["name"]: record for record in records}, queue.PriorityQueue()
    start = time.monotonic()
    filling = {}
    for record in sorted(records, key=lambda each: each["name"]):  # like tests share their kernels
        if record["outcome"] == "accepted":
            if len(filling.get(kind := str(record["kind"]), ())) in (0, options.pack):
                filling[kind] = []
                packs.put((packs.qsize(), record["opset"], filling[kind]))
            filling[kind].append(record["name"])
    package, flavor = Path(trtbuild.__file__).parent.parent, STANDARD if options.tensorrt else RTX
    command = [tensorrt_python(), Path(__file__).with_name("operator_worker.py"), package, flavor]
    settings = {"folder": str(folder), "precision": options.precision, "join": options.join}
    settings["run"] = options.run or bool(options.tensorrt)

    def serve(number: int) -> None:
        worker, log = None, folder / f"worker{number}.log"
        while (pack := packs.get()) != DONE:
            place, opset, names = pack
            if worker is None:
                with log.open("a") as errors:
                    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors}
                    worker = subprocess.Popen(command, text=True, **pipes)
                if not worker.stdout.readline():
                    raise RuntimeError(f"TensorRT does not start: {log.read_text()}")
            print(json.dumps({**settings, "opset": opset, "names": names}), file=worker.stdin, flush=True)
            results = json.loads(worker.stdout.readline() or "null")
            if results is None:
                worker.communicate()
                why, worker = f"exit code {worker.returncode}: {log.read_text()[-400:]}", None
                results = {names[0]: ["crashed", why]} if len(names) == 1 else {}
            for name, result in results.items():
                by_name[name].update(zip(("outcome", "why", "joined"), result, strict=False))
                print(json.dumps(by_name[name]), file=journal, flush=True)
            if options.verbose:
                print(f"{time.monotonic() - start:5.0f} s  {len(results)} of {len(names)}, from {names[0]}", flush=True)
            left = [name for name in names if name not in results]
            for half in filter(None, (left[: len(left) // 2], left[len(left) // 2 :])):
                packs.put((place, opset, half))
            packs.task_done()
        if worker:
            worker.communicate()

    with (folder / "results.jsonl").open("a") as journal, ThreadPoolExecutor(options.workers) as pool:
        serving = [pool.submit(serve, number) for number in range(options.workers)]
        while packs.unfinished_tasks and not any(each.done() for each in serving):
            time.sleep(0.1)
        for _ in serving:
            packs.put(DONE)
    for each in serving:
        each.result()


def main() -> None:
    options = arguments()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.folder or Path(scratch)).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        if not (saved := folder / "results.jsonl").exists():
            saved.write_text("".join(json.dumps(record) + "\n" for record in fit_all(options, folder)))
        records = list({each["name"]: each for each in map(json.loads, saved.read_text().splitlines())}.values())
        if not options.fit_only:
            build_all(options, folder, records)
    faults = [r for r in records if r["outcome"] not in (*GOOD, "refused", "accepted") or r.get("on_cpu")]
    for record in faults:
        print(f"{record['name']}: {record['outcome']}: {record.get('on_cpu') or record['why']}"[:400])
    counts = collections.Counter(record["outcome"] for record in records)
    share = sum(counts[outcome] for outcome in (*GOOD, "accepted")) / len(records)
    checked, unchecked = (sum(key in record for record in records) for key in ("on_cpu", "not_on_cpu"))
    print(f"{len(records)} tests: {dict(counts)}; {share:.1%} pass")
    if options.join:
        print(f"{sum(record.get('joined', False) for record in records)} were joined")
    print(f"{checked} rewritten models were compared on the CPU; ONNX Runtime cannot run {unchecked} more")
    sys.exit(bool(faults) or (not options.tensorrt and share < GOAL))


if __name__ == "__main__":
    main()
