"""Integer opcodes, against Python's unbounded integers."""

import operator
import random

import numpy as np
import pytest

from tests.sim.harness import DTYPES, Bare, typed

TYPES = ["ub", "b", "uw", "w", "ud", "d", "uq", "q"]
MODIFIERS = {"": operator.pos, "-": operator.neg, "(abs)": abs, "-(abs)": lambda x: -abs(x)}
RELATIONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}


def awkward(generator, suffix):
    limits = np.iinfo(DTYPES[suffix])
    edges = [limits.min, limits.max, 0, 1, limits.max // 2 + 1, max(limits.min, -1)]
    picks = [generator.randint(limits.min, limits.max) for _ in range(3)]
    return generator.choices(edges + picks, k=8)


def fitted(number, suffix, saturate):
    limits = np.iinfo(DTYPES[suffix])
    if saturate:
        return min(max(number, limits.min), limits.max)
    return (number - limits.min) % 2**limits.bits + limits.min


def random_sources(generator, types):
    """Their text, their registers, and the numbers that each channel means."""
    texts, registers, numbers = [], {}, []
    for register in (10, 20):
        suffix, modifier = generator.choice(types), generator.choice([*MODIFIERS])
        values = awkward(generator, suffix)
        if register == 20 and generator.random() < 0.3 and suffix[-1] != "b":
            texts.append(f"{values[0]}:{suffix}")
            numbers.append([values[0]] * 8)
        else:
            texts.append(f"{modifier}r{register}.0<4;4,1>:{suffix}")
            registers[f"r{register}"] = typed(suffix, *values)
            numbers.append([*map(MODIFIERS[modifier], values)])
    return texts, registers, [*zip(*numbers, strict=True)]


@pytest.mark.parametrize(
    ("head", "function", "types"),
    [
        ("mov (8)", lambda a, b: a, TYPES),
        ("add (8)", operator.add, TYPES),
        ("mul (8)", operator.mul, TYPES[:6]),
        ("avg (8)", lambda a, b: a + b + 1 >> 1, TYPES[:6]),
        ("sel (8) (lt)f0.0", min, TYPES),
        ("sel (8) (ge)f0.0", max, TYPES),
    ],
)
def test_results_are_exact_and_then_wrap_or_saturate(head, function, types):
    generator = random.Random(head)
    for _ in range(300):
        texts, registers, pairs = random_sources(generator, types)
        dst, saturate = generator.choice(TYPES), generator.random() < 0.5
        sources = " ".join(texts[: 1 if head.startswith("mov") else 2])
        text = f"{head} {'(sat)' * saturate}r2.0<1>:{dst} {sources}"
        expected = [fitted(function(*pair), dst, saturate) for pair in pairs]
        assert Bare(text, **registers).list(2, dst) == expected, text


def test_cmp_compares_numbers_of_any_two_types():
    generator = random.Random(1)
    for _ in range(400):
        texts, registers, pairs = random_sources(generator, TYPES)
        name, dst = generator.choice([*RELATIONS]), generator.choice(["w", "d", "q"])
        text = f"cmp (8) ({name})f1.1 r2.0<1>:{dst} {' '.join(texts)}"
        run = Bare(f"{text}\nmov (1) r6.0<1>:uw f1.1<0;1,0>:uw", **registers)
        truths = [RELATIONS[name](*pair) for pair in pairs]
        assert run.list(2, dst) == [-truth for truth in truths], text
        assert run.list(6, "uw", 1) == [sum(truth << n for n, truth in enumerate(truths))], text


@pytest.mark.parametrize("opcode", ["shl", "shr", "asr"])
def test_shifts_extend_first_and_mask_the_count(opcode):
    generator = random.Random(opcode)
    for _ in range(200):
        source, dst = generator.choices(TYPES, k=2)
        values, counts = awkward(generator, source), generator.choices(range(70), k=8)
        bits, saturate = 64 if "q" in source + dst else 32, generator.random() < 0.3
        shift = {
            "shl": operator.lshift,
            "shr": lambda value, count, bits=bits: value % 2**bits >> count,
            "asr": operator.rshift,
        }[opcode]
        text = (
            f"{opcode} (8) {'(sat)' * saturate}r2.0<1>:{dst} r10.0<4;4,1>:{source} r20.0<8;8,1>:ud"
        )
        run = Bare(text, r10=typed(source, *values), r20=typed("ud", *counts))
        results = [shift(value, count % bits) for value, count in zip(values, counts, strict=True)]
        assert run.list(2, dst) == [fitted(each, dst, saturate) for each in results], text


A, B, C = "r10.0<4;4,1>", "r11.0<4;4,1>", "r12.0<4;4,1>"
TERNARY = "r10.0<2;1>:{0} r11.0<2;1>:{0} r12.0<1>:{0}"
ALL = 0xFFFF_FFFF


@pytest.mark.parametrize(
    ("text", "type", "sources", "expected"),
    [
        (f"and (4) r2.0<1>:ud ~{A}:ud {B}:ud", "ud", [(1, 2, 3, 4), (7,) * 4], (6, 5, 4, 3)),
        (f"or (4) r2.0<1>:ud {A}:ud 0x10:uw", "ud", [(1, 2, 16, 0)], (17, 18, 16, 16)),
        (f"xor (4) r2.0<1>:d {A}:d -1:w", "d", [(0, -1, 5, -6)], (-1, 0, -6, 5)),
        (f"not (4) r2.0<1>:w {A}:w", "w", [(0, -1, 5, -6)], (-1, 0, -6, 5)),
        (f"lzd (4) r2.0<1>:ud {A}:ud", "ud", [(0, 1, ALL, 256)], (32, 31, 0, 23)),
        (f"fbh (4) r2.0<1>:ud {A}:ud", "ud", [(0, 1, ALL, 256)], (ALL, 31, 0, 23)),
        (f"fbh (4) r2.0<1>:d {A}:d", "d", [(0, -1, -2, 256)], (-1, -1, 31, 23)),
        (f"fbl (4) r2.0<1>:ud {A}:ud", "ud", [(0, 1, 1 << 31, 12)], (ALL, 0, 31, 2)),
        (f"cbit (4) r2.0<1>:ud {A}:ud", "ud", [(0, 7, ALL, 256)], (0, 3, 32, 1)),
        (f"bfrev (4) r2.0<1>:ud {A}:ud", "ud", [(0, 1, 6, ALL)], (0, 1 << 31, 3 << 29, ALL)),
        (
            f"bfi1 (4) r2.0<1>:ud {A}:ud {B}:ud",
            "ud",
            [(4, 0, 32, 8), (8, 3, 0, 28)],
            (0xF00, 0, 0, 15 << 28),
        ),
        (
            f"bfi2 (4) r2.0<1>:ud {TERNARY.format('ud')}",
            "ud",
            [(0xF00, 0, 0xFF, ALL), (0x1A, 5, 0x123, 9), (0x1111, 7, 0xAAAA, 1)],
            (0x1A11, 7, 0xAA23, 9),
        ),
        (
            f"bfe (4) r2.0<1>:ud {TERNARY.format('ud')}",
            "ud",
            [(4, 0, 8, 1), (4, 4, 28, 0), (0xABC, ALL, ALL, 3)],
            (0xB, 0, 0xF, 1),
        ),
        (
            f"bfe (4) r2.0<1>:d {TERNARY.format('d')}",
            "d",
            [(4, 0, 8, 4), (4, 4, 28, 0), (0xABC, -1, -(1 << 31), 7)],
            (-5, 0, -8, 7),
        ),
        (
            f"math.iqot (4) r2.0<1>:d {A}:d {B}:d",
            "d",
            [(7, -7, -(2**31), 1), (2, 2, -1, 0)],
            (3, -3, -(2**31), -1),
        ),
        (
            f"math.irem (4) r2.0<1>:d {A}:d {B}:d",
            "d",
            [(7, -7, -(2**31), 5), (-2, 2, -1, 0)],
            (1, -1, 0, 5),
        ),
        (f"math.iqot (2) r2.0<1>:ud {A}:ud {B}:ud", "ud", [(ALL, 9), (2, ALL)], (ALL // 2, 0)),
        (f"math.idiv (2) r2.0<1>:d {A}:d {B}:d", "d", [(17, -9), (5, 4)], (3, -2, *[0] * 6, 2, -1)),
        (f"sad2 (4) r2.0<1>:w {A}:w {B}:w", "w", [(1, 9, 5, 5), (4, 2, 5, 6)], (10, 10, 1, 1)),
        (
            f"mov (4) acc0.0<1>:w 100:w\nsada2 (4) r2.0<1>:w {A}:w {B}:w",
            "w",
            [(1, 9, 5, 5), (4, 2, 5, 6)],
            (110, 110, 101, 101),
        ),
        (
            f"addc (2) r2.0<1>:ud {A}:ud {B}:ud {{AccWrEn}}\nmov (2) r2.2<1>:ud acc0.0<2;2,1>:ud",
            "ud",
            [(ALL, 5), (2, 6)],
            (1, 11, 1, 0),
        ),
        (
            f"subb (2) r2.0<1>:ud {A}:ud {B}:ud {{AccWrEn}}\nmov (2) r2.2<1>:ud acc0.0<2;2,1>:ud",
            "ud",
            [(1, 6), (2, 6)],
            (ALL, 0, 1, 0),
        ),
        (  # the accumulator keeps the bits that a word would lose
            f"mul (2) acc0.0<1>:w {A}:w {A}:w\nmac (2) (sat)r2.0<1>:w {B}:w {C}:w",
            "w",
            [(300, 256), (-300, 1), (299, 1)],
            (300, 32767),
        ),
        (
            f"add (2) null<1>:d {A}:d 1:w {{AccWrEn}}\nmov (2) r2.0<1>:d acc0.0<2;2,1>:d",
            "d",
            [(4, 8)],
            (5, 9),
        ),
        ("mov (8) r2.0<1>:w 0x89AB7210:v", "w", [], (0, 1, 2, 7, -5, -6, -7, -8)),
        ("mov (16) r2.0<1>:uw 0xFEDC3210:uv", "uw", [], (0, 1, 2, 3, 12, 13, 14, 15) * 2),
        ("mov (4) r2.0<1>:ud 0x0C080400:uv", "ud", [], (0, 4, 8, 12)),
    ],
)
def test_an_opcode_gives_its_known_values(text, type, sources, expected):
    registers = {f"r{10 + n}": typed(type, *values) for n, values in enumerate(sources)}
    assert Bare(text, **registers).list(2, type, len(expected)) == [*expected]


@pytest.mark.parametrize("type", ["d", "ud"])
def test_mach_gives_the_high_half_only_after_its_mul(type):
    generator = random.Random(type)
    a, b = (
        awkward(generator, type),
        [generator.randrange(1 << 20, 1 << 31) | 0x8000 for _ in range(8)],
    )
    b[0], a[1] = fitted(-12345, type, False), 2**31 - 1
    registers = {"r10": typed(type, *a), "r11": typed(type, *b)}
    mul = f"mul (8) acc0.0<1>:{type} r10.0<8;8,1>:{type} r11.0<16;8,2>:uw\n"
    mach = f"""mach (8) r2.0<1>:{type} r10.0<8;8,1>:{type} r11.0<8;8,1>:{type} {{AccWrEn}}
               mov (8) r3.0<1>:ud acc0.0<8;8,1>:ud"""
    products = [*map(operator.mul, a, b)]
    run = Bare(mul + mach, **registers)
    assert run.list(2, type) == [product >> 32 for product in products]
    assert run.list(3, "ud") == [product & ALL for product in products]
    assert Bare(mach, **registers).list(2, type) != run.list(2, type)
