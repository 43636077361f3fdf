"""The passes that stand in for what a target lacks give the interpreter's results, bit for bit."""

import itertools
import re
from dataclasses import replace

import numpy as np
import pytest

import gbetui
from backend.abi.launch import make_launch
from backend.diagnose.fusion import Fusions
from backend.diagnose.interpreter.lanes import dtype_of
from backend.diagnose.places import stand_in_for
from backend.diagnose.stages import IrStage, SearchInputs
from backend.frontend.builtins.library import LIBRARY
from backend.frontend.clang import compile_opencl
from backend.frontend.options import BuildOptions
from backend.ir import opcodes
from backend.ir.opcodes import Opcode
from backend.ir.parser import parse_functions
from backend.ir.passes.longs.split import split_longs
from backend.ir.passes.lower import lower_operations
from backend.ir.passes.math_unit import divide_by_reciprocal
from backend.ir.passes.surfaces import assign_surfaces
from backend.ir.types import Family, Type
from backend.ir.verifier import verify
from backend.isa.targets import XE2, XE_HPG, XE_LPG
from backend.pipeline import CompileOptions, compile_gbe
from backend.sim.control import RunControl
from tests.diagnose.test_interpreter import INTEGERS, ids, kernel_of

LONGS = (Type.INT64, Type.UINT64)
TARGETS = pytest.mark.parametrize("target", [XE_LPG, XE2], ids=lambda target: target.name)
GROUPS = 160
ITEMS = 13 * GROUPS
CONSTANTS = (0, 1, 5, -1, -7, 1 << 31, (1 << 32) - 1, 1 << 32, 3 << 40, (1 << 63) - 1, -(1 << 63))


