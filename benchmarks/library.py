"""What the builtin library adds to a compilation, beside ocloc: python -m benchmarks.library

Each run is a new process. A first use finds the cache folder empty, and a later one does not.
"""

import argparse
import resource
import subprocess
import tempfile
from pathlib import Path

from benchmarks.peers import ocloc_command
from benchmarks.terminal import ENVIRONMENT, PYTHON

# One function from each file of the library that serves both float and double.
_FROM_EACH_FILE = "sin(x) + asin(x) + exp(x) + sinh(x) + pow(x, x) + erf(x) + fmod(x, x + 1)"
_FROM_EACH_FILE += " + round(x) + sign(x) + length(x)"
CASES = {
    "no builtin": {"float": "x + x"},
    "sin": {"float": "sin(x)"},
    "ten functions, float and double": dict.fromkeys(("float", "double"), _FROM_EACH_FILE),
}
OURS = [*PYTHON, "-m", "gbetui", "dump", "--stage", "asm"]


def source_of(expressions):
    parameters = ", ".join(f"global {type} *{type}s" for type in expressions)
    body = "".join(
        f"{{ {type} x = {type}s[i]; {type}s[i] = {expression}; }}"
        for type, expression in expressions.items()
    )
    return f"kernel void test({parameters}) {{ size_t i = get_global_id(0); {body} }}"


def cpu_seconds(command, folder):
    """With those of the processes that it starts."""
    environment = ENVIRONMENT | {"XDG_CACHE_HOME": folder}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def times_of(case):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "test.cl")
        path.write_text(source_of(CASES[case]))
        ours = [*OURS, path]
        return [cpu_seconds(command, folder) for command in (ours, ours, ocloc_command(path))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    for case in CASES:
        first, later, intels = map(min, zip(*(times_of(case) for _ in range(rounds)), strict=True))
        print(f"{case:<32} first use {first:.2f} s, later {later:.2f} s, ocloc {intels:.2f} s")


if __name__ == "__main__":
    main()
