"""A seeded campaign in which no run may exceed a proved bound, and no target may differ from mpmath."""

import argparse
import sys
import time
import traceback
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path[0] = str(Path(__file__).parents[1])

from oracles.judge import BoundExceededError  # noqa: E402
from soak import callables, coupled, delicate, differential, integers, long_trials, own_code  # noqa: E402
from soak.trials import KINDS as PROOF_KINDS  # noqa: E402

from qnetc.core.progress import OutOfTimeError  # noqa: E402
from qnetc.errors import QnetcError  # noqa: E402

KINDS = PROOF_KINDS | differential.KINDS | callables.KINDS | coupled.KINDS | long_trials.KINDS | delicate.KINDS
KINDS |= integers.KINDS | own_code.KINDS
SHARES = {
    "boxes": 6500, "graph": 1000, "enclosure": 1200, "damaged": 600, "false_hints": 300, "polynomial": 100,
    "function": 80, "radial": 50, "many_polynomial": 50, "many_function": 50, "many_relative": 50, "table": 60,
    "smooth_table": 40, "formula": 1600, "formula_many": 450, "formula_radial": 400, "formula_l1": 100, "spelling": 450,
    "stepped_table": 40, "tied_table": 40, "scaled_table": 40, "smoothed_table": 20,
    "steep_table": 30,
    "lookup": 60, "lookup_enclosure": 120,
    "every_name": 800, "callable": 60, "coupled": 60,
    "periodic": 100, "long_sum": 20, "long_function": 40, "long_many": 20,
    "tied_slope": 60, "step_by_limit": 300, "touching": 150, "solution_at_end": 60, "solution_at_jump": 150,
    "ieee_limit": 200, "far_from_zero": 60, "integer_graph": 1500, "integer_formula": 200, "own_code": 100,
}  # fmt: skip
_SEEDS_APART = 10**6
_SECONDS_A_FORMULA = 1
_SECONDS_A_TRIAL = 5  # a proof that takes longer claims nothing


def run_trial(trial):
    """The outcome, the processor seconds that it took, and the report of a failure."""
    kind, seed = trial
    start, report = time.process_time(), None
    try:
        outcome = KINDS[kind](seed, _SECONDS_A_FORMULA if kind in differential.KINDS else _SECONDS_A_TRIAL)
    except OutOfTimeError:
        outcome = "undecided"
    except QnetcError as error:
        outcome = "refused" if error.verdict == "error" else error.verdict
    except BoundExceededError as error:
        outcome, report = "EXCEEDED", str(error)
    except Exception:
        outcome, report = "CRASHED", traceback.format_exc(limit=-4)
    return outcome, time.process_time() - start, report


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="each seed gives other trials")
    parser.add_argument("--count", type=int, default=sum(SHARES.values()), help="how many trials (%(default)s)")
    parser.add_argument("--jobs", type=int, default=1, help="how many processes")
    parser.add_argument("--kind", choices=SHARES, action="append", help="only trials of this kind")
    parser.add_argument("--trial", type=int, help="only the trial with this number, as a failure names it")
    args = parser.parse_args()
    shares = {kind: SHARES[kind] for kind in args.kind or SHARES}
    counts = {kind: -(-args.count * share // sum(shares.values())) for kind, share in shares.items()}
    trials = [(kind, args.seed * _SEEDS_APART + k) for kind, count in counts.items() for k in range(count)]
    trials = trials if args.trial is None else [(kind, args.trial) for kind in shares]
    outcomes, seconds, failures = defaultdict(Counter), Counter(), 0
    with ProcessPoolExecutor(args.jobs) as pool:
        results = pool.map(run_trial, trials, chunksize=10) if args.jobs > 1 else map(run_trial, trials)
        for (kind, seed), (outcome, spent, report) in zip(trials, results, strict=True):
            outcomes[kind][outcome] += 1
            seconds[kind] += spent
            if report:
                failures += 1
                print(f"{outcome}: {report}\n  python tests/soak/campaign.py --kind {kind} --trial {seed}", flush=True)
            if outcomes[kind].total() == counts[kind] or args.trial is not None:
                tally = ", ".join(f"{n} {name}" for name, n in outcomes[kind].most_common())
                print(f"{kind:16}{outcomes[kind].total():6}{seconds[kind]:6.0f} s  {tally}", flush=True)
    print(f"{len(trials):,} trials in {seconds.total():.0f} processor seconds: {failures} failed")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
