"""Running independent tasks, with a progress bar when they take long."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from .errors import FrechetWarning
from .warn import held_back, warn

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

# In seconds. A shorter wait needs no progress bar.
PROGRESS_DELAY = 2.0


def run_tasks(
    function: Callable[[Task], Outcome], tasks: Sequence[Task], n_jobs: int | None, title: str
) -> list[Outcome]:
    """``[function(task) for task in tasks]`` on joblib's current back end.

    Tasks carry their own seeds, and are cut without regard to ``n_jobs``, so that it
    cannot change the answer. The workers' warnings are given here, to the caller.
    """
    outcomes: Iterable[Outcome]
    if n_jobs == 1 or (n_jobs is None and "joblib" not in sys.modules) or len(tasks) < 2:
        outcomes = map(function, tasks)
    else:
        outcomes = _on_workers(function, tasks, n_jobs)
    if not ((sys.stderr and sys.stderr.isatty()) or "ipykernel" in sys.modules):
        return list(outcomes)
    from tqdm import tqdm

    return list(tqdm(outcomes, title, total=len(tasks), delay=PROGRESS_DELAY, leave=False))


def _on_workers(
    function: Callable[[Task], Outcome], tasks: Sequence[Task], n_jobs: int | None
) -> Iterator[Outcome]:
    from joblib import Parallel, delayed, wrap_non_picklable_objects
    from joblib.parallel import get_active_backend

    work, return_as = partial(_with_warnings, function), "generator"
    if not get_active_backend()[0].supports_return_generator:
        # Such is "multiprocessing", whose plain pickle also cannot send a local function.
        work, return_as = wrap_non_picklable_objects(work, keep_wrapper=False), "list"
    for outcome, warnings in Parallel(n_jobs, return_as=return_as)(map(delayed(work), tasks)):
        for warning in warnings:
            warn(warning)
        yield outcome


def _with_warnings(
    function: Callable[[Task], Outcome], task: Task
) -> tuple[Outcome, list[FrechetWarning]]:
    with held_back(FrechetWarning) as warnings:
        return function(task), warnings
