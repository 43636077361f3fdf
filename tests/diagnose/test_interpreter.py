"""The interpreter and the simulator agree on each opcode, for values at the edges of each type.

Each kernel is GBE IR, so that LLVM cannot choose other opcodes.
"""

import itertools

import numpy as np
import pytest

from backend.diagnose.interpreter.lanes import dtype_of
from backend.diagnose.interpreter.schedule import ranks_by_nesting
from backend.diagnose.verdict import VerdictKind
from backend.ir import opcodes
from backend.ir.function import Block, Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type
from backend.isa.targets import GEN9
from tests.diagnose.helpers import bisected

COUNT = 208  # work-items: thirteen to a group, so that no thread is full
NUMBERS = [type for type in Type if type.is_integer or type.is_float]
INTEGERS = [type for type in NUMBERS if type.is_integer]
FLOATS = [type for type in NUMBERS if type.is_float]


def edges(type, seed):
    dtype, random = dtype_of(type), np.random.default_rng(seed)
    if type.is_float:
        limits = np.finfo(dtype)
        special = [0, np.inf, np.nan, limits.max, limits.smallest_subnormal, limits.tiny, 1, 2.5]
        values = np.array([*special, *random.uniform(0, 9, 8), 127.5, 256, 40000], dtype)
        values = np.concatenate([values, -values])
    else:
        limits = np.iinfo(dtype)
        special = np.array([0, 1, 2, 7, limits.min, limits.max, limits.max - 1], dtype)
        values = np.concatenate([special, ~special, np.frombuffer(random.bytes(32), dtype)])
    padded = np.zeros(COUNT, np.uint64)
    padded[:] = random.choice(values, COUNT).view(f"u{dtype.itemsize}")
    return padded


def kernel_of(type, lines, attributes="", count=COUNT):
    """Each line makes %r, a value of the paired type, from %a, %b and %c."""
    text = [".version 1", ".decl_function k", *(f".decl_arg.global {n} ulong*" for n in "abco")]
    text += [
        attributes,
        ".decl_input.word %l local_id",
        ".decl_input.dword %g group_id",
        "LABEL $0",
    ]
    text += [
        "CVT.uint32.uint16 %w %l",
        "MUL.int32 %m %g 13",
        "ADD.int32 %i %m %w",
        "SHL.int32 %at %i 3",
    ]
    for index, name in enumerate("abc"):
        text.append(f"LOAD.int32.global.aligned {{%{name}0 %{name}1}} %at bti:{index}")
        text.append(f"BITCAST.int64.int32 {{%{name}2}} {{%{name}0 %{name}1}}")
        narrow = "MOV.int64" if type.family is Family.QWORD else f"CVT.int{type.family}.int64"
        text.append(f"{narrow} %{name} %{name}2")
    for n, (result, line) in enumerate(lines):
        text += [line.replace("%r", f"%r{n}").replace("%t", f"%t{n}")]
        wide = "MOV.int64" if result.family is Family.QWORD else f"CVT.uint64.uint{result.family}"
        text += [f"{wide} %x{n} %r{n}", f"BITCAST.int32.int64 {{%y{n} %z{n}}} {{%x{n}}}"]
        text += [f"ADD.int32 %o{n} %at {8 * count * n}"]
        text += [f"STORE.int32.global.aligned %o{n} {{%y{n} %z{n}}} bti:3"]
    return "\n".join([*text, "RET"])


def agrees(type, lines, attributes="", sources=None, **settings):
    inputs = sources or [edges(type, seed) for seed in range(3)]
    out = np.zeros(COUNT * len(lines), np.uint64)
    verdict = bisected(kernel_of(type, lines, attributes), (COUNT, 13), *inputs, out, **settings)
    assert verdict.kind is VerdictKind.SAME, (verdict.headline, verdict.details, verdict.evidence)


def plain(type, names):
    def operands(opcode):
        return "%a %b %c" if opcode is Opcode.MAD else "%a %b" if opcode in opcodes.BINARY else "%a"

    return [(type, f"{n}.{type.text} %r {operands(Opcode[n])}") for n in names.split()]