def numbers(seed):
    """Of every length and sign, and next to powers of two, where carries and ties are."""
    random = np.random.default_rng(seed)

    def powers():
        return np.uint64(1) << random.integers(0, 64, ITEMS, np.uint64)

    any_bits = random.integers(0, 1 << 64, ITEMS, np.uint64)
    near = powers() + powers() * random.integers(0, 2, ITEMS, np.uint64)
    near += random.integers(-1, 2, ITEMS).view(np.uint64)
    values = np.where(random.random(ITEMS) < 0.5, any_bits // powers(), near)
    return np.where(random.random(ITEMS) < 0.3, -values, values)


def results(function, inputs, count):
    function = replace(function, buffers=(0, 1, 2, 3))
    interface = stand_in_for(function, 16).interface
    arguments = [*inputs, np.zeros(ITEMS * count, np.uint64)]
    launch = make_launch(interface, ITEMS, 13, arguments, target=function.target)
    search = SearchInputs(launch, 16, Fusions([function], ()), RunControl())
    result = IrStage(0, "", function, search, 1 << 24, is_ordered=True).run(search.groups)
    assert result.failure is None
    return result.places.buffers[3].reshape(count, ITEMS)


def lowered_alike(target, type, lines, inputs=None):
    (before,) = parse_functions(kernel_of(type, lines, count=ITEMS), "k.gbe", target)
    after = split_longs(lower_operations(divide_by_reciprocal(assign_surfaces(before))))
    verify(after)
    inputs = inputs or [numbers(seed) for seed in range(3)]
    wanted, got = (results(each, inputs, len(lines)) for each in (before, after))
    for (_, line), expected, found in zip(lines, wanted, got, strict=True):
        wrong = np.flatnonzero(expected != found)
        assert not wrong.size, (line, [hex(each[wrong[0]]) for each in (*inputs, expected, found)])
    for i in after.instructions():
        assert i.type.is_float or i.opcode not in (Opcode.DIV, Opcode.REM)
        if not target.has_qwords and {i.type, i.source_type} & {*LONGS}:
            assert i.opcode is Opcode.BITCAST


def operand_pairs():
    """What makes the operands, and their names. Rules look for constants and extensions."""
    extensions = "CVT.int64.int32 %ts %a0\nCVT.int64.int32 %tt %b0\n"
    extensions += "CVT.uint64.uint32 %tu %a0\nCVT.uint64.uint32 %tv %b0\n"
    for bits in (16, 17, 31):
        short = f"SHR.uint32 %tx %a0 {32 - bits}\nAND.int32 %ty %b0 {(1 << bits) - 1}\n"
        yield f"{short}CVT.int64.int32 %ts %tx\nCVT.int64.int32 %tt %ty\n", "%ts %tt"
    yield "", "%a %b"
    yield "", "%a %a"
    for names in ("%ts %tt", "%tu %tv", "%ts %tv", "%a %tt", "%tu %b", "%ts -7", "%tu 5"):
        yield extensions, names
    for number in CONSTANTS:
        yield "", f"%a {number}"
        yield "", f"{number} %b"


@TARGETS
@pytest.mark.parametrize("type", LONGS, ids=ids)
def test_arithmetic_and_comparisons(target, type):
    lines = [(type, f"ABS.{type.text} %r %a")]
    for before, pair in operand_pairs():
        for name in ("ADD", "SUB", "MUL", "AND", "OR", "XOR", "MIN", "MAX", "MUL_HI", "ADDSAT"):
            lines.append((type, f"{before}{name}.{type.text} %r {pair}"))
        for name in sorted(opcode.name for opcode in opcodes.COMPARISONS):
            lines.append((type, f"{before}{name}.{type.text} %t {pair}\nSEL.int64 %r %t %c 3"))
    a, b, c = (numbers(seed) for seed in range(3))
    b[::4] = a[::4] ^ (b[::4] >> np.uint64(32))  # with equal high halves
    lowered_alike(target, type, lines, [a, b, c])


@TARGETS
def test_shifts(target):
    lines = []
    values = {"%a": "", "%ts": "CVT.int64.int32 %ts %a0\n", "%tu": "CVT.uint64.uint32 %tu %a0\n"}
    for name, value in itertools.product(("SHL.int64", "SHR.uint64", "ASR.int64"), values):
        for count in (0, 1, 31, 32, 33, 63, "%t"):
            lines.append(
                (Type.INT64, f"{values[value]}AND.int64 %t %b 63\n{name} %r {value} {count}")
            )
    for up, down in ((13, 51), (13, 50), (40, 24)):
        shifts = f"SHL.int64 %tu %a {up}\nSHR.uint64 %td %a {down}\n"
        lines.append((Type.INT64, f"{shifts}OR.int64 %r %tu %td"))
    rotation = "AND.int64 %t %b 63\nSHL.int64 %tu %a %t\nSHR.uint64 %ts %a 1\n"
    rotation += "SUB.int64 %tr 63 %t\nSHR.uint64 %td %ts %tr\nOR.int64 %r %td %tu"
    lines.append((Type.INT64, rotation))
    counts = np.arange(ITEMS, dtype=np.uint64)
    lowered_alike(target, Type.INT64, lines, [numbers(0), counts, counts])


@TARGETS
@pytest.mark.parametrize("old", LONGS, ids=ids)
def test_conversions_from_longs(target, old):
    lines = [(new, f"CVT.{new.text}.{old.text} %r %a") for new in (Type.FLOAT, Type.DOUBLE)]
    lines += [(new, f"SAT_CVT.{new.text}.{old.text} %r %a") for new in INTEGERS if new is not old]
    lowered_alike(target, old, lines)


@TARGETS
@pytest.mark.parametrize("old", [Type.FLOAT, Type.DOUBLE], ids=ids)
def test_conversions_to_longs(target, old):
    reals = numbers(0).view(np.int64) * np.resize([1, 0.37, 2, 1, 1e9], ITEMS)
    reals[:8] = [np.nan, np.inf, -np.inf, 2.0**64, 2.0**63, -(2.0**63), -0.5, -0.0]
    bits = reals.astype(dtype_of(old)).view(f"u{old.family.size}").astype(np.uint64)
    lines = [(new, f"SAT_CVT.{new.text}.{old.text} %r %a") for new in LONGS]
    inside = f"MIN.{old.text} %tm %a 9e18\nMAX.{old.text} %t %tm"
    lines.append((Type.INT64, f"{inside} -9e18\nCVT.int64.{old.text} %r %t"))
    lines.append((Type.UINT64, f"{inside} 0.0\nCVT.uint64.{old.text} %r %t"))
    lowered_alike(target, old, lines, [bits] * 3)


@TARGETS
@pytest.mark.parametrize("type", LONGS, ids=ids)
@pytest.mark.parametrize("mask", [-1, 0x1_0001_0003, -0x7FFF_FFFE_7FFF_7FFE], ids=hex)
def test_reductions_and_scans(target, type, mask):
    """The masks make lanes tie in their higher digits."""
    names = sorted(each.name for each in opcodes.ACROSS_LANES - {Opcode.SIMD_SHUFFLE})
    lines = [(type, f"AND.int64 %t %a {mask}\n{name}.{type.text} %r %t") for name in names]
    lowered_alike(target, type, lines)


@pytest.mark.parametrize("type", INTEGERS, ids=ids)
def test_division_is_exact(type):
    """A third of the dividends are multiples of their divisors, or next to one."""
    a, b, c = (numbers(seed).astype(dtype_of(type)) for seed in range(3))
    if type.family < Family.QWORD:
        b >>= np.resize(np.arange(type.family, dtype=b.dtype), ITEMS)
    b[(b == 0) | ((b + 1 == 0) & type.is_signed)] = 1
    a[::3] = (a // b * b + c % 3 - 1)[::3]
    lines = [(type, f"{name}.{type.text} %r %a %b") for name in ("DIV", "REM")]
    lowered_alike(XE_HPG, type, lines, [each.astype(np.uint64) for each in (a, b, c)])


@pytest.mark.parametrize("target", ["gen11", "xe-lp", "xe-hpg"])
@pytest.mark.parametrize("use", ["double d = *o", "double3 d = *o", "*o = convert_double(*o)"])
def test_a_target_without_doubles_refuses_them_by_line(target, use):
    source = f"kernel void k(global float *o) {{\n {use};\n *o += 1; }}"
    with pytest.raises(gbetui.Error, match=rf":2:\d+: .*cl_khr_fp64, which {target} lacks"):
        gbetui.compile(source, target=target)["k"]


def test_doubles_in_other_inputs_are_refused_too():
    text = kernel_of(Type.DOUBLE, [(Type.DOUBLE, "ADD.double %r %a %b")])
    (build,) = compile_gbe(text, "k.gbe", CompileOptions(XE_HPG)).kernels.values()
    assert build.error.message == (
        "double requires cl_khr_fp64, which xe-hpg lacks; "
        "use float, or one of the targets gen8, gen9, xe-lpg, xe2"
    )
    assert text.splitlines()[build.error.location.line - 1].startswith("ADD.double")


@pytest.mark.parametrize(("target", "size"), [("xe-lp", 4), ("xe-lpg", 8)])
def test_a_constant_with_no_suffix_is_a_float_where_there_are_no_doubles(target, size):
    source = """kernel void k(global int *o) {
        o[0] = sizeof(0.1);
    #ifdef cl_khr_fp64
        o[1] = 1;
    #endif
    }"""
    out = np.zeros(2, np.int32)
    gbetui.compile(source, target=target)["k"].run(1, 1, out)
    assert out.tolist() == [size, size == 8]


FLOAT_FILES = [
    path for path in sorted(LIBRARY.glob("*.cl")) if re.search(r"ypes:.* float", path.read_text())
]


@pytest.mark.parametrize("path", FLOAT_FILES, ids=lambda path: path.stem)
def test_no_float_builtin_needs_doubles(path):
    """clang would refuse a variable, a cast or a call that is a double."""
    text = path.read_text("utf-8")
    macros = ("-DT=float", "-DBITS=32", "-DSIGNED=0", *["-DWIDTH=4"] * ("Vector types" in text))
    options = BuildOptions(macros, "CL2.0", optimises=False, target=XE_HPG)
    assert not re.search(r"[ (]double[ ,]", compile_opencl(text, str(path), options).llvm)
