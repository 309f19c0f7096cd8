import sys

import pytest

from pyfrechet.numerics import parallel


@pytest.mark.parametrize(
    ("terminal", "delay", "shown"), [(True, 0, True), (True, 60, False), (False, 0, False)]
)
def test_a_progress_bar_needs_a_terminal_and_a_wait(terminal, delay, shown, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setattr(parallel, "PROGRESS_DELAY", delay)
    assert parallel.run_tasks(abs, [-1, -2], 1, "Working") == [1, 2]
    assert ("Working" in capsys.readouterr().err) == shown
