"""-cl-denorms-are-zero is about floats alone, also where a half or a double goes by way of one."""

import numpy as np
import pytest

import gbetui

FLUSH = "-cl-denorms-are-zero"
TINY = [1e-300, 5e-324, 1e-46, 1e-40, 1e-38, 1e-20]


def results(statement, values, dtype, options):
    """`statement` has `x`, and `o` of the same type."""
    name = {np.float16: "half", np.float64: "double"}[values.dtype.type]
    source = f"""kernel void k(global {name} *in, global char *out) {{
        int i = get_global_id(0); {name} x = in[i]; global {name} *o = (global void *)out;
        {statement}; }}"""
    out = np.zeros(len(values), dtype)
    gbetui.compile(source, options)["k"].run(len(values), None, values, out)
    return out


@pytest.mark.parametrize(
    ("rounding", "positive", "negative"),
    [("rtp", 1, 0x8000), ("rtn", 0, 0x8001), ("rtz", 0, 0x8000), ("rte", 0, 0x8000)],
)
@pytest.mark.parametrize(
    "form", ["vstore_half_{}(x, i, (global half *)o)", "((global half *)o)[i] = convert_half_{}(x)"]
)
def test_a_tiny_double_rounds_to_the_right_half(form, rounding, positive, negative):
    values = np.float64([0.0, -0.0, *TINY, *np.negative(TINY)])
    found = results(form.format(rounding), values, np.uint16, FLUSH)
    assert found.tolist() == [0, 0x8000, *[positive] * len(TINY), *[negative] * len(TINY)]
