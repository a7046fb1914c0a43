"""Run every simulation, or those named: python -m benchmarks.simulations [NAME...]."""

import argparse
import sys
import time
from importlib import import_module

SIMULATION_NAMES = (
    "coverage",
    "metric_coverage",
    "findings",
    "verdicts",
    "backtests",
    "bands",
    "gates",
    "leads",
)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.simulations")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(SIMULATION_NAMES))
    names = parser.parse_args().names or SIMULATION_NAMES
    if unknown := set(names) - set(SIMULATION_NAMES):
        parser.error(f"unknown NAME {min(unknown)!r}; choose from {', '.join(SIMULATION_NAMES)}")
    failed_names = []
    for name in names:
        print(f"\n## {name}", flush=True)
        start_time = time.process_time()
        tables = import_module(f"benchmarks.simulations.{name}").run_simulations()
        if not all(table.meets_targets for table in tables):
            failed_names.append(name)
        print(f"\n{name}: {time.process_time() - start_time:.0f} s of CPU")
    if failed_names:
        sys.exit(f"Targets were missed in: {', '.join(failed_names)}")


if __name__ == "__main__":
    main()
