"""Patterns for loads, stores and atomics. Each is a message to a data port, or to the LSC."""

from backend.base.errors import UnsupportedError
from backend.ir import opcodes as ir
from backend.isa.data_port import in_one_payload
from backend.isa.instruction import Condition, Label
from backend.isa.messages import Kind, Message
from backend.isa.opcodes import Opcode
from backend.isa.operands import Destination, Register, RegisterFile, Source
from backend.isa.regions import WIDTHS
from backend.isa.types import Type
from backend.select.dag import Node
from backend.select.selector import Guard, Patterns, Selector, immediate, null
from backend.select.sends import Transfer, deliver, emit_send
from backend.select.slices import SLOT_BYTES, RegisterSlice, header_slot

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
    s.emit(Opcode.MOV, lowest.destination(Type.UW), immediate(-1, Type.UW), no_mask=True)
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


def _reads_block(_: Selector, node: Node) -> bool:
    return node.instruction.access is not None and node.instruction.access.is_block


@MEMORY.on(ir.Opcode.LOAD, when=_reads_block)
def read_block(s: Selector, node: Node) -> None:
    """The message has one offset in the place of addresses, and its reply is packed."""
    i = node.instruction
    assert i.access is not None
    address = node.sources[0]
    is_cached = s.target.has_load_store_cache
    if s.slices.is_header(address.value):
        slot = s.slice_of(address)
    else:
        slot = header_slot(s.new.blocks(1, SLOT_BYTES, 1)[0])
        place = "the start of a register" if is_cached else "the header's third dword"
        reason = f"a block message takes its offset from {place}"
        offset = s.only_operand(address, Type.UD)
        s.emit(Opcode.MOV, slot.destination(Type.UD), offset, reason=reason)
    slices = [s.slices[dst] for dst in i.dsts]
    slots = slices if s.slices.has_own_reply(i) else s.new.packed(len(slices))
    kind = Kind.LSC_BLOCK_LOAD if is_cached else Kind.UNALIGNED_BLOCK_READ
    message = Message(kind, i.access.surfaces[0], element_size=SLOT_BYTES * len(slots))
    lanes = 1 if is_cached else len(slots)
    emit_send(s, message, slots[0], slot.element(0), exec_size=lanes, no_mask=True)
    deliver(s, slices, slots, Type.UD, range(1))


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
