"""Judge sound models and planted faults under the presets, and print the tally."""

import argparse
import json
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from joblib import Parallel, delayed

from benchmarks.scorecard.cases import (
    EVERY_TABLE,
    KINDS,
    Case,
    Outcome,
    fault_cases,
    judge,
    sound_cases,
)
from benchmarks.scorecard.development import TABLES
from benchmarks.scorecard.faults import FAULTS
from benchmarks.scorecard.held_out import HELD_OUT
from benchmarks.scorecard.summary import summary


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.scorecard", description=__doc__, allow_abbrev=False
    )
    add = parser.add_argument
    add("--held-out", action="store_true", help=f"judge {', '.join(HELD_OUT)} and no other table")
    tables = HELD_OUT if "--held-out" in sys.argv else TABLES
    for name, choices in {"tables": tables, "kinds": KINDS, "faults": FAULTS}.items():
        among = f"among {', '.join(choices)}; all by default"
        add(f"--{name}", nargs="+", choices=choices, default=[*choices], metavar="NAME", help=among)
    add("--seeds", nargs="+", type=int, default=[200, 201, 202], help="200 201 202 by default")
    add("--large-seeds", type=int, default=1, help="how many of them the large tables get (1)")
    add("--jobs", type=int, default=1, help="processes (1)")
    add("--log", type=Path, help="JSON Lines file of outcomes; cases already in it are not rerun")
    return parser.parse_args()


def _cases(options: argparse.Namespace) -> Iterator[Case]:
    for turn, seed in enumerate(options.seeds):
        for table in options.tables:
            if EVERY_TABLE[table].large and turn >= options.large_seeds:
                continue
            for kind in options.kinds:
                if kind == "sound":
                    yield from sound_cases(table, seed)
                else:
                    yield from fault_cases(kind, table, seed, options.faults)


def _logged(log: Path | None) -> dict[Case, Outcome]:
    lines = log.read_text(encoding="utf-8").splitlines() if log and log.exists() else []
    outcomes = (Outcome(**each | {"case": Case(*each["case"])}) for each in map(json.loads, lines))
    return {each.case: each for each in outcomes}


def main() -> None:
    options = _options()
    cases, outcomes = list(dict.fromkeys(_cases(options))), _logged(options.log)
    waiting = [case for case in cases if case not in outcomes]
    judged = Parallel(options.jobs, return_as="generator")(map(delayed(judge), waiting))
    for done, outcome in enumerate(judged, 1):
        outcomes[outcome.case] = outcome
        print(f"{done}/{len(waiting)}", *outcome.case, outcome.result, file=sys.stderr)
        if options.log:
            with options.log.open("a", encoding="utf-8") as log:
                print(json.dumps(asdict(outcome)), file=log)
    print(summary([outcomes[case] for case in cases]))


if __name__ == "__main__":
    main()
