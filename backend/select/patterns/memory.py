"""Patterns for loads, stores and atomics. Each is a message to a data port, or to the LSC."""

from backend.base.errors import UnsupportedError
from backend.ir import opcodes as ir
from backend.ir.instruction import Access
from backend.ir.values import Constant
from backend.isa.data_port import in_one_payload
from backend.isa.instruction import Condition, Label
from backend.isa.messages import LOCAL_MEMORY_INDEX, STATELESS_INDEX
from backend.isa.opcodes import Opcode
from backend.isa.operands import Destination, Register, RegisterFile, Source
from backend.isa.regions import WIDTHS
from backend.isa.types import Type
from backend.select.dag import Edge, Node
from backend.select.selector import Guard, Patterns, Selector, immediate, null
from backend.select.sends import Transfer
from backend.select.slices import RegisterSlice

MEMORY = Patterns()

_DESCRIPTOR = Register(RegisterFile.ADDRESS)


@MEMORY.on(*ir.ACCESSES, when=lambda _, node: node.instruction.surface_index is not None)
def send_for_each_buffer(s: Selector, node: Node) -> None:
    """A message names one buffer. Each round serves the lanes with the lowest index left."""
    if s.target.has_load_store_cache:
        message = f"on {s.target.name} an access to one of several buffers needs a 64-bit address"
        raise UnsupportedError(message, node.instruction.origin.location)
    emit_buffer_loop(s, node, Transfer(s, node), lowest=s.temporary(Type.UW))


def emit_buffer_loop(s: Selector, node: Node, transfer: Transfer, lowest: RegisterSlice) -> None:
    index = s.register(node.sources[1], Type.UW)
    again = Label(f"BUFFERS{next(s.new.numbers)}")
    s.code.append(again)
    # A fused thread may come here with no lane, and its descriptor must still be a sound one.
    highest = immediate(STATELESS_INDEX, Type.UW)
    s.emit(Opcode.MOV, lowest.destination(Type.UW), highest, no_mask=True)
    s.emit(Opcode.MOV, lowest.destination(Type.UW), index)
    for lanes in (width for width in reversed(WIDTHS) if width < s.lanes):
        halves = (lowest.moved(at).source(Type.UW, lanes) for at in (0, 2 * lanes))
        minimum = {"condition": Condition.LT, "flag": s.new_flag(), "no_mask": True}
        s.emit(Opcode.SEL, lowest.destination(Type.UW), *halves, exec_size=lanes, **minimum)
    chosen = lowest.source(Type.UW, 1)
    served = Guard(s.new_flag())
    s.emit(Opcode.CMP, null(Type.UW), index, chosen, condition=Condition.EQ, flag=served.flag)
    descriptors = s.target.messages.encode(transfer.message)
    if not s.target.has_split_send:
        descriptors = in_one_payload(descriptors)
    assert isinstance(descriptors.main, int)
    rest = immediate(descriptors.main, Type.UD)
    s.emit(Opcode.OR, Destination(_DESCRIPTOR, Type.UD), chosen, rest, exec_size=1)
    held = descriptors.with_main(Source(_DESCRIPTOR, Type.UD))
    transfer.send(descriptors=held, **served.fields())
    s.emit(Opcode.WHILE, None, jip=again, **served.opposite().fields())
    transfer.deliver()


def _can_add_offset(s: Selector, node: Node) -> bool:
    if not s.target.has_send_offset:
        return False
    total = s.coverable(node.sources[0], ir.Opcode.ADD)
    is_own_lanes = node.instruction.address not in s.function.uniforms
    return bool(total and is_own_lanes and isinstance(total.sources[1].value, Constant))


@MEMORY.on(*ir.ACCESSES, when=_can_add_offset, optional=True)
def fold_address_offset(s: Selector, node: Node) -> str | None:
    """On Xe2, lets a message add the constant part of its address."""
    access = node.instruction.access
    total = node.sources[0].writer
    assert access and total
    base, distance = total.sources
    assert isinstance(distance.value, Constant)
    offset = distance.value.signed
    is_flat = access.surfaces in ((), (LOCAL_MEMORY_INDEX,))
    if offset not in s.target.displacements(is_flat=is_flat):
        return f"the descriptor has no room for an offset of {offset} bytes"
    if access.surfaces and not _is_accessed(s, base, access):
        return "the hardware tests a 32-bit address before it adds, and the rest may be negative"
    s.cover(total, f"the descriptor adds {offset} to each address")
    transfer = Transfer(s, node, base, offset)
    transfer.send()
    transfer.deliver()
    return None


def _is_accessed(s: Selector, address: Edge, like: Access) -> bool:
    """Whether the same lanes also reach that offset into the surface, so that it lies inside."""
    return (s.block, like.surfaces, address.value) in s.accessed


def _reads_only_uniforms(s: Selector, node: Node) -> bool:
    return s.function.uniforms.issuperset(node.instruction.registers_read())


@MEMORY.on(ir.Opcode.STORE, when=_reads_only_uniforms)
def store_once(s: Selector, node: Node) -> str | None:
    s.lanes = 1
    return send(s, node)


@MEMORY.on(*ir.ACCESSES)
def send(s: Selector, node: Node) -> str | None:
    transfer = Transfer(s, node)
    transfer.send()
    transfer.deliver()
    return None
