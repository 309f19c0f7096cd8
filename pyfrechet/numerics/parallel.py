"""Running independent tasks, with a progress bar when they take long."""

import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

PROGRESS_DELAY = 2.0


def run_tasks(
    function: Callable[[Task], Outcome], tasks: Sequence[Task], n_jobs: int | None, title: str
) -> list[Outcome]:
    """``[function(task) for task in tasks]`` on joblib's current back end.

    Tasks carry their own seeds, and are cut without regard to ``n_jobs``, so that it
    cannot change the answer.
    """
    if n_jobs == 1 or (n_jobs is None and "joblib" not in sys.modules) or len(tasks) < 2:
        outcomes = map(function, tasks)
    else:
        from joblib import Parallel, delayed

        outcomes = Parallel(n_jobs=n_jobs, return_as="generator")(map(delayed(function), tasks))
    if not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        return list(outcomes)
    from tqdm import tqdm

    return list(tqdm(outcomes, title, total=len(tasks), delay=PROGRESS_DELAY, leave=False))
