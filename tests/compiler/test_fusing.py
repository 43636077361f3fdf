"""When a multiply and an add become one mad."""

import numpy as np
import pytest

from tests.compiler.helpers import assert_computes, checked_kernel, instructions, mnemonics

OFF = "#pragma OPENCL FP_CONTRACT OFF\n"
TWO_STATEMENTS = "float p = a * b; r = p - c;"


def source(statements, pragma=""):
    return f"""{pragma}kernel void k(global float *x, global float *y, global float *z) {{
        size_t i = get_global_id(0);
        float a = x[i], b = y[i], c = z[i], r;
        {statements}
        x[i] = r;
    }}"""


@pytest.mark.parametrize(
    ("expression", "negated", "exact"),
    [
        ("a * b + c", [], lambda a, b, c: a * b + c),
        ("a * b - c", [0], lambda a, b, c: a * b - c),
        ("c - a * b", [1], lambda a, b, c: c - a * b),
    ],
)
def test_one_expression_is_one_mad_and_rounds_once(expression, negated, exact):
    a = np.float32(1 + np.arange(1, 21) * 2.0**-15)
    c = a * a * (-1 if "+" in expression else 1)  # all that is left is the product's rounding error
    wanted = np.float32(exact(*np.float64([a, a, c])))
    assert wanted.any()
    text = source(f"r = {expression};")
    kernel = assert_computes(text, (20, 20), [a, a, c], [wanted, a, c])
    (mad,) = (each for each in instructions(kernel) if each.opcode.mnemonic == "mad")
    assert [n for n, each in enumerate(mad.sources) if each.negate] == negated
    assert len(instructions(kernel)) == len(
        instructions(checked_kernel(source("r = fma(a, b, c);")))
    )


@pytest.mark.parametrize(
    ("statements", "pragma", "options", "fuses"),
    [
        (TWO_STATEMENTS, "", "", False),
        (TWO_STATEMENTS, "", "-cl-mad-enable", True),
        (TWO_STATEMENTS, "", "-cl-fast-relaxed-math", True),
        ("r = a * b - c;", "", "-cl-opt-disable", True),
        ("r = a * b - c;", OFF, "", False),
        ("r = a * b - c;", OFF, "-cl-mad-enable", False),
        ("r = a * b - c;", OFF, "-cl-fast-relaxed-math", False),
        ("r = fma(a, b, c);", OFF, "", True),
        ("float p = a * b; y[i] = p; r = p + c;", "", "-cl-mad-enable", False),
    ],
)
def test_fusing_needs_permission(statements, pragma, options, fuses):
    assert ("mad" in mnemonics(checked_kernel(source(statements, pragma), options))) == fuses
