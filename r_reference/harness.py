"""Running a case in R or from R's record, and comparing the package with it."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

import pyfrechet.r
from pyfrechet.r import bridge
from pyfrechet.r.crosschecks import largest_difference, verdict
from pyfrechet.r.exact import exact_fit

HERE = Path(__file__).parent
FIXTURES, RECORD = HERE / "fixtures", HERE / "recorded.json"
FORMAT = 1


@dataclass
class Case:
    """One call, on both sides.

    `function` is an export of frechet, or else a function of peers.R. `tolerances` maps each
    field to compare to its tolerance, as a share of R's largest value; "din.y" is the field y of
    each element of din. R gets `arguments` with `for_r` on top, which undoes a known fault.
    We call the adapter of the same name, or `ours(r_outputs)`, which may read the fields in
    `also`. A case with `right` is a deliberate difference: at the flat positions `shown`, we must
    give that and R must not.
    """

    function: str
    label: str
    arguments: dict
    tolerances: dict
    for_r: dict = field(default_factory=dict)
    ours: Callable | None = None
    also: tuple = ()
    packages: tuple = ("frechet",)
    right: object = None
    shown: object = 0

    @property
    def name(self):
        return f"{self.function}: {self.label}"

    @property
    def digest(self):
        """Of R's inputs, in single precision so that another machine's rounding has no say."""
        inputs = [self.function, plain(self.arguments | self.for_r, _coarse)]
        return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:16]


def _coarse(number):
    return float(np.float32(number)) * (abs(number) > 1e-12)


def plain(value, rounding=float):
    """As JSON's types."""
    if isinstance(value, Mapping):
        return {key: plain(item, rounding) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist(), rounding)
    if isinstance(value, list | tuple):
        return [plain(item, rounding) for item in value]
    if isinstance(value, float):
        rounded = rounding(value)
        return int(rounded) if rounded.is_integer() and abs(rounded) < 1e15 else rounded
    return value


def load_fixtures(name):
    """Arrays by name; a ragged one is a list of arrays."""

    def array(rows):
        ragged = isinstance(rows[0], list) and len(set(map(len, rows))) > 1
        if isinstance(rows[0], str):
            return np.array(rows)
        return [np.array(row, float) for row in rows] if ragged else np.array(rows, float)

    return {k: array(x) for k, x in json.loads((FIXTURES / f"{name}.json").read_text()).items()}


def extract(result, path):
    """A field by its path. "value" is a result that is no list."""
    head, _, rest = path.partition(".")
    value = result[head] if isinstance(result, Mapping) else result
    return [item[rest] for item in value] if rest else value


def run_r(case):
    """R's outputs, live."""
    bridge.require(*case.packages)
    if case.function in pyfrechet.r.__all__:
        function = f"frechet::{case.function}"
    elif case.function == "exact":
        function = exact_fit()
    else:
        peers = bridge.define((HERE / "peers.R").read_text())
        function = peers[list(peers.do_slot("names")).index(case.function)]
    result = bridge.call(function, **(case.arguments | case.for_r))
    return {path: plain(extract(result, path)) for path in (*case.tolerances, *case.also)}


@cache
def read_record():
    record = json.loads(RECORD.read_text())
    if record["format"] != FORMAT:
        raise ValueError(f"{RECORD.name} has format {record['format']}, not {FORMAT}.")
    return record


def replay(case):
    """R's outputs, as recorded for exactly these inputs."""
    entry = read_record()["cases"].get(case.name)
    if entry is None or entry["inputs"] != case.digest:
        raise LookupError(f"No record of {case.name!r} on these inputs: run with --record.")
    return entry["outputs"]


def write_record(cases, outputs):
    packages = {package for case in cases for package in case.packages}
    versions = bridge.require(*sorted(packages | {"fdapace", "fdadensity", "osqp", "Matrix"}))
    lines = (
        f"{json.dumps(case.name)}: "
        + json.dumps({"inputs": case.digest, "outputs": found}, separators=(",", ":"))
        for case, found in zip(cases, outputs)
    )
    head = f'{{"format": {FORMAT}, "versions": {json.dumps(versions)}, "cases": {{\n'
    RECORD.write_text(head + ",\n".join(lines) + "\n}}\n")


def compare(case, theirs):
    """One row for each quantity of the case."""
    adapter = getattr(pyfrechet.r, case.function, None)
    ours = case.ours(theirs) if case.ours else adapter(**case.arguments)
    for path, tolerance in case.tolerances.items():
        row = {"case": case.name, "quantity": path, "tolerance": tolerance}
        row |= {"ours": extract(ours, path), "R": theirs[path]}
        if case.right is not None:
            row |= {side: np.take(row[side], case.shown) for side in ("ours", "R")}
        target = row["R"] if case.right is None else case.right
        if not (scale := np.abs(target).max() or float(case.right is not None)):
            raise ValueError(f"R's {path} is 0 in {case.name!r}, which would check nothing.")
        row["difference"] = largest_difference(row["ours"], target) / scale
        row["verdict"] = verdict(row["difference"], tolerance)
        if case.right is not None and row["verdict"] == "agrees":
            apart = largest_difference(row["R"], target) / scale > 10 * tolerance
            row["verdict"] = "right, unlike R" if apart else "DIFFERS from the list: R is right"
        yield row
