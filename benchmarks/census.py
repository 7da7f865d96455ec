"""The verdict, bound, size and cost of a broad set of specs, to compare before and after a change to the compiler.

python -m benchmarks.census before.json                      # on the old commit
python -m benchmarks.census after.json --against before.json
"""

import argparse
import json
import time
import warnings
from pathlib import Path

from ruamel.yaml import YAML

import qnetc

SPECS = Path(__file__).with_name("census.yaml")
# A figure is worse once it has grown by this factor. The time of a build is noisy, and the rest are exact.
GROWTH = {"bound": 1.25, "bytes": 1.1, "nodes": 1.05, "seconds": 1.5}
QUICK_SECONDS = 0.5


def measure(spec, lowering, output):
    start = time.process_time()
    try:
        model = qnetc.build(spec, output, lowering=lowering, time_limit=240)
    except qnetc.QnetcError as error:
        return {"verdict": error.verdict, "cause": error.cause, "seconds": round(time.process_time() - start, 2)}
    report = model.report
    figures = {"bound": report.bound, "bytes": report.constant_bytes, "nodes": len(model.onnx.graph.node)}
    return {"verdict": report.verdict, **figures, "seconds": round(time.process_time() - start, 2)}


def worsened(before, after, has_tolerance):
    """A bound may grow within a tolerance that was given, since the planner spends the tolerance on speed."""
    if before["verdict"] != after["verdict"]:
        return [f"{before['verdict']} -> {after['verdict']} {after.get('cause', '')}"]
    floors = {"seconds": QUICK_SECONDS, "bound": float("inf") if has_tolerance else 0}
    grown = [key for key in GROWTH if key in before and after[key] > max(before[key] * GROWTH[key], floors.get(key, 0))]
    return [f"{key} {before[key]:.4g} -> {after[key]:.4g}" for key in grown]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("output", type=Path)
    parser.add_argument("--against", type=Path, help="an earlier output; what has become worse is listed")
    parser.add_argument("--specs", type=Path, default=SPECS)
    parser.add_argument("--models", type=Path, help="a folder in which to keep the models")
    parser.add_argument("-k", default="", metavar="TEXT", help="only the specs with TEXT in their name")
    options = parser.parse_args()
    earlier, results = json.loads(options.against.read_text()) if options.against else {}, {}
    warnings.simplefilter("ignore")
    for name, spec in YAML(typ="safe").load(options.specs).items():
        for lowering in spec.pop("lowerings", ["fast"]):
            if options.k in (key := f"{name}-{lowering}"):
                results[key] = measure(spec, lowering, options.models and options.models / f"{key}.onnx")
                if key in earlier and (changes := worsened(earlier[key], results[key], "tolerance" in spec)):
                    print(f"{key}: {'; '.join(changes)}", flush=True)
                options.output.write_text(json.dumps(results, indent=1))
    print(f"{len(results)} builds in {sum(row['seconds'] for row in results.values()):.0f} s")


if __name__ == "__main__":
    main()
