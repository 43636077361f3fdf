"""Compile with every check on, and compare a run with PoCL's."""

import numpy as np

import gbetui
from backend.isa.instruction import instructions_of
from backend.ra.checker import check_allocation
from tests.compiler.pocl import run_on_pocl

WIDTHS = (8, 16)
STAGES = ("select", "binary")


def build_of(kernel):
    return kernel._unit.build


def checked(kernel):
    """It breaks no rule, and the independent checker accepts its allocation."""
    assert not kernel.findings, f"{kernel.findings[0].rule}: {kernel.findings[0].message}"
    check_allocation(build_of(kernel).selected, build_of(kernel).allocated)
    return kernel


def checked_kernel(source, options="", *, kernel=None, simd=None, **settings):
    program = gbetui.compile(source, options, simd=simd, **settings)
    found = program[kernel or next(iter({**program.kernels, **program.errors}))]
    assert simd in (None, found.simd)
    return checked(found)


def instructions(kernel):
    return instructions_of(build_of(kernel).allocated.code)


def mnemonics(kernel):
    return [each.opcode.mnemonic for each in instructions(kernel)]


def copied(args):
    return [each.copy() if isinstance(each, np.ndarray) else each for each in args]


def assert_computes(source, sizes, args, wanted, options="", offset=None, **settings):
    """At both widths, before allocation and from the bytes."""
    for simd in WIDTHS:
        kernel = checked_kernel(source, options, simd=simd, **settings)
        for stage in STAGES:
            values = copied(args)
            result = kernel.run(*sizes, *values, stage=stage, global_offset=offset)
            assert not result.findings, result.findings[0].message
            for position, (got, want) in enumerate(zip(values, wanted, strict=True)):
                if isinstance(want, np.ndarray):
                    where = f"argument {position}, SIMD{simd}, {stage}"
                    np.testing.assert_array_equal(got, want, err_msg=where)
    return kernel


def assert_agrees_with_pocl(source, sizes, *args, options="", offset=None, **settings):
    wanted = copied(args)
    name = settings.get("kernel") or next(iter(gbetui.compile(source, options)))
    run_on_pocl(source, name, *sizes, *wanted, options=options, global_offset=offset)
    pairs = ((a, b) for a, b in zip(args, wanted, strict=True) if isinstance(a, np.ndarray))
    assert any(a.tobytes() != b.tobytes() for a, b in pairs), "the kernel changed nothing"
    return assert_computes(source, sizes, args, wanted, options, offset, **settings)


def noise(count, dtype, seed=0):
    """Any bits, for an integer type; small values with a few fraction bits, for a float."""
    random, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "f":
        return (random.integers(-512, 512, count) / 8).astype(dtype)
    return np.frombuffer(random.bytes(count * dtype.itemsize), dtype).copy()
