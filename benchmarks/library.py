"""What the builtin library adds to a compilation, beside ocloc: python benchmarks/library.py

Each run is a new process. The library keeps nothing on disk, so each run is a first use.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

# One function from each file of the library that serves both float and double.
_FROM_EACH_FILE = "sin(x) + asin(x) + exp(x) + sinh(x) + pow(x, x) + erf(x) + fmod(x, x + 1)"
_FROM_EACH_FILE += " + round(x) + sign(x) + length(x)"
CASES = {
    "no builtin": {"float": "x + x"},
    "sin": {"float": "sin(x)"},
    "ten functions, float and double": dict.fromkeys(("float", "double"), _FROM_EACH_FILE),
}
COMMANDS = {
    "gbetui": [sys.executable, "-P", "-m", "gbetui", "dump", "--stage", "asm"],
    "ocloc": ["ocloc", "compile", "-q", "-device", "skl", "-file"],
}


def source_of(expressions):
    parameters = ", ".join(f"global {type} *{type}s" for type in expressions)
    body = "".join(
        f"{{ {type} x = {type}s[i]; {type}s[i] = {expression}; }}"
        for type, expression in expressions.items()
    )
    return f"kernel void test({parameters}) {{ size_t i = get_global_id(0); {body} }}"


def cpu_seconds(command, folder):
    """With those of the processes that it starts."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    times = {(case, name): [] for case in CASES for name in COMMANDS}
    with tempfile.TemporaryDirectory() as folder:
        for case, name in list(times) * rounds:
            Path(folder, "test.cl").write_text(source_of(CASES[case]))
            times[case, name].append(cpu_seconds([*COMMANDS[name], "test.cl"], folder))
    bare = min(times["no builtin", "gbetui"])
    for case in CASES:
        ours, intels = (min(times[case, name]) for name in COMMANDS)
        against = f"{ours / intels:.2f} x ocloc ({intels:.2f} s)"
        print(f"{case:<32} {ours:.2f} s, {ours - bare:.2f} s added, {against}")


if __name__ == "__main__":
    main()
