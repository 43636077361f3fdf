"""A sample of the overloads. `python -m tests.builtins.overloads` checks them all."""

from unittest import mock

import numpy as np
import pytest

from tests.builtins import overloads
from tests.builtins.running import run
from tests.tools import require_tool


@pytest.fixture(scope="module")
def declared():
    require_tool("clang-15")
    return {str(each): each for each in overloads.declared()}


def test_the_list_has_every_width_and_address_space(declared):
    assert len(declared) > 11_000
    assert {
        "get_work_dim()",
        "vload_half16(ulong, constant half *)",
        "remquo(double3, double3, private int3 *)",
        "atom_cmpxchg(local ulong *, ulong, ulong)",
    } < declared.keys()


def test_a_sample_compiles_and_agrees_with_its_scalar_form(declared):
    for overload in list(declared.values())[::149]:
        overloads.check(overload)


def test_a_sample_of_what_2_0_adds_compiles(declared):
    later = overloads.added_later()
    assert "atomic_load(global atomic_double *)" in map(str, later)
    for overload in later[::53]:
        overloads.check(overload)


def test_a_vector_that_differs_from_its_scalar_form_is_noticed(declared):
    def first_component(call):
        return call.result(*[call.data()[0].leaves[0]] * len(call.data()[0].leaves))

    wrong = mock.patch.dict("backend.frontend.builtins.dispatch.HANDLERS", abs=first_component)
    with wrong, pytest.raises(AssertionError, match="not equal"):
        overloads.check(declared["abs(uint4)"])
    overloads._executable.cache_clear()


def test_a_kernel_may_name_image_formats():
    source = "kernel void test(global int *a) { a[0] = CLK_RGBA; a[1] = CLK_UNORM_INT8; }"
    out = np.zeros(2, np.int32)
    run(source, 1, 1, out)
    assert out.tolist() == [0x10B5, 0x10D2]
