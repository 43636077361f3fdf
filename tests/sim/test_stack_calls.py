"""Intel's code with real calls, which keep their frames in scratch memory."""

import numpy as np
import pytest

from tests.encode.ocloc import intel_executable
from tests.sim.harness import run_cleanly


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def collatz(n):
    return 0 if n < 2 else 1 + collatz(3 * n + 1 if n & 1 else n // 2)


CASES = {
    "nested": (
        """int inc(int x) { return x + 1; }
        int twice(int x) { return inc(inc(x)) + x; }
        int f(int i) { return twice(i) + twice(100); }""",
        lambda i: 204 + 2 * i,
    ),
    "recursive": (
        """int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
        int f(int i) { return fib(i % 9); }""",
        lambda i: fibonacci(i % 9),
    ),
    "mutually recursive": (
        """int f(int n);
        int odd(int n) { return 1 + f(3 * n + 1); }
        int f(int n) { if (n < 2) return 0; if (n & 1) return odd(n); return 1 + f(n / 2); }""",
        collatz,
    ),
    "private array and constants": (
        """constant int t[] = {3, 1, 4}; constant int *constant rows[] = {t, t + 1};
        void fill(int *a, int n) { for (int j = 0; j < n; j++) a[j] += rows[j & 1][1]; }
        int f(int i) { int a[4] = {i, i, i, i}; fill(a, i % 5); return a[1]; }""",
        lambda i: i + 4 * (i % 5 > 1),
    ),
}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("options", ["-cl-opt-disable", "-w"])
def test_calls(name, options):
    functions, model = CASES[name]
    source = functions + "kernel void k(global int *o) { int i = get_global_id(0); o[i] = f(i); }"
    out = np.zeros(24, np.int32)
    run_cleanly(intel_executable(source, "k", "-options", options), 24, 12, out)
    assert out.tolist() == [*map(model, range(24))]
