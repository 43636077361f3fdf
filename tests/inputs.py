"""The samples, and small programs that the tests of several areas share."""

from pathlib import Path

ROOT = Path(__file__).parents[1]
SAMPLES = sorted(ROOT.glob("sample_kernels/*.cl"))

SCALE = """\
// y = a * x + y
kernel void scale(float a, global const float *x, global float *y)
{
    size_t i = get_global_id(0);
    float product = x[i] + 1.0f;
    y[i] = a * product + y[i];
}
"""

COUNT = """\
kernel void count(global int *out)
{
    out[get_global_id(0)] = get_global_id(0) * 3 + 1;
}
"""

TWO_KERNELS = SCALE + COUNT

ENDLESS = """\
kernel void spin(global volatile int *p)
{
    while (p[0] != -5)
        p[1]++;
}
"""

SYNTAX_ERROR = """\
kernel void broken(global int *p)
{
    p[0] = missing + 1;
}
"""

RECURSION = """\
int fib(int n) { return n < 2 ? n : fib(n - 1) * 3 + fib(n - 2); }
kernel void deep(global int *p) { p[0] = fib(p[1]); }
"""

TOO_WIDE = "__attribute__((intel_reqd_sub_group_size(64)))\n" + COUNT  # fails after GBE IR

# `k` has a call, a product to fuse, a uniform branch and a divergent loop.
MANY_PASSES = """__attribute__((noinline)) int helper(int v) { return v ^ 77; }
kernel void other(global int *o) { *o = 12345; }
kernel void k(global int *o, global float *f, int n) {
    int i = get_global_id(0);
    f[i] = f[i] * f[n] - 2;
    if (n > 5)
        for (int k = 0; k < o[i]; k++) o[99 + k] = helper(k);
}"""

END_OF_THREAD = """\
(W) mov (8) r127.0<1>:ud r0.0<8;8,1>:ud
(W) send (8) null r127 0x27 0x02000010 {EOT}
"""

LEGAL_ASSEMBLY = "add (8) r2.0<1>:d r4.0<8;8,1>:d r5.0<8;8,1>:d\n" + END_OF_THREAD

ILLEGAL_ASSEMBLY = (
    """\
// two mistakes
mov (8) r4.0<1>:d r3.0<8;8,1>:d
add (8) r2.0<1>:w r4.0<8;8,1>:d r5.0<8;8,1>:d
mov (8) r8.0<1>:d r4.0<8;8,1>:d
add (8) r6.0<1>:d r4.0<8;8,1>:d r5.0<16;16,1>:d
"""
    + END_OF_THREAD
)


def saved(folder, name, content):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def crowded(values):
    """A kernel that holds that many values at once."""
    loads = "".join(f"    int v{n} = p[i + {16 * n}];\n" for n in range(values))
    stores = "".join(f"    p[i + {16 * n}] = v{values - 1 - n};\n" for n in range(values))
    head = "kernel void crowded(global volatile int *p)\n{\n    int i = get_global_id(0);\n"
    return f"{head}{loads}{stores}}}\n"


def sample(name):
    return ROOT / "sample_kernels" / name
