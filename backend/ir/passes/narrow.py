"""Passes that compute integers in fewer bits, or spare their conversions.

OpenCL indexes with `size_t`, but a surface takes 32-bit offsets. So most 64-bit arithmetic only
feeds a truncation, and each such instruction would cost two or more on Gen.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from backend.abi.interface import PayloadKind
from backend.base.provenance import Origin, derive
from backend.ir.builder import Rewriter, Rules
from backend.ir.function import Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import COMPARISONS, LOGIC, Opcode
from backend.ir.passes.identities import IDENTITIES, ON_INTEGERS, resizes
from backend.ir.types import Family, Type, integer
from backend.ir.values import Constant, Register, Value, constant

# The low bits of their result depend only on the low bits of their sources.
_NARROWABLE = LOGIC | {Opcode.ADD, Opcode.SUB, Opcode.MUL, Opcode.MOV, Opcode.SEL, Opcode.PHI}
_NOTE = "nothing reads the high half of its 64 bits, so it is computed in 32"
_OFFSET_NOTE = "an offset into private memory or a constant table fits 32 bits"

_SKIPS = Rules(IDENTITIES)

_CLAMPS = Rules()

_RANGES = {
    (0, 0xFF): Type.UINT8,
    (-0x80, 0x7F): Type.INT8,
    (0, 0xFFFF): Type.UINT16,
    (-0x8000, 0x7FFF): Type.INT16,
}
_HIGHEST = {high for _, high in _RANGES}


def narrow_integers(function: Function) -> Function:
    """Computes in 32 bits each 64-bit value whose high half nobody reads.

    Needs SSA with no dead code, which would count as a reader. Afterwards no 64-bit sum, product or
    bitwise operation only feeds truncations.
    """
    narrowed = _only_read_low(function)
    if not narrowed:
        return function
    lows = {r: function.new_register(Family.DWORD) for r in narrowed}
    # What a narrowed instruction reads of a full value is truncated right after that is written.
    for instruction in narrowed.values():
        for source in instruction.registers_read():
            if source.family is Family.QWORD and source not in lows:
                lows[source] = function.new_register(Family.DWORD)

    def low(value: Value) -> Value:
        if isinstance(value, Register):
            return lows.get(value, value)
        is_wide = value.family is Family.QWORD
        return Constant(value.bits & Family.DWORD.mask, Family.DWORD) if is_wide else value

    def truncations(registers: Iterable[Register], *parents: Origin) -> Iterator[Instruction]:
        for register in registers:
            if register in lows and register not in narrowed:
                origin = derive("narrow_integers", *parents)
                dsts = (lows[register],)
                yield Instruction(Opcode.CVT, Type.INT32, dsts, (register,), origin, Type.INT64)

    def rewritten(i: Instruction) -> Instruction:
        if i.dsts and i.dst in narrowed:
            return replace(i, type=Type.INT32, dsts=(lows[i.dst],), sources=(*map(low, i.sources),))
        if _truncates(i) and i.sources[0] in narrowed:
            if i.type.family is Family.DWORD:
                return replace(i, opcode=Opcode.MOV, sources=(low(i.sources[0]),), source_type=None)
            return replace(i, sources=(low(i.sources[0]),), source_type=Type.INT32)
        return i

    bodies = []
    for block in function.blocks:
        body = [rewritten(phi) for phi in block.phis]
        if block.label == 0:
            body += truncations(function.inputs)
        for instruction in block.instructions:
            if instruction.opcode is not Opcode.PHI:
                body.append(rewritten(instruction))
            body += truncations(instruction.dsts, instruction.origin)
        bodies.append(body)
    notes = {i.origin: _NOTE for i in narrowed.values()}
    return function.with_bodies(bodies).standing_in(lows).noting("narrow_integers", notes)


def _truncates(instruction: Instruction) -> bool:
    source_type = resizes(instruction)
    return source_type is not None and source_type.family is Family.QWORD


def _is_narrowable(instruction: Instruction) -> bool:
    if instruction.type.family is not Family.QWORD or instruction.type.is_float:
        return False
    if instruction.opcode is Opcode.SHL:
        count = instruction.sources[1]
        return isinstance(count, Constant) and count.bits < 32
    return instruction.opcode in _NARROWABLE


def _only_read_low(function: Function) -> dict[Register, Instruction]:
    candidates = {i.dst: i for i in function.instructions() if _is_narrowable(i)}
    readers_of_all = [
        i for i in function.instructions() if not (_is_narrowable(i) or _truncates(i))
    ]
    while readers_of_all:
        for register in readers_of_all.pop().registers_read():
            if register in candidates:
                readers_of_all.append(candidates.pop(register))
    return candidates


def narrow_offsets(function: Function) -> Function:
    """Computes offsets into private memory and constant tables in 32 bits.

    Needs simplified SSA. Afterwards only the last addition of such an address is wide, so
    `narrow_integers` can shrink all that leads to it. Neither memory comes near 2 GiB.
    """
    stacks = {r for r, input in function.inputs.items() if input.kind is PayloadKind.PRIVATE_BASE}
    if not (stacks or function.segments):
        return function
    pointers: set[Value] = set()
    notes: dict[Origin, str] = {}
    bodies: list[list[Instruction]] = []
    for block in function.blocks:
        bodies.append([])
        for i in block.instructions:
            moves = i.opcode is Opcode.ADD and i.type is Type.POINTER
            if i.opcode is Opcode.LOADI or (moves and i.address in stacks):
                pointers.add(i.dst)
            elif moves and i.address in pointers:
                pointers.add(i.dst)
                if isinstance(i.sources[1], Register):
                    bodies[-1] += _with_narrow_offset(function, i)
                    notes[i.origin] = _OFFSET_NOTE
                    continue
            bodies[-1].append(i)
    return function.with_bodies(bodies).noting("narrow_offsets", notes) if notes else function


def _with_narrow_offset(function: Function, i: Instruction) -> list[Instruction]:
    low, extended = map(function.new_register, (Family.DWORD, Family.QWORD))
    first, second = (derive("narrow_offsets", i.origin) for _ in range(2))
    return [
        Instruction(Opcode.CVT, Type.INT32, (low,), i.sources[1:], first, Type.INT64),
        Instruction(Opcode.CVT, Type.INT64, (extended,), (low,), second, Type.INT32),
        i.reading((i.address, extended)),
    ]


def skip_conversions(function: Function) -> Function:
    """Reads an integer before its extension to 64 bits, and a condition before it is a mask.

    Needs simplified SSA. Afterwards the conversions that were skipped may be dead.
    """
    extended: set[Value] = set()
    numbered: set[Value] = set()
    for i in function.instructions():
        if _extends(i):
            extended.add(i.dst)
        elif _chooses_numbers(i):
            numbered.add(i.dst)
        elif i.opcode in COMPARISONS or _makes_float(i) or _halves(i):
            skippable = numbered if i.opcode in COMPARISONS else extended
            if i.sources[0] in skippable:
                return Rewriter(function, _SKIPS).rewrite()
    return function


def _extends(i: Instruction | None) -> Type | None:
    """The source type, if it makes a qword of a narrower integer."""
    return resizes(i) if i and i.type.family is Family.QWORD else None


def _chooses_numbers(i: Instruction) -> bool:
    return i.opcode is Opcode.SEL and all(isinstance(each, Constant) for each in i.sources[1:])


def _makes_float(i: Instruction) -> bool:
    return i.opcode is Opcode.CVT and i.type.is_float and i.source_type in (Type.INT64, Type.UINT64)


def _halves(i: Instruction) -> bool:
    return i.opcode is Opcode.BITCAST and len(i.dsts) == 2 and i.dst.family is Family.DWORD


@_SKIPS.on(Opcode.CVT)
def convert_unextended(b: Rewriter, i: Instruction) -> Value | None:
    """As in `(float)get_global_id(0)`."""
    inner = b.definition(i.sources[0], Opcode.CVT)
    narrow = _extends(inner)
    if not (inner and narrow and _makes_float(i)):
        return None
    if narrow.is_signed and i.source_type is Type.UINT64:
        return None
    b.explain("skip_conversions", "the 64-bit integer was only an extension of this one")
    return b.convert(i.type, narrow, inner.sources[0])


@_SKIPS.on(Opcode.BITCAST)
def halves_of_extension(b: Rewriter, i: Instruction) -> tuple[Value, ...] | None:
    inner = b.definition(i.sources[0], Opcode.CVT)
    narrow = _extends(inner)
    if not (inner and narrow and _halves(i)):
        return None
    b.explain("skip_conversions", "the 64-bit integer was only an extension of its low half")
    low = b.resize(inner.sources[0], Family.DWORD, narrow.is_signed)
    high = b.op(Opcode.ASR, Type.INT32, low, 31) if narrow.is_signed else constant(0, Type.INT32)
    return low, high


@_SKIPS.on(*COMPARISONS)
def condition_behind_mask(b: Rewriter, i: Instruction) -> Value | None:
    """A comparison of vectors gives -1 or 0, and `select` tests that again."""
    choice = b.definition(i.sources[0], Opcode.SEL)
    match choice and choice.sources, i.sources[1]:
        case (condition, Constant() as yes, Constant() as no), Constant() as other:
            if i.type.is_float:
                return None
            compare = ON_INTEGERS[i.opcode]
            number = other.number(i.type)
            outcomes = (constant(compare(x.number(i.type), number), Type.BOOL) for x in (yes, no))
            return b.op(Opcode.SEL, Type.BOOL, condition, *outcomes)
    return None


def fold_clamps(function: Function) -> Function:
    """Turns a clamp to the range of a char or short into a saturating conversion.

    Needs simplified SSA. Afterwards the MIN and MAX of such a clamp are dead, if nothing else reads
    them.
    """
    minima = (i for i in function.instructions() if i.opcode is Opcode.MIN)
    if _HIGHEST.isdisjoint(map(_bound, minima)):
        return function
    return Rewriter(function, _CLAMPS).rewrite()


def _bound(i: Instruction) -> int | None:
    limit = i.sources[1]
    return limit.number(i.type) if i.type.is_integer and isinstance(limit, Constant) else None


@_CLAMPS.on(Opcode.CVT)
def saturate_instead_of_clamp(b: Rewriter, i: Instruction) -> Value | None:
    outer = b.definition(i.sources[0], Opcode.MIN, Opcode.MAX)
    if not (resizes(i) and outer and outer.type.family is Family.DWORD):
        return None
    inner = b.definition(outer.sources[0], Opcode.MIN if outer.opcode is Opcode.MAX else Opcode.MAX)
    if inner is None or inner.type is not Type.INT32:
        return None
    lower, upper = (inner, outer) if outer.opcode is Opcode.MIN else (outer, inner)
    low = _bound(lower)
    high = _bound(upper)
    # Once negative numbers are gone, LLVM makes the minimum unsigned.
    if low is None or high is None or not (outer.type.is_signed or (lower is inner and low == 0)):
        return None
    narrow = _RANGES.get((low, high))
    if narrow is None or narrow.family is not i.type.family:
        return None
    b.explain("fold_clamps", f"saturation clamps to {low} and {high} at no cost")
    return b.saturate(narrow, integer(Family.DWORD), inner.sources[0])
