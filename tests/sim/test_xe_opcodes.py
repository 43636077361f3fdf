"""What the targets from Xe on compute, against Python's integers and numpy."""

import numpy as np
import pytest

from backend.base.errors import UnsupportedError
from backend.isa.executable import Executable
from backend.isa.parser import parse_assembly
from backend.isa.targets import XE2, XE_HPG, XE_LP
from backend.sim.driver import bare_dispatch
from backend.sim.layout import Status
from backend.sim.machine import Machine
from tests.sim.harness import DTYPES, Bare, typed

SOURCES = "r10.0<1;0>:{0} r20.0<1;0>:{0} r30.0<1>:{0}"


def numbers(suffix, seed, count=8):
    """With the type's extremes first."""
    limits = np.iinfo(DTYPES[suffix])
    generator = np.random.default_rng(seed)
    values = generator.integers(limits.min, limits.max, count, DTYPES[suffix], endpoint=True)
    values[:2] = (limits.max, limits.min) if seed % 3 else (limits.max, limits.max)
    return values


def fitted(values, suffix, saturate=False):
    limits = np.iinfo(DTYPES[suffix])
    if saturate:
        return [min(max(each, limits.min), limits.max) for each in values]
    return [(each - limits.min) % 2**limits.bits + limits.min for each in values]


def three(suffix, count=8):
    registers = {f"r{10 * n}": numbers(suffix, n, count) for n in (1, 2, 3)}
    return registers, [*zip(*(each.tolist() for each in registers.values()), strict=True)]


@pytest.mark.parametrize("saturate", [False, True])
@pytest.mark.parametrize("suffix", ["w", "uw", "d", "ud"])
@pytest.mark.parametrize(
    ("opcode", "model"), [("add3", lambda a, b, c: a + b + c), ("mad", lambda a, b, c: a + b * c)]
)
def test_sums_of_three_sources(opcode, model, suffix, saturate):
    registers, rows = three(suffix, 32)
    text = f"{opcode} (32) {'(sat)' * saturate}r40.0<1>:{suffix} {SOURCES.format(suffix)}"
    wanted = fitted([model(*row) for row in rows], suffix, saturate)
    assert Bare(text, target=XE2, **registers).list(40, suffix, 32) == wanted


def test_bfn_computes_every_truth_table():
    lines = (
        f"bfn.0x{table:02X} (2) r{40 + table // 4}.{table % 4 * 2}<1>:ud {SOURCES.format('ud')}"
        for table in range(256)
    )

    def model(table, row):
        indexes = (sum((row[n] >> bit & 1) << n for n in range(3)) for bit in range(32))
        return sum((table >> index & 1) << bit for bit, index in enumerate(indexes))

    registers = {
        "r10": typed("ud", 0xAA, 1),
        "r20": typed("ud", 0xCC, 2),
        "r30": typed("ud", 0xF0, 3),
    }
    rows = [(0xAA, 0xCC, 0xF0), (1, 2, 3)]
    wanted = [model(table, row) for table in range(256) for row in rows]
    assert Bare("\n".join(lines), target=XE_HPG, **registers).list(40, "ud", 512) == wanted


@pytest.mark.parametrize("suffix", ["uw", "ud", "uq"])
@pytest.mark.parametrize("opcode", ["rol", "ror"])
def test_rotations(opcode, suffix):
    values = numbers(suffix, 4, 10)[2:]
    bits = 8 * values.itemsize
    counts = [0, 1, 7, 15, 16, 31, 32, 67]
    text = f"""{opcode} (8) r40.0<1>:{suffix} r10.0<1;1,0>:{suffix} r20.0<1;1,0>:{suffix}
        {opcode} (8) r41.0<1>:{suffix} r10.0<1;1,0>:{suffix} 5:uw"""
    run = Bare(text, target=XE2, r10=values, r20=typed(suffix, *counts))

    def model(value, count):
        left = (count if opcode == "rol" else -count) % bits
        return (value << left | value >> bits - left) % 2**bits

    assert run.list(40, suffix) == [*map(model, values.tolist(), counts)]
    assert run.list(41, suffix) == [model(each, 5) for each in values.tolist()]


