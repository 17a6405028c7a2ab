import os
import sys

import psutil
import pytest

from turnspec.harness._backends.command import Command


def test_ctrl_c_while_a_command_starts_leaves_nothing_running(tmp_path, monkeypatch):
    before, started = {*psutil.Process().children(recursive=True)}, set()

    def press_ctrl_c(*_):
        started.update({*psutil.Process().children(recursive=True)} - before)
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "set_blocking", press_ctrl_c)  # the last thing that starting does
    waits = [sys.executable, "-c", "import signal; signal.pause()"]
    # The traceback is kept, as it is while a run cleans up, so garbage collection cannot help.
    with pytest.raises(KeyboardInterrupt) as _kept:
        Command("The backend", waits, folder=tmp_path, environment=os.environ)
    assert len(started) == 2  # the warden and the command
    assert not [each for each in started if each.is_running()]
