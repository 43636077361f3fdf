"""SIGTERM, SIGHUP and Ctrl-C, sent to real processes."""

import os
import pty
import select
import signal
import subprocess
import sys
import termios
import time
from contextlib import contextmanager, suppress

import pytest

from tests.inputs import COUNT, ROOT, saved

_PATIENCE_SECONDS = 120
_LEAVES_ALTERNATE_SCREEN = b"\x1b[?1049l"


@contextmanager
def started(folder, *words, path=None, **streams):
    (folder / "tmp").mkdir()
    settings = {"PYTHONPATH": f"{path or ROOT}:{ROOT}", "TMPDIR": str(folder / "tmp")}
    settings |= {"TERM": "xterm", "PATH": f"{folder}:{os.environ['PATH']}"}
    command = [sys.executable, "-m", "gbetui", *words]
    with subprocess.Popen(command, cwd=folder, env=os.environ | settings, **streams) as process:
        try:
            yield process
        finally:
            process.kill()


class Terminal:
    def __init__(self):
        self.ours, self.theirs = pty.openpty()
        termios.tcsetwinsize(self.ours, (30, 100))
        self.streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.theirs)
        self.modes = termios.tcgetattr(self.theirs)
        self.output = b""

    def until(self, condition):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while self._read() or not condition():
            assert time.monotonic() < deadline, self.output[-2000:]

    def _read(self):
        if select.select([self.ours], [], [], 0.01)[0]:
            self.output += os.read(self.ours, 1 << 16)
            return True
        return False


@pytest.fixture
def terminal():
    made = Terminal()
    yield made
    for descriptor in (made.ours, made.theirs):
        with suppress(OSError):
            os.close(descriptor)


def edit_in_playground(terminal):
    terminal.until(lambda: b"Playground" in terminal.output)
    os.write(terminal.ours, b"Z")
    terminal.until(lambda: b"unsaved" in terminal.output)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_the_app_restores_the_terminal_and_rescues_unsaved_text(tmp_path, terminal, number):
    saved(tmp_path, "k.rescued.asm", "from an earlier day")
    with started(tmp_path, "playground", "k.asm", **terminal.streams) as app:
        edit_in_playground(terminal)
        app.send_signal(number)
        terminal.until(lambda: app.poll() is not None)
        terminal.until(lambda: True)
    assert app.returncode == 128 + number
    assert termios.tcgetattr(terminal.theirs) == terminal.modes
    last_words = terminal.output.rpartition(_LEAVES_ALTERNATE_SCREEN)[2]
    assert b"k.rescued-2.asm" in last_words and b"Traceback" not in terminal.output
    assert (tmp_path / "k.rescued-2.asm").read_text().strip() == "Z"
    assert (tmp_path / "k.rescued.asm").read_text() == "from an earlier day"


def test_the_text_outlives_its_terminal(tmp_path, terminal):
    with started(tmp_path, "playground", "k.asm", **terminal.streams) as app:
        edit_in_playground(terminal)
        os.close(terminal.ours)
        terminal.ours = -1
        app.send_signal(signal.SIGHUP)
        assert app.wait(_PATIENCE_SECONDS) == 129
    assert (tmp_path / "k.rescued.asm").read_text().strip() == "Z"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_command_ends_clang_and_removes_its_files(tmp_path, number):
    saved(tmp_path, "k.cl", '#include "pipe.h"\n' + COUNT)
    os.mkfifo(tmp_path / "pipe.h")
    with started(tmp_path, "check", "k.cl", stderr=subprocess.PIPE) as command:
        with (tmp_path / "pipe.h").open("wb", buffering=0) as header:  # once clang reads it
            assert os.listdir(tmp_path / "tmp")
            command.send_signal(number)
            assert command.wait(_PATIENCE_SECONDS) == 128 + number
            with pytest.raises(BrokenPipeError):
                header.write(b"\n")
        assert command.stderr.read() == b""
    assert not os.listdir(tmp_path / "tmp")


def test_the_app_ends_ocloc_and_removes_its_files(tmp_path, terminal):
    saved(tmp_path, "k.cl", COUNT)
    marker = tmp_path / "pid"
    script = f"#!/bin/sh\necho $$ > '{marker}.new'\nmv '{marker}.new' '{marker}'\nexec sleep 500\n"
    saved(tmp_path, "ocloc", script).chmod(0o755)
    with started(tmp_path, "compare", "k.cl", "--with=ocloc", **terminal.streams) as app:
        terminal.until(marker.exists)
        app.terminate()
        terminal.until(lambda: app.poll() is not None)
    with pytest.raises(ProcessLookupError):
        os.kill(int(marker.read_text()), 0)
    assert not os.listdir(tmp_path / "tmp")


@pytest.mark.parametrize("module", ["click", "numpy"])
def test_ctrl_c_during_an_import_prints_nothing(tmp_path, module):
    saved(tmp_path, "k.cl", COUNT)
    saved(tmp_path, f"{module}.py", "import signal\nsignal.raise_signal(signal.SIGINT)\n")
    with started(tmp_path, "run", "k.cl", path=tmp_path, stderr=subprocess.PIPE) as command:
        assert command.stderr.read() == b""
        assert command.wait() in (130, -signal.SIGINT)
