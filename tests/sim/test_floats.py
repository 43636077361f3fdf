"""Float opcodes and conversions, against exact fractions."""

import math
import operator
import random
from fractions import Fraction

import numpy as np
import pytest

from tests.sim.harness import DTYPES, KEEP_DENORMALS, Bare, typed

NEAREST, UP, DOWN, TOWARD_ZERO = MODES = range(4)
NAN, INF = math.nan, math.inf


def in_mode(mode):
    return f"(W) mov (1) cr0.0<1>:ud {0x4C0 | mode << 4}:ud\n"


def rounded(exact, suffix, mode):
    """A fraction as the float that IEEE 754 prescribes."""
    format = np.finfo(DTYPES[suffix])
    if exact == 0:
        return 0.0
    size = abs(exact)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, format.minexp) - format.nmant)
    away = mode == (UP if exact > 0 else DOWN)
    size = unit * (round if mode == NEAREST else math.ceil if away else math.floor)(size / unit)
    if size > Fraction(float(format.max)):
        size = INF if away or mode == NEAREST else float(format.max)
    return float(size) if exact > 0 else -float(size)


def finite_floats(generator, suffix):
    """Any bits, numbers near each other, and the format's extremes."""
    dtype, format = DTYPES[suffix], np.finfo(DTYPES[suffix])
    wild = np.frombuffer(generator.randbytes(8 * dtype.itemsize), dtype)
    near = [generator.uniform(-4, 4) for _ in range(12)]
    edges = [format.max, -format.max, format.smallest_subnormal, -format.tiny, 1, 0]
    return typed(suffix, *generator.choices([*wild[np.isfinite(wild)], *near, *edges], k=8))


def fractions(values):
    return [Fraction(each) for each in values.tolist()]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("suffix", ["hf", "f", "df"])
def test_arithmetic_rounds_once(suffix, mode):
    generator = random.Random(f"{suffix}{mode}")
    a, b = f"r10.0<4;4,1>:{suffix}", f"r12.0<4;4,1>:{suffix}"
    text = f"""add (8) r2.0<1>:{suffix} {a} -{b}
               mul (8) r4.0<1>:{suffix} (abs){a} {b}
               mad (8) r6.0<1>:{suffix} r14.0<2;1>:{suffix} r10.0<2;1>:{suffix} r12.0<1>:{suffix}"""
    functions = {
        2: lambda a, b, c: a - b,
        4: lambda a, b, c: abs(a) * b,
        6: lambda a, b, c: a * b + c,
    }
    for _ in range(100):
        sources = [finite_floats(generator, suffix) for _ in range(3)]
        run = Bare(in_mode(mode) + text, r10=sources[0], r12=sources[1], r14=sources[2])
        for register, function in functions.items():
            exact = map(function, *map(fractions, sources))
            assert run.list(register, suffix) == [rounded(x, suffix, mode) for x in exact], sources


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("dst", ["hf", "f", "df"])
def test_conversions_to_float_round_once(dst, mode):
    generator = random.Random(f"{dst}{mode}")
    for source, dtype in [*DTYPES.items()] * 12:
        if dtype.kind == "f":
            values = finite_floats(generator, source)
        else:
            values = np.frombuffer(generator.randbytes(8 * dtype.itemsize), dtype)
            values = values >> dtype.type(generator.choice([0, 4 * dtype.itemsize]))
        run = Bare(f"{in_mode(mode)}mov (8) r2.0<1>:{dst} r10.0<4;4,1>:{source}", r10=values)
        assert run.list(2, dst) == [rounded(x, dst, mode) for x in fractions(values)], values


@pytest.mark.parametrize("source", ["hf", "f", "df"])
@pytest.mark.parametrize("dst", ["ub", "b", "uw", "w", "ud", "d", "uq", "q"])
def test_conversions_to_integer_truncate_and_clamp(source, dst):
    limits = np.iinfo(DTYPES[dst])
    with np.errstate(over="ignore"):
        values = typed(
            source, NAN, INF, -INF, 1.9, -1.9, 200.5, limits.max + 1.0, limits.max * 0.75
        )
    expected = [0, *(int(min(max(x, limits.min), limits.max)) for x in values[1:].tolist())]
    run = Bare(f"{in_mode(UP)}mov (8) r2.0<1>:{dst} r10.0<4;4,1>:{source}", r10=values)
    assert run.list(2, dst) == expected


@pytest.mark.parametrize("mode", MODES)
def test_signs_of_zero(mode):
    text = """add (2) r2.0<1>:f r10.0<2;2,1>:f -r10.0<2;2,1>:f
              mul (2) r2.2<1>:f r10.0<2;2,1>:f 0.0:f"""
    result = Bare(in_mode(mode) + text, r10=typed("f", 1, -1)).read(2, "f", 4)
    assert np.signbit(result).tolist() == [mode == DOWN, mode == DOWN, False, True]


