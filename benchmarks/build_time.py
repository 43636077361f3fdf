"""The whole process of `gbetui build`, beside that of ocloc: medians of wall time, in turns."""

import subprocess
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.figures import Figure, Options, mean_and_worst
from benchmarks.peers import ocloc_seconds
from benchmarks.terminal import ENVIRONMENT, PYTHON
from benchmarks.workloads import source_path

TARGET = 1.0


def measure(options: Options) -> list[Figure]:
    _both_times(source_path(options.kernels[0]))
    print(f"{'kernel':18}{'ours':>8}{'ocloc':>7}{'ratio':>7}  (ms)")
    ratios = {}
    for name in options.kernels:
        rounds = [_both_times(source_path(name)) for _ in range(options.rounds)]
        ours, theirs = map(median, zip(*rounds, strict=True))
        ratios[name] = ours / theirs
        print(f"{name:18}{ours * 1000:8.0f}{theirs * 1000:7.0f}{ratios[name]:7.2f}", flush=True)
    return mean_and_worst("gbetui build / ocloc", ratios, TARGET)


def _both_times(source: Path) -> tuple[float, float]:
    with TemporaryDirectory() as folder:
        command = [*PYTHON, "-m", "gbetui", "build", str(source), "-o", str(Path(folder, "out"))]
        started = time.perf_counter()
        subprocess.run(command, env=ENVIRONMENT, check=True)
        ours = time.perf_counter() - started
    return ours, ocloc_seconds(source)
