"""Time every public feature beside its peers: python -m tests.benchmarks [--only TEXT]."""

import argparse
import importlib
import os
import pkgutil
import sys
import time

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ["MPLBACKEND"] = "Agg"

from tests.benchmarks.case import Absent
from tests.studies.harness import print_table


def best_time(call, warm_up):
    """The least of up to 25 times within a second, and the answer."""
    if warm_up:
        call()
    times = []
    while len(times) < 25 and sum(times) < 1:
        start = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - start)
    return min(times), answer


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def measure(case):
    ours, answer = best_time(case.ours, warm_up=True)
    row = {"Call": case.name, "Ours": duration(ours)}
    row |= dict.fromkeys(["Fastest peer", "Speed-up", "Target", "Difference"], "")
    timed, absent = [], []
    for name, prepare in case.peers.items():
        try:
            timed.append((*best_time(prepare(), warm_up=False), name))
        except (Absent, ImportError):
            absent.append(f"{name} absent")
    row["Fastest peer"] = "; ".join(absent)
    if timed:
        seconds, _, name = min(timed, key=lambda entry: entry[0])
        row["Fastest peer"] = "; ".join([f"{name} {duration(seconds)}", *absent])
        ratio = seconds / ours
        row["Speed-up"] = f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.2g}×"
        if target := case.target(seconds) if callable(case.target) else case.target:
            row["Target"] = f"{target:,g}×" + ("" if ratio >= target else " **missed**")
        if case.gap:
            gap = max(case.gap(answer, theirs) for _, theirs, _ in timed)
            row["Difference"] = f"{gap:.0e}" + ("" if gap <= case.tolerance else " **DISAGREE**")
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="time the cases whose name holds this text")
    parser.add_argument("--area", default="", help="time the modules whose name holds this text")
    wanted = parser.parse_args()
    rows = []
    for module in pkgutil.iter_modules([os.path.dirname(__file__)]):
        if module.name.startswith("bench_") and wanted.area in module.name:
            area = importlib.import_module(f"tests.benchmarks.{module.name}")
            print(f"\n### {area.__doc__.splitlines()[0].rstrip('.')}")
            cases = (case for case in area.cases() if wanted.only in case.name)
            print_table(rows.append(row) or row for row in map(measure, cases))
    return any("DISAGREE" in row["Difference"] for row in rows)


if __name__ == "__main__":
    sys.exit(main())
