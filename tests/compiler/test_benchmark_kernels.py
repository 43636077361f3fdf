"""The kernels that `python -m benchmarks` measures compute what PoCL computes."""

import pytest

import gbetui
from benchmarks.workloads import (
    FEWEST_ITEMS,
    KERNEL_FOLDER,
    KERNEL_NAMES,
    Workload,
    WrongResult,
    source_path,
)
from tests.compiler.pocl import run_on_pocl


def test_every_kernel_has_a_launch():
    assert set(KERNEL_FOLDER.rglob("*.cl")) == set(map(source_path, KERNEL_NAMES))


@pytest.mark.parametrize(
    ("name", "position", "field"), [("particle_step", 0, "age"), ("skin_vertices", 5, "xyz")]
)
def test_a_wrong_field_of_a_record_is_found(name, position, field):
    workload = Workload(name, FEWEST_ITEMS)
    arguments = workload.fresh_arguments()
    arguments[position][field][0] += 1
    with pytest.raises(WrongResult, match=f"argument {position}"):
        workload.check("the simulator", arguments, workload.fresh_arguments())


@pytest.mark.parametrize("name", KERNEL_NAMES)
def test_kernel_agrees_with_pocl(name):
    workload = Workload(name, FEWEST_ITEMS)
    expected, arguments = workload.fresh_arguments(), workload.fresh_arguments()
    run_on_pocl(workload.source, name, *workload.launch.sizes, *expected)
    kernel = gbetui.compile(workload.source, simd=16)[name]
    result = kernel.run(*workload.launch.sizes, *arguments)
    assert not kernel.findings and not result.findings
    workload.check("the simulator", arguments, expected)