@pytest.mark.parametrize(("suffix", "bit"), [("df", 0x40), ("f", 0x80), ("hf", 0x400)])
@pytest.mark.parametrize("keeps", [False, True])
def test_each_type_has_its_own_denormal_bit(suffix, bit, keeps):
    tiny = np.finfo(DTYPES[suffix]).tiny
    a, b = f"r10.0<2;2,1>:{suffix}", f"r11.0<2;2,1>:{suffix}"
    text = f"""(W) mov (1) cr0.0<1>:ud {bit if keeps else 0x4C0 ^ bit}:ud
               mul (2) r2.0<1>:{suffix} {a} {b}
               mov (2) r3.0<1>:{suffix} {a}"""
    run = Bare(text, r10=typed(suffix, -tiny / 2, tiny), r11=typed(suffix, 4, 0.5))
    expected = typed(suffix, -2 * tiny, tiny / 2) if keeps else typed(suffix, -0.0, 0)
    assert run.read(2, suffix, 2).tobytes() == expected.tobytes()
    assert run.list(3, suffix, 2) == [-tiny / 2, tiny]


def test_one_instruction_obeys_each_mode_that_it_meets():
    text = """again:
              mov (1) r[a0.0,64]<1>:f r10.0<0;1,0>:d
              add (1) a0.0<1>:uw a0.0<0;1,0>:uw 4:uw
              add (1) cr0.0<1>:ud cr0.0<0;1,0>:ud 0x10:uw
              cmp (1) (lt)f0.0 null<1>:uw a0.0<0;1,0>:uw 16:uw
              (f0.0) jmpi again"""
    run = Bare(text, r10=typed("d", 2**24 + 1))
    assert run.list(2, "f", 4) == [2**24, 2**24 + 2, 2**24, 2**24]


@pytest.mark.parametrize("name", ["eq", "ne", "lt", "le", "gt", "ge"])
@pytest.mark.parametrize("suffix", ["hf", "f", "df"])
def test_only_ne_holds_for_nan(name, suffix):
    a, b = (
        typed(suffix, 1, 2, 2, NAN, 1, NAN, 0.0, -INF),
        typed(suffix, 2, 2, 1, 1, NAN, NAN, -0.0, 0),
    )
    sources = f"r10.0<4;4,1>:{suffix} r12.0<4;4,1>:{suffix}"
    run = Bare(f"cmp (8) ({name})f0.0 r2.0<1>:d {sources}", r10=a, r12=b)
    assert (run.read(2, "d") == -1).tolist() == getattr(operator, name)(a, b).tolist()


A, B = "r10.0<4;4,1>:f", "r11.0<4;4,1>:f"
TERNARY = "r10.0<2;1>:f r11.0<2;1>:f r12.0<1>:f"
HALVES = (-1.5, 2.5, -0.25, 3.75)


