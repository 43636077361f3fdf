"""Patterns that copy, convert and regroup values. Most are a `mov` with the right regions."""

from backend.abi.interface import Relocation
from backend.ir import opcodes as ir
from backend.ir.passes.identities import resizes
from backend.ir.values import Constant
from backend.isa.opcodes import Opcode
from backend.isa.operands import Immediate
from backend.isa.types import Type, integer_type
from backend.select.dag import Node
from backend.select.folding import fold_regions, modified
from backend.select.selector import Operand, Patterns, Selector, gen_type, immediate

MOVES = Patterns()

_FIRST_LANE_NUMBERS = Immediate(0x76543210, Type.V)


@MOVES.on(ir.Opcode.MOV)
def move(s: Selector, node: Node) -> None:
    type = gen_type(node.instruction.type)
    s.emit(Opcode.MOV, s.result(type), s.only_operand(node.sources[0], type))


def _takes_apart(_: Selector, node: Node) -> bool:
    i = node.instruction
    is_narrower = i.dst.family < node.sources[0].value.family
    return is_narrower and (i.opcode is ir.Opcode.BITCAST or bool(resizes(i)))


@MOVES.on(ir.Opcode.CVT, ir.Opcode.BITCAST, when=_takes_apart)
def take_parts(s: Selector, node: Node) -> None:
    """A region reads the low bytes of each element, or any others."""
    i = node.instruction
    whole = node.sources[0]
    type = integer_type(i.dst.family.size, signed=False)
    for index, part in enumerate(i.dsts):
        if isinstance(whole.value, Constant):
            bits = whole.value.bits >> index * part.family & part.family.mask
            source: Operand = immediate(bits, type)
        else:
            source = s.slice_of(whole).moved(index * type.size).source(type, s.lanes)
        if not s.slices.is_view(part):
            s.emit(Opcode.MOV, s.slices[part].destination(type), source)


@MOVES.on(ir.Opcode.BITCAST)
def join_parts(s: Selector, node: Node) -> None:
    whole = s.slices[node.instruction.dst]
    for index, part in enumerate(node.sources):
        type = integer_type(part.value.family.size, signed=False)
        slot = whole.moved(index * type.size)
        source = s.only_operand(part, type)
        if source != slot.source(type, s.lanes):
            s.emit(Opcode.MOV, slot.destination(type), source)


@MOVES.on(ir.Opcode.CVT, ir.Opcode.SAT_CVT)
def convert(s: Selector, node: Node) -> None:
    assert node.instruction.source_type is not None
    new = gen_type(node.instruction.type)
    old = gen_type(node.instruction.source_type)
    part = fold_regions(s, node.sources[0]) if new is Type.F and old.size == 4 else None
    if part and not old.is_float and (old.is_signed or not part.type.is_signed):
        source: Operand = part.read(s)
    else:
        source = modified(s, node.sources[0], old, s.only_operand)
    if (old.size, new.size) == (1, 8):
        type = integer_type(4, old.is_signed)
        dword = s.temporary(type)
        reason = "nothing converts from a byte to a qword in one step"
        s.emit(Opcode.MOV, dword.destination(type), source, reason=reason)
        source = dword.source(type, s.lanes)
    s.emit(Opcode.MOV, s.result(new), source, saturate=node.instruction.opcode is ir.Opcode.SAT_CVT)


@MOVES.on(ir.Opcode.LOADI)
def segment_address(s: Selector, node: Node) -> None:
    assert node.instruction.segment is not None
    address = Immediate(0, Type.UQ, Relocation(node.instruction.segment))
    s.emit(Opcode.MOV, s.result(Type.UQ), address)


@MOVES.on(ir.Opcode.SIMD_SIZE)
def simd_width(s: Selector, _: Node) -> None:
    s.emit(Opcode.MOV, s.result(Type.UD), immediate(s.simd, Type.UD))


@MOVES.on(ir.Opcode.SIMD_ID)
def lane_numbers(s: Selector, _: Node) -> None:
    """A vector immediate holds eight of them."""
    words = s.temporary(Type.UW)
    s.emit(Opcode.MOV, words.destination(Type.UW), _FIRST_LANE_NUMBERS, exec_size=8, no_mask=True)
    for first in range(8, s.simd, 8):
        upper = words.moved(first * Type.UW.size).destination(Type.UW)
        lower = words.source(Type.UW, 8)
        s.emit(Opcode.ADD, upper, lower, immediate(first, Type.UW), exec_size=8, no_mask=True)
    s.emit(Opcode.MOV, s.result(Type.UD), words.source(Type.UW, s.lanes))
