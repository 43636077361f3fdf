"""How fast the debugger repaints after a step: python -m benchmarks.stepping

The app is a real process on a pseudo-terminal of 200x50, and a time ends with the last byte that
a key brings. The peer is a cursor key in the same process, before and after the debugger is open.
"""

import argparse
import re
import statistics
import tempfile
from itertools import chain
from pathlib import Path

from backend.sim.cache import warm_up
from benchmarks.terminal import KEY_DOWN, KEY_UP, python_on_terminal

KERNEL = """\
kernel void churn(global uint *data, uint rounds)
{
    uint id = get_global_id(0), x = id + 1;
    for (uint round = 0; round < rounds; round++) {
        x = x & 1 ? 3 * x + round : x / 2;
        data[(x & 0x3FFF0) + id % 16] += x;
    }
    data[id] = x;
}
"""
LAUNCH = ["--global", "16", "--arg", "data=zeros:262144", "--arg", "rounds=1000000"]
LEAST_DEPTH = 10_000_000  # instructions
QUIET_SECONDS = 0.08
BURST = 10  # keys in one direction


def repaint_time(terminal, key):
    terminal.press(key)
    return terminal.wait_for_last_frame(b"\x1b[", QUIET_SECONDS)


def there_and_back(terminal, there, back, rounds):
    times = {there: [], back: []}
    for key in ([there] * BURST + [back] * BURST) * rounds:
        times[key].append(repaint_time(terminal, key))
    return times[there], times[back]


def press_until(terminal, keys, text):
    terminal.press(keys)
    terminal.wait_for(text)


def measure(terminal, rounds):
    terminal.wait_for(b" Regions ")
    terminal.press(b"5")
    cursor = [*chain(*there_and_back(terminal, KEY_DOWN, KEY_UP, rounds))]
    press_until(terminal, b"d" + b"s" * BURST, f" {BURST} instructions so far".encode())
    times = {}
    times["step"], times["step back"] = there_and_back(terminal, b"s", b"S", rounds)
    press_until(terminal, b"1\x1b[F" + KEY_UP + b"t5", b", line 8")
    repaint_time(terminal, b"S")
    depth = int(re.findall(rb"([\d,]+) simulated", terminal.output)[-1].replace(b",", b""))
    assert depth >= LEAST_DEPTH, depth
    times["deep: step back"], times["deep: step"] = there_and_back(terminal, b"S", b"s", rounds)
    press_until(terminal, b"1", b"Source")
    times["deep: line back"], times["deep: line"] = there_and_back(terminal, b"S", b"s", rounds)
    terminal.press(b"5d\x1b[H")
    cursor += chain(*there_and_back(terminal, KEY_DOWN, KEY_UP, rounds))
    return statistics.median(cursor), times, depth


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    warm_up(observed=True)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "churn.cl")
        path.write_text(KERNEL)
        with python_on_terminal(["-m", "gbetui", str(path), *LAUNCH]) as terminal:
            cursor, times, depth = measure(terminal, rounds)
            status = Path(f"/proc/{terminal.process_id}/status").read_text()
    for label, seconds in times.items():
        usual = statistics.median(seconds)
        against = f"a cursor key ({cursor * 1000:.0f} ms)"
        print(f"{label:<28} {usual * 1000:6.0f} ms  {usual / cursor:5.2f} x {against}")
    peak = int(re.search(r"VmHWM:\s+(\d+) kB", status)[1]) * 1024 / 1e6
    print(f"deep is {depth:,} instructions into the run; peak memory {peak:.0f} MB")


if __name__ == "__main__":
    main()