@pytest.mark.parametrize("saturate", [False, True])
@pytest.mark.parametrize(("left", "right"), [("d", "d"), ("d", "ud"), ("ud", "ud")])
def test_dp4a(left, right, saturate):
    registers, _ = three("d")
    sources = f"r10.0<1;0>:d r20.0<1;0>:{left} r30.0<1>:{right}"
    run = Bare(f"dp4a (8) {'(sat)' * saturate}r40.0<1>:d {sources}", target=XE_LP, **registers)
    a = registers["r20"].view(DTYPES[left.replace("d", "b")]).astype(int)
    b = registers["r30"].view(DTYPES[right.replace("d", "b")]).astype(int)
    exact = registers["r10"] + (a * b).reshape(8, 4).sum(axis=1)
    assert run.list(40, "d") == fitted(exact.tolist(), "d", saturate)


@pytest.mark.parametrize("suffix", ["d", "ud"])
@pytest.mark.parametrize(
    ("target", "low", "high"),
    [(XE_LP, "mach {}", "mach {} {{AccWrEn}}"), (XE2, "macl {}", "mach {}")],
)
@pytest.mark.parametrize("between", ["", "(W) jmpi on\non:\n"])
def test_the_halves_of_a_product(target, low, high, suffix, between):
    registers, rows = three(suffix)
    start = f"mul (8) acc0.0<1>:{suffix} r10.0<1;1,0>:{suffix} r20.0<2;1,0>:uw\n{between}"
    sources = f"r10.0<1;1,0>:{suffix} r20.0<1;1,0>:{suffix}"
    text = (
        f"{start}{low.format(f'(8) r40.0<1>:{suffix} {sources}')}\n"
        f"{start.replace('on', 'again')}{high.format(f'(8) r41.0<1>:{suffix} {sources}')}\n"
        f"mov (8) r42.0<1>:{suffix} acc0.0<1;1,0>:{suffix}"
    )
    run = Bare(text, target=target, **registers)
    products = [a * b for a, b, _ in rows]
    assert run.list(40, suffix) == run.list(42, suffix) == fitted(products, suffix)
    assert run.list(41, suffix) == [each >> 32 for each in products]


def test_each_accumulator_is_a_register_of_its_own():
    text = """mov (16) acc0.0<1>:f r10.0<1;1,0>:f
        add (16) acc2.0<1>:w r20.0<1;1,0>:w 1:w
        mov (8) acc3.0<1>:d -7:w
        add (16) r40.0<1>:f acc0.0<1;1,0>:f acc0.0<1;1,0>:f
        mov (16) r42.0<1>:w acc2.0<1;1,0>:w
        mov (8) r43.0<1>:d acc3.0<1;1,0>:d"""
    run = Bare(text, target=XE_HPG, r10=typed("f", *range(16)), r20=typed("w", *range(16)))
    assert run.list(40, "f", 16) == [*range(0, 32, 2)]
    assert run.list(42, "w", 16) == [*range(1, 17)]
    assert run.list(43, "d") == [-7] * 8


def test_csel_compares_integers():
    registers, rows = three("d")
    run = Bare(f"csel (8) (lt)f0.0 r40.0<1>:d {SOURCES.format('d')}", target=XE_LP, **registers)
    assert run.list(40, "d") == [a if c < 0 else b for a, b, c in rows]


@pytest.mark.parametrize(("bits", "any_", "all_"), [(0, 0, 0), (1 << 20, 1, 0), (2**32 - 1, 1, 1)])
def test_predicates_over_all_lanes(bits, any_, all_):
    text = f"""(W) mov (1) f3.0<1>:ud {bits:#x}:ud
        (f3.0.any) mov (32) r40.0<1>:d 1:w
        (f3.0.all) mov (32) r42.0<1>:d 1:w"""
    assert Bare(text, target=XE2).list(40, "d", 64) == [any_] * 32 + [all_] * 32


def test_the_upper_lanes_read_their_sources_before_the_lower_write():
    values = typed("d", *range(48))
    text = "add (32) r11.0<1>:d r10.0<1;1,0>:d 100:w"
    assert Bare(text, target=XE2, r10=values).list(11, "d", 32) == [*range(100, 132)]


