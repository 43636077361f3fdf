"""The whole process of a small `gbetui run`, beside `import numba`: medians of wall time, in turns.

The first has an empty cache folder, as after installing, and so compiles the simulator's core.
"""

import subprocess
import time
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.figures import Figure, Options
from benchmarks.terminal import ENVIRONMENT, PYTHON
from benchmarks.workloads import source_path

FIRST_TARGET = 40
LATER_TARGET = 2.5
_RUN = "-m", "gbetui", "run", str(source_path("saxpy"))
_IMPORT = "-c", "import numba"


def measure(options: Options) -> list[Figure]:
    print(f"{'first':>8}{'later':>8}{'import numba':>14}  (ms)")
    rounds = []
    for _ in range(options.rounds):
        with TemporaryDirectory() as cache:
            imports = [_seconds(_IMPORT, cache) for _ in range(2)]
            first = _seconds(_RUN, cache)
            later = _seconds(_RUN, cache)
            peer = median([*imports, _seconds(_IMPORT, cache)])
        rounds.append((first, later, peer))
        print(f"{first * 1000:8.0f}{later * 1000:8.0f}{peer * 1000:14.0f}", flush=True)
    first, later, peer = map(median, zip(*rounds, strict=True))
    return [
        Figure("first simulation / import numba", first / peer, at_most=FIRST_TARGET),
        Figure("later simulations / import numba", later / peer, at_most=LATER_TARGET),
    ]


def _seconds(arguments: tuple[str, ...], cache: str) -> float:
    environment = ENVIRONMENT | {"XDG_CACHE_HOME": cache}
    started = time.perf_counter()
    subprocess.run([*PYTHON, *arguments], env=environment, capture_output=True, check=True)
    return time.perf_counter() - started