def comparisons(type):
    names = sorted(opcode.name for opcode in opcodes.COMPARISONS)
    return [(Type.INT32, f"{n}.{type.text} %t %a %b\nSEL.int32 %r %t 1 2") for n in names]


def ids(value):
    return getattr(value, "text", None)


@pytest.mark.parametrize("type", INTEGERS, ids=ids)
def test_integers(type):
    lines = plain(type, "ADD SUB MUL AND OR XOR MIN MAX ABS ADDSAT SUBSAT MUL_HI") + comparisons(
        type
    )
    lines += plain(type, "BFREV CBIT FBL LZD") if type is Type.UINT32 else []
    for name in ("SHL", "ASR" if type.is_signed else "SHR"):
        count = f"AND.{type.text} %t %b {type.family - 1}"
        lines.append((type, f"{count}\n{name}.{type.text} %r %a %t"))
    for name in ("DIV", "REM"):  # by neither 0 nor -1
        divisor = f"AND.{type.text} %tx %b {type.family.mask - 1}\nOR.{type.text} %t %tx 2"
        lines.append((type, f"{divisor}\n{name}.{type.text} %r %a %t"))
    agrees(type, lines)


@pytest.mark.parametrize("attributes", ["", ".denormals flushed"])
@pytest.mark.parametrize("type", FLOATS, ids=ids)
def test_floats(type, attributes):
    names = "ADD SUB MUL MAD MIN MAX ABS"
    if type is not Type.DOUBLE:
        names += " DIV SQR RSQ RCP SIN COS LOG EXP POW RNDD RNDE RNDU RNDZ"
    lines = plain(type, names) + comparisons(type) + [(type, f"SUB.{type.text} %r -0.0 %a")]
    agrees(type, lines, attributes)


def test_a_mad_of_floats_rounds_once_where_doubles_would_round_twice():
    """The product lies a hair beyond half of the addend's last place."""
    terms = np.float32([1 + 2**-12, 2**-24 * (1 - 2**-12 + 2**-24), 1]).view(np.uint32)
    sources = [np.full(COUNT, bits, np.uint64) for bits in terms]
    agrees(Type.FLOAT, plain(Type.FLOAT, "MAD"), sources=sources)


@pytest.mark.parametrize("old", NUMBERS, ids=ids)
def test_conversions(old):
    def converted(name, types):
        return [(new, f"{name}.{new.text}.{old.text} %r %a") for new in types]

    if old.is_integer:
        others = [new for new in NUMBERS if new.is_float or new.family is not old.family]
        agrees(old, converted("CVT", others) + converted("SAT_CVT", [Type.INT32, Type.UINT32]))
    else:
        saturated = {Type.FLOAT: [*INTEGERS[2:], old], Type.DOUBLE: INTEGERS[4:]}.get(old, [])
        lines = converted("CVT", set(FLOATS) - {old}) + converted("SAT_CVT", saturated)
        agrees(old, lines, ".denormals flushed")


@pytest.mark.parametrize("simd", [8, 16])
@pytest.mark.parametrize("type", [Type.INT32, Type.UINT64, Type.FLOAT], ids=ids)
def test_across_lanes(type, simd):
    names = map("_".join, itertools.product(("REDUCE", "SCAN", "PRESCAN"), ("ADD", "MIN", "MAX")))
    lines = plain(type, " ".join(names))
    lines.append((Type.UINT32, "AND.int32 %t %b0 3\nSIMD_SHUFFLE.uint32 %r %a0 %t"))
    floats = np.random.default_rng(1).standard_normal((3, COUNT)).astype(np.float32)
    sources = [*floats.view(np.uint32).astype(np.uint64)] if type.is_float else None
    agrees(type, lines, sources=sources, simd=simd)


def test_lanes_finish_a_loop_before_any_goes_on_however_the_blocks_are_listed():
    def block(label, *targets):
        return Block(label, (Instruction(Opcode.BRA, Type.BOOL, (), (), None, labels=targets),))

    function = Function("k", GEN9, (), {}, (block(0, 3), block(1), block(2, 3), block(3, 1, 2)))
    for last_arm_first in (False, True):
        ranks = ranks_by_nesting(function, last_arm_first)
        assert sorted(ranks, key=ranks.get) == [(0, 3), (3, 2), (2, 3), (3, 1)]
