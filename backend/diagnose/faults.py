"""Faults that Beignet's back end once had, to replay on any kernel. Everything here is wrong on
purpose. Each fault takes the place of one pass or pattern, and the real ones know nothing of it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from backend.base.errors import Error
from backend.base.provenance import Refusal
from backend.ir import opcodes as ir
from backend.ir.analysis.origins import ANYWHERE, PointerOrigins, pointer_sources
from backend.ir.function import Function
from backend.ir.instruction import Instruction
from backend.ir.passes.surfaces import assign_surfaces
from backend.ir.types import Family
from backend.isa.opcodes import Opcode
from backend.isa.targets import Target
from backend.isa.types import Type, integer_type
from backend.pipeline import Substitutes
from backend.select.dag import Node
from backend.select.patterns import arithmetic, memory
from backend.select.selector import Selector
from backend.select.sends import Transfer, emit_send


class KnownFault(NamedTuple):
    description: str
    substitutes: Substitutes
    obstacle: Callable[[Target], str] = lambda _: ""  # why it has no meaning on a target

    def description_on(self, target: Target) -> str:
        obstacle = self.obstacle(target)
        return f"it has no meaning on {target.name}, {obstacle}" if obstacle else self.description


def send_with_scalar_dst(s: Selector, node: Node) -> str | None:
    """The address of a uniform byte or short passes through a temporary that is shaped for one
    lane, while the instruction still runs on all."""
    i = node.instruction
    if i.opcode is not ir.Opcode.LOAD or s.lanes > 1 or i.type.family >= Family.DWORD:
        return memory.send(s, node)
    transfer = Transfer(s, node)
    (part,) = transfer.parts
    type = integer_type(i.address.family.size, signed=False)
    address = part.payloads[0]
    spread = s.new.shaped(type.size, s.simd)
    s.emit(Opcode.MOV, spread.destination(type), address.source(type, 1), exec_size=s.simd)
    (temporary,) = s.new.blocks(1, type.size, 1)
    piled = replace(temporary.destination(type), stride=0)
    reason = "the fault scalar-dst: the load is uniform, so this temporary got a scalar's stride"
    s.emit(Opcode.MOV, piled, spread.source(type, s.simd), exec_size=s.simd, reason=reason)
    emit_send(s, transfer.message, part.response, temporary)
    transfer.deliver()
    return None


class _OverwrittenOrigins(PointerOrigins):
    """The buffer of a select's or phi's last input overwrites that of its first."""

    def __init__(self, function: Function) -> None:
        self._true = PointerOrigins(function)
        super().__init__(function)

    def merge(self, instruction: Instruction) -> frozenset[int]:
        true = self._true[instruction.dst]
        later = [self._true[source] for source in (pointer_sources(instruction) or ())[1:]]
        if ANYWHERE in true or not any(later):
            return super().merge(instruction)
        return frozenset({max(frozenset().union(*later))})


def send_with_wrong_temporary(s: Selector, node: Node) -> None:
    """A 64-bit value is one result, but two dwords. Counting dwords to find its temporary, the loop
    over buffers takes the register that holds the addresses."""
    i = node.instruction
    if len(i.dsts) != 2:
        memory.send_for_each_buffer(s, node)
        return
    transfer = Transfer(s, node)
    addresses = replace(transfer.parts[0].payloads[0], pitch=Type.UW.size)
    memory.emit_buffer_loop(s, node, transfer, lowest=addresses)


def _lacks_buffer_loop(target: Target) -> str:
    if target.has_load_store_cache:
        return "where a load from one of several buffers takes a 64-bit address, and no loop"
    return ""


def fuse_only_additions(s: Selector, node: Node) -> str | None:
    """a*b + c becomes a mad, but a*b - c and c - a*b do not."""
    if node.instruction.opcode is ir.Opcode.ADD or not node.instruction.type.is_float:
        return arithmetic.fuse_multiply_add(s, node)
    reason = "the fault no-mad-sub: only an addition is tried, though a negation would be free"
    for product in arithmetic.products_read(node).values():
        product.refusals.append(Refusal(fuse_only_additions.__name__, reason))
    return reason


FAULTS = {
    "scalar-dst": KnownFault(
        "a uniform byte load's temporary gets a stride of 0 under a vector source",
        Substitutes(patterns={"send": send_with_scalar_dst}),
    ),
    "pointer-origin": KnownFault(
        "a select or phi of pointers loses its first origin, so all lanes use one buffer",
        Substitutes(
            passes={"assign_surfaces": partial(assign_surfaces, trace=_OverwrittenOrigins)}
        ),
    ),
    "pointer-temp": KnownFault(
        "the loop over buffers of a 64-bit load destroys its own addresses",
        Substitutes(patterns={"send_for_each_buffer": send_with_wrong_temporary}),
        _lacks_buffer_loop,
    ),
    "no-mad-sub": KnownFault(
        "a multiply and a subtract never become a mad",
        Substitutes(patterns={"fuse_multiply_add": fuse_only_additions}),
    ),
}


def find_fault(name: str) -> KnownFault:
    if name not in FAULTS:
        raise Error(f"unknown fault {name!r}; the faults are {', '.join(FAULTS)}")
    return FAULTS[name]
