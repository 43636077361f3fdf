"""Repairs of messages."""

from dataclasses import replace

from backend.isa.opcodes import SPLIT_SEND_OPCODES, Opcode
from backend.isa.operands import NULL, Destination, Register, RegisterFile, Source
from backend.isa.regions import strided_region
from backend.isa.rules.repairs.building import (
    advanced,
    exactly,
    read_back,
    temporary,
    unmasked,
    with_operand,
)
from backend.isa.rules.rule import Fault, Rewrite, Rewrites
from backend.isa.rules.subject import Subject
from backend.isa.targets import GRF_BYTES
from backend.isa.types import Type

MAX_PAYLOAD_LENGTH = 15
MAX_RESPONSE_LENGTH = 16

_DWORDS_A_GRF = GRF_BYTES // Type.UD.size
_EXTENDED_DESCRIPTOR_DWORD = 2  # of a0; any but 0, which holds the other descriptor, would do


def copy_payload(subject: Subject, fault: Fault) -> Rewrites:
    payload = subject.source(fault.operand)
    descriptors = subject.instruction.descriptors
    if payload is None or payload.is_null or descriptors is None:
        return
    dwords = descriptors.lengths.get(payload.name, 0) * _DWORDS_A_GRF
    if not dwords or payload.first_byte:
        return
    copy = temporary(Type.UD, dwords)
    start = payload.offsets[0] // Type.UD.size
    packed = strided_region(Type.UD, 1, _DWORDS_A_GRF)
    original = Source(payload.register, Type.UD, start, packed)
    moves = []
    for first in range(0, dwords, 2 * _DWORDS_A_GRF):  # a mov carries at most two GRFs
        count = min(dwords - first, 2 * _DWORDS_A_GRF)
        moves.append(unmasked(Opcode.MOV, count, advanced(copy, first), advanced(original, first)))
    stand_in = replace(payload.operand, register=copy.register, subregister=0)
    yield exactly(*moves, with_operand(subject.instruction, payload.name, stand_in))


def load_descriptor(subject: Subject, fault: Fault) -> Rewrites:
    descriptors = subject.instruction.descriptors
    a0 = Register(RegisterFile.ADDRESS)
    if descriptors is None:
        return
    message = descriptors.main
    extended = descriptors.extended
    if isinstance(message, Source) and (message.register != a0 or message.subregister):
        held = message
        place = Destination(a0, Type.UD)
        descriptors = descriptors.with_main(read_back(place, 1))
    elif isinstance(extended, Source):
        held = extended
        place = Destination(a0, Type.UD, _EXTENDED_DESCRIPTOR_DWORD)
        descriptors = descriptors.family.decode(read_back(place, 1), message)
    else:
        return
    send = replace(subject.instruction, descriptors=descriptors)
    caveat = f"overwrites a0.{place.subregister}:ud"
    yield Rewrite((unmasked(Opcode.MOV, 1, place, held), send), (caveat,))


def choose_lengths(subject: Subject, fault: Fault) -> Rewrites:
    """The lengths that the message's type calls for, or else the nearest that are allowed."""
    descriptors = subject.instruction.descriptors
    if descriptors is None or not isinstance(descriptors.main, int):
        return
    family = descriptors.family
    usual = family.encode(descriptors.meaning).lengths if descriptors.meaning else {}
    if fault.operand == "dst":
        what = "response"
        operand = "dst"
        length = min(usual.get("dst", MAX_RESPONSE_LENGTH), MAX_RESPONSE_LENGTH)
    else:
        what = "payload"
        operand = "src0"
        data = 0 if subject.opcode in SPLIT_SEND_OPCODES else usual.get("src1", 0)
        length = min(usual.get("src0", 1) + data, MAX_PAYLOAD_LENGTH)
    descriptors = family.with_length(descriptors, operand, length)
    send = replace(subject.instruction, descriptors=descriptors)
    yield Rewrite((send,), (f"guesses a {what} length of {length}",))


def drop_response(subject: Subject, fault: Fault) -> Rewrites:
    """A thread that has ended could not have read it."""
    descriptors = subject.instruction.descriptors
    if descriptors and isinstance(descriptors.main, int):
        silent = descriptors.family.with_length(descriptors, "dst", 0)
        yield exactly(
            replace(subject.instruction, dst=Destination(NULL, Type.UD), descriptors=silent)
        )
