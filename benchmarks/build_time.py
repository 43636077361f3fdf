"""The whole process of `gbetui build`, beside that of ocloc: medians of wall time, in turns."""

import subprocess
import time
from pathlib import Path
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory

from benchmarks.figures import Figure, Options, mean_and_worst
from benchmarks.peers import ocloc_seconds
from benchmarks.terminal import ENVIRONMENT, PYTHON
from benchmarks.workloads import source_path

TARGET = 1.0


def measure(options: Options) -> list[Figure]:
    print(f"{'kernel':18}{'ours':>8}{'first':>7}{'ocloc':>7}{'ratio':>7}  (ms)")
    _times(source_path(options.kernels[0]))
    ratios = {}
    first_ratios = []
    for name in options.kernels:
        rounds = [_times(source_path(name)) for _ in range(options.rounds)]
        first, later, theirs = map(median, zip(*rounds, strict=True))
        ratios[name] = later / theirs
        first_ratios.append(first / theirs)
        print(
            f"{name:18}{later * 1000:8.0f}{first * 1000:7.0f}{theirs * 1000:7.0f}"
            f"{ratios[name]:7.2f}",
            flush=True,
        )
    return [
        *mean_and_worst("gbetui build / ocloc", ratios, TARGET),
        Figure("the same with an empty cache, geometric mean", geometric_mean(first_ratios)),
    ]


def _times(source: Path) -> tuple[float, float, float]:
    """Ours with an empty cache folder, which it fills with library code; ours again; and ocloc."""
    with TemporaryDirectory() as folder:
        return _build_seconds(source, folder), _build_seconds(source, folder), ocloc_seconds(source)


def _build_seconds(source: Path, folder: str) -> float:
    command = [*PYTHON, "-m", "gbetui", "build", str(source), "-o", str(Path(folder, "out"))]
    started = time.perf_counter()
    subprocess.run(command, env=ENVIRONMENT | {"XDG_CACHE_HOME": folder}, check=True)
    return time.perf_counter() - started
