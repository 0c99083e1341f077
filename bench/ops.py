"""Times the cases of op_cases.py on Tenon and TensorFlow, and lists Tenon's leads, worst first.

The exit status is 1 if Tenon, or TensorFlow in every mode, fails on any case.
"""

import argparse
import json
import math
import statistics
import sys
from collections.abc import Iterable
from pathlib import Path

from race import Row, add_runner_options, choose_runners, race

# A graph of one op is quickest on the caller's thread, with TensorFlow's own kernels or oneDNN's.
RIVALS = ("tf+inline", "tf+both")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("ops", nargs="*", help="only these ops")
    add_runner_options(parser)
    parser.set_defaults(seconds=0.03, rounds=1, peers=[])
    return parser.parse_args()


def op_of(case: Path) -> str:
    return case.stem.partition("-")[0]


def best_time(row: Row, runners: Iterable[str]) -> float:
    """Infinite if all of them failed."""
    return min(row[runner].figures.get("run_us", math.inf) for runner in runners)


def print_leads(times: dict[str, tuple[float, float]]) -> None:
    leads = {name: theirs / ours for name, (ours, theirs) in times.items()}
    print(f"{'median call, us':<32}{'tenon':>11}{'tensorflow':>11}{'lead':>8}")
    by_size: dict[str, list[float]] = {}
    for name in sorted(leads, key=leads.__getitem__):
        ours, theirs = times[name]
        print(f"{name:<32}{ours:>11.2f}{theirs:>11.2f}{leads[name]:>8.2f}")
        by_size.setdefault(name.partition(".")[2], []).append(leads[name])
    means = {size: round(statistics.geometric_mean(group), 2) for size, group in by_size.items()}
    print(json.dumps(means, sort_keys=True))


def main() -> None:
    options = parse_options()
    runners = choose_runners(options)
    runners = {name: runners[name] for name in ("tenon", *RIVALS)}
    cases = sorted(path.parent for path in options.cases.glob("*/tensors.txt"))
    ops = set(options.ops) or {op_of(case) for case in cases}
    missing = ops - {op_of(case) for case in cases}
    if missing or not cases:
        sys.exit(f"{options.cases} has no cases of {', '.join(sorted(missing)) or 'any op'}.")

    rows = {case.name: race(case, runners, options) for case in cases if op_of(case) in ops}
    for name, row in rows.items():
        for runner, result in row.items():
            if result.failure:
                print(f"{name}, {runner}: {result.failure}")
    times = {
        name: (best_time(row, ["tenon"]), best_time(row, RIVALS)) for name, row in rows.items()
    }
    right = {name: pair for name, pair in times.items() if math.inf not in pair}
    print_leads(right)
    sys.exit(len(right) < len(times))


if __name__ == "__main__":
    main()
