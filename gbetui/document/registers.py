"""Which bytes of the register file a value or an instruction's operand takes."""

from collections.abc import Iterator
from functools import lru_cache

from backend.abi.interface import KernelInterface
from backend.isa.instruction import Instruction
from backend.isa.messages import Layout, Message
from backend.isa.opcodes import Form
from backend.isa.operands import Immediate, Register, RegisterFile
from backend.isa.regions import base_address, extent, lane_offsets
from backend.isa.targets import Target
from backend.isa.types import Type
from backend.ra.placement import Placement
from gbetui.base.text import describe_span


def registers_of(placement: Placement, target: Target) -> range:
    last = (placement.address + placement.size - 1) // target.grf_bytes
    return range(placement.address // target.grf_bytes, last + 1)


def describe_placement(placement: Placement, target: Target) -> str:
    """Such as "r4-r5" or "r7 bytes 8-11"."""
    text = describe_span(registers_of(placement, target), "r")
    start = placement.address % target.grf_bytes
    if placement.size < target.grf_bytes:
        text += f" bytes {describe_span(range(start, start + placement.size))}"
    return text


def parameter_of(message: Message, interface: KernelInterface) -> int | None:
    if message.kind.is_a64 or message.kind.layout in (Layout.CONTROL, Layout.SCRATCH):
        return None
    return next((b.parameter for b in interface.bindings if b.index == message.surface), None)


def accesses(
    instruction: Instruction, target: Target
) -> Iterator[tuple[str, Type, frozenset[int]]]:
    """The GRF bytes of each direct operand, with the destination last."""
    for name, operand in sorted(instruction.operands(), key=lambda named: named[0] == "dst"):
        if isinstance(operand, Immediate):
            continue
        register = operand.register
        base = base_address(operand, target)
        size = operand.type.size
        if not isinstance(register, Register) or register.file is not RegisterFile.GRF:
            continue
        if instruction.opcode.form in (Form.SEND, Form.MATRIX):
            addresses = _bytes(base, extent(instruction, name, operand, target), 1)
        else:
            addresses = _bytes(base, lane_offsets(operand, instruction.exec_size), size)
        yield name, operand.type, addresses


@lru_cache(maxsize=4096)
def _bytes(base: int, starts: range | tuple[int, ...], size: int) -> frozenset[int]:
    return frozenset(base + start + byte for start in starts for byte in range(size))
