"""Bisect's own interpreter runs these kernels as the simulator does."""

import numpy as np
import pytest

from backend.diagnose.verdict import State, VerdictKind
from tests.diagnose.helpers import bisected
from tests.language import test_generic as generic
from tests.language import test_non_uniform as non_uniform
from tests.language import test_program_variables as variables
from tests.language.agreeing import CL2, TARGETS, on_each_target

COLLECTIVES = """kernel void k(global int *out) {
    int i = get_global_id(0);
    out[i] = work_group_scan_inclusive_max(i * 7 % 13) + work_group_broadcast(i, 3);
    if (i % 3) out[i] += sub_group_non_uniform_scan_exclusive_xor(i) + sub_group_ballot(i & 4).x;
}"""
CASES = {
    "generic": (
        f"{generic.OPENING}p[1] += 5; out[i] = p[kind] + (to_private(p) != 0); }}",
        generic.SIZES,
        generic.arguments(),
    ),
    "non-uniform": (non_uniform.SOURCE, ((9, 7), (8, 5)), [np.zeros(13 * 63, np.int32)]),
    "variables": (variables.SOURCE, (32, 32), [np.zeros(32, np.int32)]),
    "collectives": (COLLECTIVES, (80, 40), [np.zeros(80, np.int32)]),
}


@on_each_target
@pytest.mark.parametrize("case", CASES)
def test_every_pass_gives_the_same(case, target):
    source, sizes, args = CASES[case]
    verdict = bisected(source, sizes, *args, options=CL2, target=TARGETS[target])
    assert verdict.kind is VerdictKind.SAME and State.NOT_RUN not in dict(verdict.passes).values()
