"""Repairs of messages."""

from dataclasses import replace

from backend.isa.opcodes import SPLIT_SEND_OPCODES, Opcode
from backend.isa.operands import NULL, Destination, Register, RegisterFile, Source
from backend.isa.regions import strided_region
from backend.isa.rules.analysis import InstructionInfo
from backend.isa.rules.repairs.building import (
    advanced,
    exactly,
    read_back,
    temporary,
    unmasked,
    with_operand,
)
from backend.isa.rules.rule import Fault, Rewrite, Rewrites
from backend.isa.types import Type

_EXTENDED_DESCRIPTOR_DWORD = 2  # of a0; any but 0, which holds the other descriptor, would do


def copy_payload(info: InstructionInfo, fault: Fault) -> Rewrites:
    payload = info.source(fault.operand)
    descriptors = info.instruction.descriptors
    if payload is None or payload.is_null or descriptors is None:
        return
    target = info.target
    grf_dwords = target.grf_bytes // Type.UD.size
    dwords = descriptors.lengths.get(payload.name, 0) * grf_dwords
    if not dwords or payload.first_byte:
        return
    copy = temporary(info, Type.UD, dwords)
    start = payload.offsets[0] // Type.UD.size
    packed = strided_region(Type.UD, 1, grf_dwords, target)
    original = Source(payload.register, Type.UD, start, packed)
    moves = []
    for first in range(0, dwords, 2 * grf_dwords):  # a mov carries at most two GRFs
        count = min(dwords - first, 2 * grf_dwords)
        dst = advanced(target, copy, first)
        moves.append(unmasked(Opcode.MOV, count, dst, advanced(target, original, first)))
    stand_in = replace(payload.operand, register=copy.register, subregister=0)
    yield exactly(*moves, with_operand(info.instruction, payload.name, stand_in))


def load_descriptor(info: InstructionInfo, fault: Fault) -> Rewrites:
    descriptors = info.instruction.descriptors
    a0 = Register(RegisterFile.ADDRESS)
    if descriptors is None:
        return
    message = descriptors.main
    extended = descriptors.extended
    if isinstance(message, Source) and (message.register != a0 or message.subregister):
        held = message
        place = Destination(a0, Type.UD)
        descriptors = descriptors.with_main(read_back(info, place, 1))
    elif isinstance(extended, Source):
        held = extended
        place = Destination(a0, Type.UD, _EXTENDED_DESCRIPTOR_DWORD)
        descriptors = descriptors.family.decode(read_back(info, place, 1), message)
    else:
        return
    send = replace(info.instruction, descriptors=descriptors)
    caveat = f"overwrites a0.{place.subregister}:ud"
    yield Rewrite((unmasked(Opcode.MOV, 1, place, held), send), (caveat,))


def choose_lengths(info: InstructionInfo, fault: Fault) -> Rewrites:
    """The lengths that the message's type calls for, or else the nearest that are allowed."""
    descriptors = info.instruction.descriptors
    if descriptors is None or not isinstance(descriptors.main, int):
        return
    target = info.target
    family = descriptors.family
    usual = family.encode(descriptors.meaning).lengths if descriptors.meaning else {}
    if fault.operand == "dst":
        operand = "dst"
        length = min(usual.get("dst", target.max_response_length), target.max_response_length)
    else:
        operand = "src0"
        data = 0 if info.opcode in SPLIT_SEND_OPCODES else usual.get("src1", 0)
        length = min(usual.get("src0", 1) + data, target.max_payload_length)
    what = "response" if operand == "dst" else "payload"
    descriptors = family.with_length(descriptors, operand, length)
    send = replace(info.instruction, descriptors=descriptors)
    yield Rewrite((send,), (f"guesses a {what} length of {length}",))


def drop_response(info: InstructionInfo, fault: Fault) -> Rewrites:
    """A thread that has ended could not have read it."""
    descriptors = info.instruction.descriptors
    if descriptors and isinstance(descriptors.main, int):
        silent = descriptors.family.with_length(descriptors, "dst", 0)
        yield exactly(replace(info.instruction, dst=Destination(NULL, Type.UD), descriptors=silent))
