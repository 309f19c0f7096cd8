"""Writing a check as CSV files and an R script."""

import csv
import re
from numbers import Real
from pathlib import Path

import pandas as pd

from ...report.summary import inert_text, label_text
from .plan import Plan, definitions_for

_SCRIPT = "check.R"
_HEADING = "# Repeats in R a check of a result of pyfrechet. Run it with: Rscript check.R\n"


def write_folder(plan: Plan, folder: Path) -> Path:
    """Return the script's path. Only the files of an earlier check are ever replaced."""
    script = folder / _SCRIPT
    paths = {name: folder / f"{name}.csv" for name in plan.tables}
    earlier = _earlier_check(script)
    for path in script, *paths.values():
        if path.exists() and path not in earlier:
            raise FileExistsError(f"{path} is not part of an earlier check. Name another folder.")
    for path in earlier:
        path.unlink(missing_ok=True)
    folder.mkdir(parents=True, exist_ok=True)
    reading = []
    for name, table in plan.tables.items():
        _write_table(table, paths[name])
        reading.append(f'{name} <- read_numbers("{name}.csv", labels = {table.index.nlevels})')
    body = "\n".join([*reading, "", plan.statements(), "show_verdicts(verdicts)"])
    script.write_text(f"{_HEADING}\n{definitions_for(body)}\n\n{body}\n", encoding="utf-8")
    return script


def _earlier_check(script: Path) -> list[Path]:
    """The script and its tables, if we wrote it."""
    text = script.read_text(encoding="utf-8", errors="replace") if script.exists() else ""
    if not text.startswith(_HEADING):
        return []
    return [script, *map(script.with_name, re.findall(r'read_numbers\("(\w+\.csv)"', text))]


def _write_table(table: pd.DataFrame, path: Path) -> None:
    """Labels are quoted text, and numbers have all their digits."""
    index = table.index
    heads = ["label" if name is None else name for name in index.names]
    labels = zip(*(index.get_level_values(level) for level in range(index.nlevels)))
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(_text, [*heads, *table.columns]))
        for label, numbers in zip(labels, table.to_numpy(float)):
            writer.writerow([*map(_text, label), *numbers.tolist()])


def _text(label: object) -> str:
    return label_text(label) if isinstance(label, Real) else inert_text(label_text(label))
