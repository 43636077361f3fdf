"""Kernels of our own that take Intel's compiler where piglit's do not."""

import numpy as np
import pytest

from backend.abi.launch import Local
from backend.isa.printer import format_code
from tests.encode.ocloc import intel_executable
from tests.sim.harness import launch, run_cleanly

SOURCE = """
kernel void tangle(global int *x)
{
    int v = x[get_global_id(0)], n = 0;
    if (v & 1) goto second;
first:
    v += 3; n++;
    if (v % 7 == 0) goto out;
second:
    v = v * 5 % 101; n++;
    if (v & 4 && n < 40) goto first;
    if (v & 8 && n < 40) goto second;
out:
    x[get_global_id(0)] = v * 100 + n;
}

kernel void nest(global int *x)
{
    int v = x[get_global_id(0)], n = 0;
    for (int a = 0; a < v; a++) {
        for (int b = 0; b < a; b++) {
            if ((a * b + v) % 17 == 16) goto out;
            if ((a + b) % 5 == 4) goto next;
            n += x[100 + b];
        }
        n += 3;
next:
        if (n % 11 != 10) n++;
    }
    n = -n;
out:
    x[get_global_id(0)] = n;
}

kernel void overrun(global int *o)
{
    o[get_global_id(0) + 1] = 1;
}

kernel void spill(global uint *x, int rounds)
{
    uint v[160];
    #pragma unroll
    for (int i = 0; i < 160; i++) v[i] = x[get_global_id(0) * 160 + i];
    for (int r = 0; r < rounds + get_global_id(0) % 3; r++)
        #pragma unroll
        for (int i = 0; i < 160; i++) v[i] = v[i] * 3 + v[(i + 1) % 160];
    #pragma unroll
    for (int i = 0; i < 160; i++) x[get_global_id(0) * 160 + i] = v[i];
}

kernel void hoard(global int *x)
{
    int seen[20000];
    for (int i = 0; i < x[0]; i++) seen[i] = i * get_global_id(0);
    x[2 + get_global_id(0)] = seen[x[1]];
}

kernel void exact(global double *x, global double *y, global float *up, global long *n)
{
    int i = get_global_id(0);
    double a = x[i], b = y[i];
    x[i] = a / b;
    y[i] = sqrt(fabs(b));
    up[i] = convert_float_rtp(a);
    n[i] = n[i] / (long)(b * 1000);
}

kernel void leave_early(global int *x, local int *tile)
{
    if (get_local_id(0) >= x[0]) return;
    tile[get_local_id(0)] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    x[1] = tile[0];
}

kernel void talk(global int *x)
{
    int i = get_global_id(0);
    printf("%d: %5.2f %s %c|%v3d %v2hhx %.1v2hlf %lu 100%%\\t\\\\n é\\n", i, x[i] / 4.0f, "so",
           'a' + i, (int3)(1, -2, i), (uchar2)(255, i), (float2)(0.5f, i), 1ul << 63);
}

kernel void chatter(global int *x)
{
    for (int i = 0; i < x[0]; i++) printf("%d\\n", i);
}
"""


def intel(name):
    return intel_executable(SOURCE, name)


def text_of(executable):
    return "\n".join(line.text for line in format_code(executable.code))


def tangled(v):
    n, label = 0, "second" if v & 1 else "first"
    while label != "out":
        n += 1
        if label == "first":
            v += 3
            label = "second" if v % 7 else "out"
        else:
            v = v * 5 % 101
            label = "out" if n >= 40 else "first" if v & 4 else "second" if v & 8 else "out"
    return v * 100 + n


def test_irreducible_control_flow():
    x = np.arange(100, dtype=np.int32)
    run_cleanly(intel("tangle"), 100, 50, x)
    assert x.tolist() == [*map(tangled, range(100))]
    assert "goto" in text_of(intel("tangle"))


def nested(v):
    n = 0
    for a in range(v):
        for b in range(a):
            if (a * b + v) % 17 == 16:
                return n
            if (a + b) % 5 == 4:
                break
            n += 100 + b
        else:
            n += 3
        n += n % 11 != 10
    return -n


