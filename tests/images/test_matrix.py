"""A sample of `python -m tests.images`: three implementations against the specification."""

import pytest

from backend.isa.targets import GEN9, XE2
from tests.images.cases import all_cases
from tests.images.runners import NotRunError, in_simulator, on_pocl


def sample(type_name, step):
    return [case for case in all_cases() if case.type.name == type_name][::step]


@pytest.mark.parametrize(
    ("type_name", "compiler", "target"),
    [
        ("image2d_t", "gbetui", GEN9),
        ("image2d_t", "ocloc", GEN9),
        ("image3d_t", "gbetui", XE2),
        ("image1d_array_t", "gbetui", GEN9),
        ("image2d_array_depth_t", "ocloc", GEN9),
    ],
    ids=lambda each: getattr(each, "name", each),
)
def test_in_the_simulator(type_name, compiler, target):
    problems = {case.name: in_simulator(case, compiler, target) for case in sample(type_name, 7)}
    assert {name: problem for name, problem in problems.items() if problem} == {}


def test_on_pocl():
    problems = {}
    for case in sample("image2d_t", 1):
        if case.kernel in ("sample_f", "sample_i", "write_f"):
            try:
                problems[case.name] = on_pocl(case)
            except NotRunError:
                continue
    assert len(problems) > 200
    assert {name: problem for name, problem in problems.items() if problem} == {}
