"""A real host program under `gbetui exec`: captured and replayed, or paused."""

import json
import os
import pty
import select
import shutil
import signal
import subprocess
import sys
import termios
import time
from pathlib import Path

import pytest

from tests.inputs import ROOT

EXEC = [sys.executable, "-m", "gbetui", "exec"]
HOST = ["--", sys.executable, str(Path(__file__).with_name("host_with_race.py"))]
_PATIENCE_SECONDS = 300


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "project"
    (folder / "include").mkdir(parents=True)
    (folder / "include/tile.h").write_text("#define TILE 64\n")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("PYOPENCL_NO_CACHE", "1")
    monkeypatch.setenv("TERM", "xterm-256color")
    return folder


def facts(findings):
    return [(each["kernel"], each["rule"], each["line"], each["message"]) for each in findings]


def test_a_planted_race_is_captured_and_replayed(gbetui, project, tmp_path):
    options = ["--check", "--target", "xe-lp", "--capture", "c", "--report", "live.json"]
    ended = subprocess.run([*EXEC, *options, *HOST], cwd=project, capture_output=True, text=True)
    assert (ended.returncode, ended.stdout) == (1, "the sum is 8128\n"), ended.stderr
    assert "captured 3 launches; open with: gbetui c" in ended.stderr
    live = facts(json.loads((project / "live.json").read_text())["findings"])
    assert {each[:2] for each in live} == {("reverse", "data-race"), ("pick", "uninitialized")}
    assert [each[2] for each in live if each[0] == "pick"] == [10]

    moved = (project / "c").rename(tmp_path / "moved")
    shutil.rmtree(project)
    replays = [gbetui("run", folder, "--json") for folder in sorted(moved.iterdir())]
    assert [each.status for each in replays] == [0, 1, 1]
    assert [fact for each in replays for fact in facts(each.json["findings"])] == live


class Terminal:
    """`exec` in a session of its own, with a terminal."""

    def __init__(self, options, folder):
        self.end, other = pty.openpty()
        termios.tcsetwinsize(other, (30, 100))
        command = ["setsid", "--ctty", *EXEC, *options, *HOST]
        self.child = subprocess.Popen(command, cwd=folder, stdin=other, stdout=other, stderr=other)
        self.other = other

    def expect(self, text):
        seen = b""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while text.encode() not in seen:
            is_ready = select.select([self.end], [], [], 0.1)[0]
            assert time.monotonic() < deadline, seen[-2000:]
            assert is_ready or self.child.poll() is None, seen[-2000:]
            seen += os.read(self.end, 1 << 16) if is_ready else b""

    def close(self):
        self.child.kill()
        os.close(self.end)
        os.close(self.other)


@pytest.fixture
def paused(project):
    terminal = Terminal(["--break", "fill"], project)
    try:
        terminal.expect("paused at launch 1")
        yield terminal
    finally:
        terminal.close()


def test_the_program_goes_on_after_a_pause(paused):
    os.write(paused.end, b"q")
    paused.expect("the sum is 8128")
    assert paused.child.wait() == 0


def test_a_program_that_is_ended_in_a_pause_leaves_the_terminal_usable(paused):
    paused.child.send_signal(signal.SIGTERM)
    paused.expect("\x1b[?1049l")  # back from the alternate screen
    assert paused.child.wait() == 128 + signal.SIGTERM


def test_a_pause_needs_a_terminal(project):
    command = [*EXEC, "--break", "fill", *HOST]
    ended = subprocess.run(command, capture_output=True, text=True, start_new_session=True)
    assert (ended.returncode, ended.stdout) == (2, "")
    assert "--break opens the app, which needs a terminal" in ended.stderr