def test_a_jump_by_a_register_counts_from_itself():
    text = """(W) jmpi r10.0<0;1,0>:d
        mov (8) r40.0<1>:d 1:w
        sync.nop null {A@1}
        mov (8) r41.0<1>:d 2:w"""
    run = Bare(text, target=XE_HPG, r10=typed("d", 32))
    assert (run.list(40, "d", 1), run.list(41, "d", 1), run.outcome.instructions) == ([0], [2], 3)


def test_the_large_register_file():
    run = Bare("mov (16) r255.0<1>:d 3:w", target=XE2.with_grf_count(256))
    assert run.list(255, "d", 16) == [3] * 16


def test_conversions_of_bfloats():
    bits = [0x3F80_8000, 0x3F81_8000, 0x3F80_8001, 0x7F7F_FFFF, 0xFF80_0001, 0x0001_0000, 0, 0]
    text = "mov (8) r40.0<1>:bf r10.0<1;1,0>:f\nmov (8) r41.0<1>:f r40.0<1;1,0>:bf"
    run = Bare(text, target=XE_HPG, r10=typed("ud", *bits))
    wanted = [0x3F80, 0x3F82, 0x3F81, 0x7F80, 0xFFC0, 0x0001, 0, 0]
    assert run.list(40, "uw") == wanted
    assert run.list(41, "ud") == [each << 16 for each in wanted]


@pytest.mark.parametrize(("target", "lanes"), [(XE_HPG, 8), (XE2, 16)])
def test_dpas(target, lanes):
    generator = np.random.default_rng(1)
    a = generator.integers(-128, 128, (3, 32), np.int8)
    b = generator.integers(0, 256, (32, lanes), np.uint8)
    c = generator.integers(-1000, 1000, (3, lanes), np.int32)
    packed = b.reshape(8, 4, lanes).transpose(0, 2, 1)
    text = f"dpas.8x3 ({lanes}) r10:d r10:d r20:ub r30.0:b"
    run = Bare(text, target=target, r10=c.ravel(), r20=packed.ravel(), r30=a.ravel())
    assert run.list(10, "d", 3 * lanes) == (c + a.astype(int) @ b).ravel().tolist()


@pytest.mark.parametrize(
    ("target", "text", "reason"),
    [
        (XE2, "srnd (16) r2.0<1>:hf r4.0<1;1,0>:f r6.0<1;1,0>:f", "this opcode is not simulated"),
        (XE2, "mov (16) r2.0<1>:bf8 r4.0<1;1,0>:hf", "the type bf8 is not simulated here"),
        (XE2, "add (16) r2.0<1>:bf r4.0<1;1,0>:bf 1.0:f", "the type bf is not simulated here"),
        (XE2, "dpas.8x8 (16) r2:f r2:f r20:tf32 r30.0:tf32", "not simulated for these types"),
        (XE_HPG, "dpasw.8x8 (8) r2:d r2:d r20:b r30.0:b", "it needs two fused threads"),
        (XE_HPG, "sync.host null", "there is no host to notify the thread"),
        (XE_LP, "mov (8) r2.0<1>:f acc2.0<1;1,0>:f", "reading acc2 is not simulated"),
    ],
)
def test_what_is_not_modelled_is_refused(target, text, reason):
    with pytest.raises(UnsupportedError, match=reason) as caught:
        Bare(text, target=target)
    assert text.split()[0] in caught.value.message and caught.value.line == 1


@pytest.mark.parametrize("limit", range(1, 9))
def test_a_run_can_stop_among_instructions_that_only_wait(limit):
    counting = "(W) add (1) r2.0<1>:d r2.0<0;1,0>:d 1:w\n"
    text = (counting + "sync.nop null {A@1}\n" * 2) * 3
    executable = Executable(parse_assembly(text, "", XE2), target=XE2)
    machine = Machine(executable.code, bare_dispatch(executable, None), 100)
    while machine.executed < limit:
        machine.advance(limit - machine.executed)
    assert machine.thread_record(0)["instruction"] == limit
    assert machine.registers(0)[128] == (limit + 2) // 3
    while machine.advance(2) is not Status.FINISHED:
        pass
    assert (machine.executed, machine.registers(0)[128]) == (9, 3)