def test_a_backward_goto():
    x = np.arange(200, dtype=np.int32)
    run_cleanly(intel("nest"), 48, 24, x)
    assert x[:48].tolist() == [*map(nested, range(48))]
    assert "goto.b" in text_of(intel("nest"))


def test_both_halves_of_a_simd32_thread_share_a_finding():
    (finding,) = launch(intel("overrun"), 32, 32, np.zeros(8, np.int32)).findings
    assert (finding.message, finding.count) == ("write to o[8], 8 elements, work-item 7", 25)
    assert intel("overrun").interface.simd == 32


def test_spills_in_a_divergent_loop():
    x = np.random.default_rng(1).integers(0, 2**32, (24, 160), np.uint32)
    expected = x.tolist()
    for item, v in enumerate(expected):
        for i in [*range(160)] * (2 + item % 3):
            v[i] = (v[i] * 3 + v[(i + 1) % 160]) % 2**32
    run_cleanly(intel("spill"), 24, 12, x, 2)
    assert x.tolist() == expected and intel("spill").interface.scratch_memory


def test_a_large_private_array():
    x = np.array([20000, 19999] + [0] * 40, np.int32)
    run_cleanly(intel("hoard"), 40, 20, x)
    assert x[2:].tolist() == [19999 * n for n in range(40)]


def test_math_macros_and_rounding_modes():
    generator = np.random.default_rng(2)
    a, b, n = (
        generator.normal(size=64),
        generator.uniform(1, 9, 64),
        generator.integers(0, 2**62, 64),
    )
    x, y, up, quotients = a.copy(), b.copy(), np.zeros(64, np.float32), n.copy()
    run_cleanly(intel("exact"), 64, 32, x, y, up, quotients)
    assert (x == a / b).all() and (y == np.sqrt(b)).all()
    assert (up >= a).all() and (np.nextafter(up, -np.inf) < a).all()
    assert (quotients == n // (b * 1000).astype(np.int64)).all()


@pytest.mark.parametrize("staying", [3, 32])
def test_a_divergent_barrier(staying):
    outcome = launch(intel("leave_early"), 64, 64, np.array([staying, 0], np.int32), Local(256))
    (finding,) = outcome.findings
    assert finding.rule == "barrier-divergence" and f"work-item {staying} " in finding.message


def test_printf():
    output = run_cleanly(intel("talk"), 2, 2, np.array([1, -6], np.int32)).output
    assert output == (
        "0:  0.25 so a|1,-2,0 ff,0 0.5,0.0 9223372036854775808 100%\t\n é\n"
        "1: -1.50 so b|1,-2,1 ff,1 0.5,1.0 9223372036854775808 100%\t\n é\n"
    )


def test_printf_says_when_its_buffer_is_full():
    outcome = launch(intel("chatter"), 1, 1, np.array([300_000], np.int32))
    assert [finding.rule for finding in outcome.findings] == ["printf-lost"]
    *numbers, last = outcome.output.splitlines()
    assert numbers == [*map(str, range(len(numbers)))] and len(numbers) > 200_000
    assert last == "[printf: the rest of the output is lost: its buffer of 4 MiB is full]"


def test_each_lane_writes_its_own_element_of_an_array_in_registers():
    source = """kernel void k(global int *x) {
        int i = get_global_id(0), a[8];
        for (int j = 0; j < 8; j++) a[(j + i) & 7] = j * i;
        if (i % 3) a[i * 5 & 7] = -1;
        x[i] = a[x[i]]; }"""
    executable, x = intel_executable(source, "k"), np.arange(64, dtype=np.int32) // 2 % 8
    wanted = [-1 if i % 3 and at == i * 5 & 7 else (at - i) % 8 * i for i, at in enumerate(x)]
    run_cleanly(executable, 64, 64, x)
    assert "smov" in text_of(executable) and x.tolist() == wanted
