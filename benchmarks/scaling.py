"""How compile time and memory grow with a kernel: `python -m benchmarks.scaling`.

Each shape is compiled at about 2,000 and 20,000 Gen instructions, each time in a fresh process.
Time is CPU time, with clang's; memory is the peak of our process and of clang's, and the worse
ratio counts. What each takes for an empty kernel is subtracted, so that start-up cannot flatter it.
"""

import argparse
import json
import resource
import subprocess
import sys

LARGE = 20_000
FACTOR = 10
MAX_RATIO = 15
MAX_MEGABYTES = 1024
REPEATS = 2


def _kernel(body):
    return f"""kernel void k(global uint *a, global uint *b, global float *f, uint n) {{
        uint i = get_global_id(0), x = a[i], y = b[i]; float u = f[i];
        {body}
        a[i] = x ^ y; f[i] = u;
    }}"""


def _repeated(statement):
    return lambda count: _kernel("\n".join(statement.replace("@", str(n)) for n in range(count)))


def _pressure(count):
    loads = "".join(f"uint v{n} = a[i + {n}];\n" for n in range(count))
    uses = "".join(f"x = x * 3 + v{n};\n" for n in range(count))
    return _kernel(f"{loads} barrier(CLK_GLOBAL_MEM_FENCE); {uses}")


SHAPES = {
    "straight line": _repeated("x = x * 77 + (y >> 3); y ^= x + @; u = u * 0.5f + y;"),
    "branches": _repeated("if (x & 1 << @ % 9) { b[i + @] = x; x += a[y]; } else y = y * 3 + x;"),
    "loops": _repeated("for (uint k = x & 3; k < n; k++) { y += a[k + @]; b[y] = k; } x ^= y;"),
    "early returns": _repeated("x = x * 5 + a[y + @]; if (x == n) return; b[x] = y;"),
    "mixed pointers": _repeated("x += (x & 1 << @ % 9 ? a : b)[y + @];"),
    "spills": _pressure,
}


def _measure_here(source):
    from backend.encode.encoder import encode
    from backend.isa.instruction import instructions_of
    from backend.isa.targets import GEN9
    from backend.pipeline import CompileOptions, compile_source

    program = compile_source(source, "k.cl", CompileOptions(GEN9))
    if error := program.error or program.kernels["k"].error:
        raise error
    code = program.kernels["k"].allocated.code
    encode(code, GEN9)
    usages = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    ours, clang = (usage.ru_utime + usage.ru_stime for usage in usages)
    megabytes = [usage.ru_maxrss / 1024 for usage in usages]
    return len(instructions_of(code)), ours + clang, ours, *megabytes


def _measure(source):
    command = [sys.executable, "-m", "benchmarks.scaling", "--child"]
    runs = [
        json.loads(
            subprocess.run(
                command, input=source.encode(), stdout=subprocess.PIPE, check=True
            ).stdout
        )
        for _ in range(REPEATS)
    ]
    return [min(column) for column in zip(*runs, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SHAPES, default=SHAPES, metavar="SHAPE")
    names = parser.parse_args().only
    empty = _measure("kernel void k() {}")
    print("shape              instructions       seconds  ratio  without clang         MB  ratio")
    missed = False
    for name in names:
        shape = SHAPES[name]
        count = round(200 * LARGE / FACTOR / _measure(shape(200))[0])
        small = _measure(shape(count))
        large = _measure(shape(count * FACTOR))
        slower, ours, *bigger = (
            (large[n] - empty[n]) / (small[n] - empty[n]) for n in (1, 2, 3, 4)
        )
        peak = max(large[3:])
        print(
            f"{name:15} {small[0]:7} {large[0]:7} {small[1]:6.2f} {large[1]:6.2f} {slower:6.1f} "
            f"{ours:14.1f} {max(small[3:]):4.0f} {peak:5.0f} {max(bigger):6.1f}",
            flush=True,
        )
        missed |= max(slower, *bigger) > MAX_RATIO or peak > MAX_MEGABYTES
    return missed


if __name__ == "__main__":
    if sys.argv[1:] == ["--child"]:
        print(json.dumps(_measure_here(sys.stdin.read())))
    else:
        sys.exit(main())
