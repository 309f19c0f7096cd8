"""The generated tables of the manual's page "Coming from R"."""

import re

import numpy as np

from .harness import HERE, read_record

PAGE = HERE.parent / "vignettes" / "tutorials" / "coming-from-r.md"
_PEERS = {
    "monotone": "`quadprog`",
    "spherical": "`optim`",
    "quadprog_steps": "`quadprog`",
    "cmdscale_GloDenReg": "`cmdscale`, then `GloDenReg`",
    "internal": "internal functions of `frechet`",
}


def updated(rows):
    """The page with its tables rebuilt from (case, compared row) pairs."""
    versions = ", ".join(f"{name} {version}" for name, version in read_record()["versions"].items())
    agreement = _agreement([x for x in rows if x[0].right is None])
    tables = {
        "agreement": f"{agreement}\n\nRun with {versions}.",
        "differences": _differences([x for x in rows if x[0].right is not None]),
    }
    return re.sub(
        r"(<!-- (\w+) -->\n).*?(<!-- end -->)",
        lambda match: f"{match[1]}{tables[match[2]]}\n{match[3]}",
        PAGE.read_text(encoding="utf-8"),
        flags=re.DOTALL,
    )


def _agreement(rows):
    groups = {}
    for case, row in rows:
        name = _PEERS.get(case.arguments.get("task", case.function), f"`{case.function}`")
        groups.setdefault((name, row["tolerance"]), []).append(row)
    lines = ["| In R | Compared | Cases | Largest difference | Tolerance |", "|---" * 5 + "|"]
    for (name, tolerance), found in sorted(
        groups.items(), key=lambda x: (x[0][0].lower(), x[0][1])
    ):
        fields = ", ".join(dict.fromkeys(row["quantity"] for row in found))
        cases, gap = len({row["case"] for row in found}), max(row["difference"] for row in found)
        lines.append(f"| {name} | {fields} | {cases} | {gap:.0e} | {tolerance:.0e} |")
    return "\n".join(lines).replace("0e+00", "0")


def _differences(rows):
    def shown(values):
        return ", ".join(f"{x:.5g}" for x in np.round(np.ravel(values), 6) + 0.0)

    lines = ["| Function | Input | `frechet` | Here |", "|---" * 4 + "|"]
    lines += [
        f"| `{case.function}` | {case.label} | {shown(row['R'])} | {shown(row['ours'])} |"
        for case, row in rows
    ]
    return "\n".join(lines)
