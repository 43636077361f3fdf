"""A sample of piglit's programs, through both compilers. `python -m tests.piglit` runs them all."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from tests.piglit.compilers import compile_with_gbetui, compile_with_ocloc
from tests.piglit.corpus import required_programs
from tests.piglit.running import are_close, problems_of, run_case

# By SIMD width. Between them they reach each family of builtins, and the core of the language.
FOR_OUR_COMPILER = {
    8: """atomic_cmpxchg-local.cl calls.cl for-loop.cl gegl-gamma-2-2-to-linear.cl mad-mix.cl
        builtin-char-add_sat-1.0.generated.cl builtin-float-frexp-1.0.generated.cl
        builtin-float-isnan-1.0.generated.cl vstore_half-float-global.cl""",
    16: """atomic_int64_add-global-return.cl local-memory.cl program-scope-arrays.cl switch-case.cl
        v3i32-stack-array.cl fdiv-modifiers-f64.cl builtin-long-mul_hi-1.0.generated.cl
        builtin-float-pow-1.0.generated.cl builtin-float-step-1.0.generated.cl
        vload-short-constant.cl""",
}
FOR_OCLOC = """
    atomic_cmpxchg-local.cl atomic_int64_add-global-return.cl calls.cl comma.cl for-loop.cl
    gegl-gamma-2-2-to-linear.cl local-memory.cl mad-mix.cl program-scope-arrays.cl switch-case.cl
    v3i32-stack-array.cl fdiv-modifiers-f64.cl builtin-long-mul_hi-1.0.generated.cl
    builtin-char-add_sat-1.0.generated.cl builtin-float-pow-1.0.generated.cl
    vstore_half-float-global.cl
""".split()  # noqa: SIM905


@pytest.fixture(scope="module")
def programs():
    return {program.path.name: program for program in required_programs()}


@pytest.mark.parametrize(
    ("name", "simd"),
    [(name, simd) for simd, names in FOR_OUR_COMPILER.items() for name in names.split()],
)
def test_our_code_gives_piglits_values(name, simd, programs):
    assert programs[name].cases()
    assert problems_of(programs[name], partial(compile_with_gbetui, simd=simd)) == []


@pytest.mark.parametrize("name", FOR_OCLOC)
def test_intels_code_gives_piglits_values(name, programs):
    assert programs[name].cases()
    assert problems_of(programs[name], compile_with_ocloc) == []


def test_a_wrong_value_is_noticed(programs):
    program = programs["comma.cl"]
    (case,) = program.cases()
    case = replace(case, outputs=(replace(case.outputs[0], values=2 * case.outputs[0].values),))
    assert run_case(program, case, compile_with_ocloc(program)["comma"].executable) == [
        "argument 0[0] is 1 (0x00000001), not 2 (0x00000002); 6 of 6 differ"
    ]


def test_tolerances_count_representable_values():
    got = np.array([1 + 2**-22, 1 + 2**-21, -1e-45, np.nan, np.nan], np.float32)
    wanted = np.array([1, 1, 1e-45, np.nan, np.inf], np.float32)
    assert are_close(got, wanted, 2, True).tolist() == [True, False, True, True, False]
