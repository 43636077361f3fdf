"""A sample of piglit's programs through our compiler. `python -m tests.piglit` runs them all."""

from functools import partial

import pytest

from tests.piglit.compilers import compile_with_gbetui
from tests.piglit.corpus import corpus, piglit_folder
from tests.piglit.running import problems_of
from tests.tools import missing

# By SIMD width. Between them they reach each family of builtins, and the core of the language.
SAMPLE = {
    8: """atomic_cmpxchg-local.cl calls.cl for-loop.cl gegl-gamma-2-2-to-linear.cl mad-mix.cl
        builtin-char-add_sat-1.0.generated.cl builtin-float-frexp-1.0.generated.cl
        builtin-float-isnan-1.0.generated.cl vstore_half-float-global.cl""",
    16: """atomic_int64_add-global-return.cl local-memory.cl program-scope-arrays.cl switch-case.cl
        v3i32-stack-array.cl fdiv-modifiers-f64.cl builtin-long-mul_hi-1.0.generated.cl
        builtin-float-pow-1.0.generated.cl builtin-float-step-1.0.generated.cl
        vload-short-constant.cl""",
}


@pytest.fixture(scope="module")
def programs():
    folder = piglit_folder() or missing("piglit's tests, in PIGLIT_DIR", "piglit")
    return {program.path.name: program for program in corpus(folder)}


@pytest.mark.parametrize(
    ("name", "simd"), [(name, simd) for simd, names in SAMPLE.items() for name in names.split()]
)
def test_our_code_gives_piglits_values(name, simd, programs):
    assert programs[name].cases()
    assert problems_of(programs[name], partial(compile_with_gbetui, simd=simd)) == []