@pytest.mark.parametrize(
    ("text", "sources", "expected"),
    [
        (f"mov (4) (sat)r2.0<1>:f {A}", [(NAN, -0.0, 0.5, 7)], (0, 0, 0.5, 1)),
        (f"add (2) (sat)r2.0<1>:f {A} 0.5:f", [(0.25, 0.75)], (0.75, 1)),
        (f"mov (2) r2.0<1>:f -(abs){A}", [(0.0, -2)], (-0.0, -2)),
        (
            f"sel (4) (lt)f0.0 r2.0<1>:f {A} {B}",
            [(1, NAN, 5, NAN), (2, 3, NAN, NAN)],
            (1, 3, 5, NAN),
        ),
        (f"sel (4) (ge)f0.0 r2.0<1>:f {A} {B}", [(1, NAN, 5, 4), (2, 3, NAN, 3)], (2, 3, 5, 4)),
        (
            f"cmpn (4) (lt)f0.0 null<1>:f {A} {B}\n(f0.0) sel (4) r2.0<1>:f {A} {B}",
            [(1, NAN, 5, 4), (2, 3, NAN, 3)],
            (1, 3, 5, 3),
        ),
        (
            f"csel (4) (gt)f0.0 r2.0<1>:f {TERNARY}",
            [(1,) * 4, (2,) * 4, (3, 0, -3, NAN)],
            (1, 2, 2, 2),
        ),
        (f"rndd (4) r2.0<1>:f {A}", [HALVES], (-2, 2, -1, 3)),
        (f"rndu (4) r2.0<1>:f {A}", [HALVES], (-1, 3, -0.0, 4)),
        (f"rnde (4) r2.0<1>:f {A}", [HALVES], (-2, 2, -0.0, 4)),
        (f"rndz (4) r2.0<1>:f {A}", [HALVES], (-1, 2, -0.0, 3)),
        (f"frc (4) r2.0<1>:f {A}", [HALVES], (0.5, 0.5, 0.75, 0.75)),
        (f"lrp (2) r2.0<1>:f {TERNARY}", [(0.25, 1), (8, 3), (4, 9)], (5, 3)),
        (f"mov (2) acc0.0<1>:f 1.0:f\nmac (2) r2.0<1>:f {A} {B}", [(2, 3), (4, -5)], (9, -14)),
        (f"dp2 (4) r2.0<1>:f {A} {B}", [(1, 2, 3, 4), (1, 10, 100, 1000)], (21,) * 4),
        (f"dp3 (4) r2.0<1>:f {A} {B}", [(1, 2, 3, 4), (1, 10, 100, 1000)], (321,) * 4),
        (f"dph (4) r2.0<1>:f {A} {B}", [(1, 2, 3, 4), (1, 10, 100, 1000)], (1321,) * 4),
        (
            f"dp4 (8) r2.0<1>:f {A} {B}",
            [range(1, 9), (1, 10, 100, 1000) * 2],
            (4321,) * 4 + (8765,) * 4,
        ),
        (f"line (4) r2.0<1>:f r10.0<0;1,0>:f {B}", [(2, 0, 0, 5), (0, 1, 2, 3)], (5, 7, 9, 11)),
        (
            "pln (16) r2.0<1>:f r10.0<0;1,0>:f r11.0<8;8,1>:f",
            [(1, 10, 0, 0.5), range(8), (1,) * 8, range(8), (2,) * 8],
            [x + y + 0.5 for y in (10, 20) for x in range(8)],
        ),
        ("mov (4) r2.0<1>:f 0xB0783000:vf", [], (0, 1, 24, -1)),
        (f"math.inv (4) r2.0<1>:f {A}", [(4, 0, -0.0, INF)], (0.25, INF, -INF, 0)),
        (f"math.sqt (4) r2.0<1>:f {A}", [(9, -1, 0, INF)], (3, NAN, 0, INF)),
        (f"math.rsqt (2) r2.0<1>:f {A}", [(16, 0)], (0.25, INF)),
        (f"math.log (4) r2.0<1>:f {A}", [(8, 0.5, 0, -1)], (3, -1, -INF, NAN)),
        (f"math.exp (4) r2.0<1>:f {A}", [(3, -1, 200, -INF)], (8, 0.5, INF, 0)),
        (f"math.sin (2) r2.0<1>:f {A}", [(0, 1)], (0, math.sin(1))),
        (f"math.cos (2) r2.0<1>:f {A}", [(0, 1)], (1, math.cos(1))),
        (f"math.pow (2) r2.0<1>:f {A} {B}", [(-2, 9), (3, 0.5)], (8, 3)),
        (f"math.fdiv (2) r2.0<1>:f {A} {B}", [(1, 41), (4, 41)], (0.25, 1 - 2**-24)),
        (
            """math.invm (2) (eo)f0.0 r2.mme0:f r10.nomme:f r11.nomme:f
               (~f0.0) mov (2) r2.0<1>:f 0.0:f""",
            [(1, 41), (3, 41)],
            (1 / 3, 1),
        ),
        ("math.rsqtm (2) (eo)f0.0 r2.mme0:f r10.nomme:f", [(2, 9)], (math.sqrt(2), 3)),
        (
            "madm (2) r2.mme1:f r10.nomme:f -r11.mme0:f r12.nomme:f",
            [(1, 2), (3, 4), (5, 6)],
            (-14, -22),
        ),
        (
            f"mov (2) r13.0<2>:hf {B}\nadd (2) r2.0<1>:f {A} r13.0<2;1,0>:hf",
            [(2**-20, 1), (1, 0.5)],
            (1 + 2**-20, 1.5),
        ),
    ],
)
def test_an_opcode_gives_its_known_values(text, sources, expected):
    registers = {f"r{10 + n}": typed("f", *values) for n, values in enumerate(sources)}
    result = Bare(KEEP_DENORMALS + text, **registers).read(2, "f", len(expected))
    assert [*map(repr, result)] == [*map(repr, typed("f", *expected))]


def test_conversions_keep_half_denormals_in_every_mode():
    text = "mov (1) r2.0<1>:hf r10.0<0;1,0>:f\nmov (1) r3.0<1>:f r2.0<0;1,0>:hf"
    assert Bare(text, r10=typed("f", 2**-24)).list(3, "f", 1) == [2**-24]
