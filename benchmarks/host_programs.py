"""`gbetui exec` beside Oclgrind, and what a launch costs: python -m benchmarks.host_programs

Both run on one thread. The times are the CPU time of all processes, from start to end.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from tempfile import TemporaryDirectory

from backend.sim.cache import cache_path, warm_up
from benchmarks.figures import Figure

REQUIRED_RATIO = 10
MAX_LAUNCH_MILLISECONDS = 2
LAUNCHES = 2000
EXEC = (sys.executable, "-m", "gbetui", "exec", "--")

# Each launch has other arguments than the last, and the host waits for it.
SMALL_LAUNCHES = """
import sys, numpy as np, pyopencl as cl
queue = cl.CommandQueue(cl.create_some_context(interactive=False))
source = '''kernel void axpy(int n, float a, global const float *x, global float *y) {
    int i = get_global_id(0);
    if (i < n) y[i] += a * x[i];
}'''
kernel = cl.Program(queue.context, source).build(cache_dir=False).axpy
x, y = (cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 1024) for _ in "xy")
for number in range(int(sys.argv[1])):
    kernel(queue, (256,), None, np.int32(256 - number % 100), np.float32(number), x, y).wait()
"""


def timed(command: Sequence[str], *, may_fail: bool = False, **variables: str) -> tuple[float, str]:
    """The CPU seconds, and the output."""
    environment = os.environ | {"GBETUI_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", **variables}
    started = sum(os.times()[2:4])
    ended = subprocess.run(command, env=environment, capture_output=True, text=True)
    if ended.returncode and not may_fail:
        sys.exit(f"{' '.join(command)} failed:\n{ended.stdout[-2000:]}{ended.stderr[-2000:]}")
    return sum(os.times()[2:4]) - started, ended.stdout


def passed_cases(output: str) -> int:
    return sum(map(int, re.findall(r"(\d+) test\(s\) passed", output)))


def clblast_figures(routine: str) -> list[Figure]:
    program = f"clblast_test_x{routine}"
    if not (shutil.which(program) and shutil.which("oclgrind")):
        sys.exit(f"needs {program} and oclgrind (Debian packages clblast-tests and oclgrind)")
    with TemporaryDirectory() as cache:
        # It gets what is built once for an install, and no program.
        installed = shutil.ignore_patterns("programs", "ocloc")
        shutil.copytree(cache_path().parent, os.path.join(cache, "gbetui"), ignore=installed)
        runs = {
            "first run": timed([*EXEC, program], XDG_CACHE_HOME=cache),
            "with its builds cached": timed([*EXEC, program], XDG_CACHE_HOME=cache),
        }
    for label, (seconds, output) in runs.items():
        print(f"{program}, {label}: {seconds:.1f} s, {passed_cases(output)} cases", flush=True)
    # Oclgrind can abort as the program exits, after the last case.
    theirs, output = timed(["oclgrind", "--num-threads", "1", program], may_fail=True)
    print(f"{program}, Oclgrind: {theirs:.1f} s, {passed_cases(output)} cases")
    return [
        Figure(f"Oclgrind / exec, {label}", theirs / seconds, at_least=REQUIRED_RATIO)
        for label, (seconds, _) in runs.items()
    ]


def launch_figure() -> Figure:
    """With the kernel itself, and all that pyopencl does for it."""
    command = [*EXEC, sys.executable, "-c", SMALL_LAUNCHES]
    _, few, many = (timed([*command, str(count)])[0] for count in (1, 1, 1 + LAUNCHES))
    milliseconds = 1000 * (many - few) / LAUNCHES
    return Figure("a launch of 256 work-items, ms", milliseconds, at_most=MAX_LAUNCH_MILLISECONDS)


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.host_programs", description=__doc__)
    parser.add_argument(
        "routines", nargs="*", default=["her2k"], help="CLBlast's, such as gemv; her2k by default"
    )
    parser.add_argument("--launch-only", action="store_true", help="leave out CLBlast")
    options = parser.parse_args()
    warm_up()
    figures = [launch_figure()]
    print(*figures, flush=True)
    for routine in () if options.launch_only else options.routines:
        figures += clblast_figures(routine)
    print(*figures, sep="\n")
    return 0 if all(figure.is_met for figure in figures) else 1


if __name__ == "__main__":
    sys.exit(main())
