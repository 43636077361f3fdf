"""A new build inside the running app, beside ocloc's whole process: medians of wall time.

One app stays open on one file. The file is overwritten with each kernel in turn, so that no build
resembles the one before. The time runs from the reload key to the last byte of the new screen.
"""

import shutil
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from backend.sim.cache import warm_up
from benchmarks.figures import Figure, Options, mean_and_worst
from benchmarks.peers import ocloc_seconds
from benchmarks.terminal import Terminal, python_on_terminal
from benchmarks.workloads import source_path

TARGET = 0.3

_RELOAD_KEY = b" fr"
_PLACEHOLDER = "kernel void placeholder(global int *x) { *x = 0; }"


def measure(options: Options) -> list[Figure]:
    warm_up(observed=True)  # or the app would compile the simulator meanwhile
    rounds: dict[str, list[tuple[float, float]]] = {name: [] for name in options.kernels}
    with TemporaryDirectory() as folder:
        path = Path(folder, "edited.cl")
        path.write_text(_PLACEHOLDER)
        with python_on_terminal(["-m", "gbetui", str(path)]) as terminal:
            terminal.wait_for_last_frame(b" Regions ", silence=2)
            for _ in range(options.rounds):
                for name, times in rounds.items():
                    shutil.copyfile(source_path(name), path)
                    times.append((_reload(terminal, name), ocloc_seconds(source_path(name))))
                path.write_text(_PLACEHOLDER)
                _reload(terminal, "placeholder")

    print(f"{'kernel':18}{'ours':>8}{'ocloc':>7}{'ratio':>7}  (ms)")
    ratios = {}
    for name, times in rounds.items():
        ours, theirs = map(median, zip(*times, strict=True))
        ratios[name] = ours / theirs
        print(f"{name:18}{ours * 1000:8.0f}{theirs * 1000:7.0f}{ratios[name]:7.2f}")
    return mean_and_worst("recompile in the app / ocloc", ratios, TARGET)


def _reload(terminal: Terminal, kernel: str) -> float:
    terminal.press(_RELOAD_KEY, silence=0)
    return terminal.wait_for_last_frame(f" {kernel} ".encode())  # in the top line
