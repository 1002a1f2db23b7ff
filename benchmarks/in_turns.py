"""The GPU's time for bundles, timed in turns within each group. Run it with TensorRT's own interpreter.

Usage: in_turns.py '[["BUNDLE", "BUNDLE"], ...]' [LOADS]

It prints each group's milliseconds as JSON: the median of 15 turns, each 30 launches of a CUDA graph with no copies.
Two loads of one engine can differ by a few percent. With LOADS, each is loaded that often, and the loads' mean counts.
"""

import json
import statistics
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "convert"))

from trtbuild import load
from trtbuild.board.runtime.measure import compute_ms, seeded_inputs

TURNS = 15
KEPT = []  # freeing an engine can itself crash


def bound(bundle):
    engine = load(bundle, allow_untrained=True)
    shapes = {name: ranges["opt"] for name, ranges in engine._signature.profiles[engine.profiles[0]].items()}
    binding = engine.context(engine._signature.choose(shapes)).bind(seeded_inputs(engine._signature, shapes))
    KEPT.append((engine, binding))
    return binding


def medians(bundles, loads):
    bindings = list(map(bound, bundles * loads))
    first, *others = (binding.infer() for binding in bindings)
    for bundle, outputs in zip(bundles[1:], others, strict=False):
        shares = [abs(outputs[name] - x).max() / (abs(x).max() or 1) for name, x in first.items()]
        print(f"{bundle} differs from the first by at most {max(shares):.1e} of an output's range", file=sys.stderr)
    turns = [list(map(compute_ms, bindings)) for _ in range(TURNS)]
    found = [statistics.median(times) for times in zip(*turns, strict=True)]
    by_bundle = [found[number :: len(bundles)] for number in range(len(bundles))]
    for bundle, times in zip(bundles, by_bundle, strict=True):
        print(f"{bundle} takes from {min(times):.4f} to {max(times):.4f} ms", file=sys.stderr)
    return list(map(statistics.mean, by_bundle))


if __name__ == "__main__":
    count = int(sys.argv[2]) if sys.argv[2:] else 1
    print(json.dumps([medians(group, count) for group in json.loads(sys.argv[1])]), flush=True)
