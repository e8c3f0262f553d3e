"""Judge biased samples of real tables with `balance.impact`, and print the tally."""

import argparse
import warnings
from collections import Counter

import fitgate
from benchmarks.impact.samples import samples
from benchmarks.scorecard.development import TABLES
from benchmarks.scorecard.held_out import HELD_OUT

LEARNERS = ("boosted", "linear")
HARMFUL, BETWEEN, HARMLESS = "by half or more", "in between", "by under a tenth"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.impact", description=__doc__)
    parser.add_argument("--held-out", action="store_true", help="judge the tables set aside")
    parser.add_argument("--tables", nargs="+", metavar="NAME", help="all by default")
    parser.add_argument("--seeds", nargs="+", type=int, default=[200, 201], help="200 201")
    options = parser.parse_args()
    tables = HELD_OUT if options.held_out else TABLES
    warnings.simplefilter("ignore")
    tally: dict[str, Counter[str]] = {band: Counter() for band in (HARMFUL, BETWEEN, HARMLESS)}
    only_range: Counter[str] = Counter()
    for seed in options.seeds:
        for at, name in enumerate(options.tables or tables):
            learner = LEARNERS[(at + seed) % len(LEARNERS)]
            for sample in samples(tables[name], learner, seed):
                outcome, out_of_range = _outcome(sample.study.data(), tables[name].preset)
                band = HARMFUL if sample.harm >= 1.5 else HARMLESS if sample.harm < 1.1 else BETWEEN
                tally[band][outcome] += 1
                only_range[band] += outcome == "spared" and out_of_range
                print(f"{name} {learner} {seed} {sample.name}: {sample.harm:.2f} {outcome}")
    print("\n| True error rises | Samples | Spared | Blocked for error | Blocked as uncovered |")
    print("|---|---|---|---|---|")
    for band, counts in tally.items():
        for_error = counts.total() - counts["spared"] - counts["uncovered"]
        cells = [counts.total(), counts["spared"], for_error, counts["uncovered"]]
        print(f"| {band} | {' | '.join(map(str, cells))} |")
    print("\nSpared, but blocked by `schema.range`:", dict(only_range))


def _outcome(data: fitgate.Data, preset: str) -> tuple[str, bool]:
    """The first statistic that fails, and whether the population is out of train's range."""
    report = fitgate.run(data, extends=preset, only=["balance.impact", "schema.range"])
    results = {each.name: each for each in report.results}
    result = results["balance.impact"]
    if result.status == "error":
        raise SystemExit(result.message)
    failed = (each.statistic for each in result.findings if each.status == "fail")
    return next(failed, "spared"), results["schema.range"].status == "fail"


if __name__ == "__main__":
    main()
