"""The peak resident memory of a process that simulates 16 million work-items, less its buffers.

The process imports gbetui, compiles the kernel, reads its arguments from files, and runs it on all
cores. `gbetui run` does the same, and also finds what changed and saves the buffers with `--out`.
"""

import os
import pickle
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import gbetui
from backend.sim.cache import warm_up
from benchmarks.figures import Figure, Options
from benchmarks.terminal import ENVIRONMENT, PYTHON
from benchmarks.workloads import Workload, source_path

ITEMS = 1 << 24
TARGET_MB = 300
KERNELS = "saxpy", "prefix_sum", "transpose", "sobel", "bfs_step"

_FROM_PYTHON = """
import pickle, sys, gbetui
name, path, launch = sys.argv[1:]
with open(launch, "rb") as file:
    sizes, arguments = pickle.load(file)
assert gbetui.load(path)[name].run(*sizes, *arguments).ending == "finished"
"""
# Linux counts a child's peak from its parent's size, so a small process stands between.
_WATCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
_PEAK_UNIT = 1 if sys.platform == "darwin" else 1024


def measure(options: Options) -> list[Figure]:
    warm_up()
    print(f"{'kernel':18}{'buffers':>8}{'Python':>8}{'command':>9}  (MB above them)")
    from_python = []
    from_command = []
    for name in [each for each in KERNELS if each in options.kernels] or KERNELS[:1]:
        sizes, arguments, *_ = Workload(name, ITEMS).launch
        buffers = sum(each.nbytes for each in arguments if isinstance(each, np.ndarray)) / 1e6
        with TemporaryDirectory() as folder:
            path = str(source_path(name))
            launch = Path(folder, "launch")
            with launch.open("wb") as file:
                pickle.dump((sizes, arguments), file, protocol=5)
            from_python.append(_peak_mb("-c", _FROM_PYTHON, name, path, str(launch)) - buffers)
            command = ["-m", "gbetui", "run", path, *_options(name, sizes, arguments, folder)]
            from_command.append(_peak_mb(*command) - buffers)
        print(f"{name:18}{buffers:8.0f}{from_python[-1]:8.0f}{from_command[-1]:9.0f}", flush=True)
    label = "MB above the buffers at 16 million work-items"
    return [
        Figure(label, max(from_python), at_most=TARGET_MB),
        Figure("the same for gbetui run", max(from_command), at_most=TARGET_MB),
    ]


def _options(name: str, sizes: Any, arguments: list[Any], folder: str) -> list[str]:
    whole, group = (",".join(map(str, each)) for each in sizes)
    words = ["--global", whole, "--local", group, "--out", os.path.join(folder, "out.npz")]
    parameters = gbetui.load(source_path(name))[name].parameters
    for parameter, argument in zip(parameters, arguments, strict=True):
        if isinstance(argument, np.ndarray):
            value = os.path.join(folder, f"{parameter.name}.npy")
            np.save(value, argument)
        else:
            value = str(argument.nbytes if isinstance(argument, gbetui.Local) else argument)
        words += ["--arg", f"{parameter.name}={value}"]
    return words


def _peak_mb(*arguments: str) -> float:
    command = [*PYTHON, "-c", _WATCHER, *PYTHON, *arguments]
    return int(subprocess.check_output(command, env=ENVIRONMENT)) * _PEAK_UNIT / 1e6
