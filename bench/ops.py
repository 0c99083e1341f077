"""Times the cases of op_cases.py on Tenon and TensorFlow, and lists Tenon's leads, worst first.

The exit status is 1 if either fails on any case.
"""

import argparse
import json
import statistics
import sys
from pathlib import Path

from race import Row, add_runner_options, choose_runners, race

# For a graph of one op, running on the caller's thread is the quickest of TensorFlow's own kernels.
RIVAL = "tf+inline"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("ops", nargs="*", help="only these ops")
    add_runner_options(parser)
    parser.set_defaults(seconds=0.03, rounds=1, peers=[])
    return parser.parse_args()


def op_of(case: Path) -> str:
    return case.stem.partition("-")[0]


def print_leads(rows: dict[str, Row]) -> None:
    times = {name: [run.figures["run_us"] for run in row.values()] for name, row in rows.items()}
    leads = {name: theirs / ours for name, (ours, theirs) in times.items()}
    print(f"{'median call, us':<32}{'tenon':>11}{RIVAL:>11}{'lead':>8}")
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
    pair = {name: runners[name] for name in ("tenon", RIVAL)}
    cases = sorted(path.parent for path in options.cases.glob("*/tensors.txt"))
    ops = set(options.ops) or {op_of(case) for case in cases}
    missing = ops - {op_of(case) for case in cases}
    if missing or not cases:
        sys.exit(f"{options.cases} has no cases of {', '.join(sorted(missing)) or 'any op'}.")

    rows = {case.name: race(case, pair, options) for case in cases if op_of(case) in ops}
    failed = set()
    for name, row in rows.items():
        for runner, result in row.items():
            if result.failure:
                print(f"{name}, {runner}: {result.failure}")
                failed.add(name)
    print_leads({name: row for name, row in rows.items() if name not in failed})
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
