"""How soon the app draws, and how fast it answers a key: python -m benchmarks.startup

Each app is a real process on a pseudo-terminal of 200x50. Runs alternate with their peer's.
"""

import argparse
import fcntl
import os
import pty
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from contextlib import contextmanager
from pathlib import Path

from backend.sim.cache import warm_up
from gbetui.samples import samples

ROWS, COLUMNS = 50, 200
PATIENCE_SECONDS = 120
EMPTY_APP = ["-c", "from textual.app import App; App().run()"]
LAST_ROW = f"\x1b[{ROWS};1H".encode()
KEY_DOWN, KEY_UP = b"\x1b[B", b"\x1b[A"


class Terminal:
    def __init__(self, descriptor):
        self.descriptor = descriptor
        self.process_id = None
        self.output = b""
        self.started = time.perf_counter()

    def wait_for(self, text):
        """The seconds since the start, or since the last key."""
        while text not in self.output:
            if not select.select([self.descriptor], [], [], PATIENCE_SECONDS)[0]:
                sys.exit(f"the app never showed {text!r}")
            self.output += os.read(self.descriptor, 1 << 16)
        return time.perf_counter() - self.started

    def press(self, key):
        while select.select([self.descriptor], [], [], 0.03)[0]:
            os.read(self.descriptor, 1 << 16)
        self.output, self.started = b"", time.perf_counter()
        os.write(self.descriptor, key)


@contextmanager
def python_on_terminal(arguments):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))
    size = {"TERM": "xterm-256color", "LINES": str(ROWS), "COLUMNS": str(COLUMNS)}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    terminal = Terminal(ours)
    process = subprocess.Popen([sys.executable, "-P", *arguments], env=os.environ | size, **streams)
    terminal.process_id = process.pid
    os.close(theirs)
    try:
        yield terminal
    finally:
        process.kill()
        process.wait()
        os.close(ours)


def start_times(path, rounds):
    times = []
    for _ in range(rounds):
        with python_on_terminal(EMPTY_APP) as terminal:
            empty = terminal.wait_for(LAST_ROW)
        with python_on_terminal(["-m", "gbetui", str(path)]) as terminal:
            times.append((empty, terminal.wait_for(b" quit "), terminal.wait_for(b" Regions ")))
    return [statistics.median(column) for column in zip(*times, strict=True)]


def key_times(folder, lengths, rounds):
    """The cursor walks down and up the first 16 rows, which every length has."""
    times = {length: [] for length in lengths}
    for length in lengths * 2:
        path = Path(folder, f"{length}.asm")
        line = "add (8) r{}.0<1>:d r{}.0<8;8,1>:d r{}.0<8;8,1>:d\n".format
        path.write_text(
            "".join(line(*((n + k) % 16 + 2 for k in (2, 1, 0))) for n in range(length))
        )
        with python_on_terminal(["-m", "gbetui", str(path)]) as terminal:
            terminal.wait_for(f" 1/{length} ".encode())
            walk = [(KEY_DOWN, row) for row in range(2, 17)]
            walk += [(KEY_UP, row) for row in range(15, 0, -1)]
            for key, row in walk * max(rounds // 4, 1):
                terminal.press(key)
                times[length].append(terminal.wait_for(f" {row}/{length} ".encode()))
    return [statistics.median(times[length]) for length in lengths]


def report(label, seconds, peer, peer_seconds):
    ratio = seconds / peer_seconds
    against = f"{peer} ({peer_seconds * 1000:.0f} ms)"
    print(f"{label:<28} {seconds * 1000:6.0f} ms  {ratio:5.2f} x {against}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--file", help="the file to open; by default the saxpy sample")
    options = parser.parse_args()
    path = options.file or next(each.path for each in samples() if each.path.name == "saxpy.cl")
    warm_up(observed=True)  # or each app would compile the simulator meanwhile
    empty, first_frame, all_stages = start_times(path, options.rounds)
    report("first frame", first_frame, "an empty Textual app", empty)
    report("all stages", all_stages, "an empty Textual app", empty)
    with tempfile.TemporaryDirectory() as folder:
        small, large = key_times(folder, [20, 20_000], options.rounds)
    report("key, 20,000 instructions", large, "20 instructions", small)


if __name__ == "__main__":
    main()
