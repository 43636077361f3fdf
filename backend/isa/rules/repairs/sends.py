"""Repairs of messages."""

from collections.abc import Iterator
from dataclasses import replace

from backend.base.wording import counted
from backend.isa.data_port import SECOND_PAYLOAD_LENGTH, SHARED_FUNCTION
from backend.isa.instruction import Instruction, Option
from backend.isa.messages import Layout, SendFields
from backend.isa.opcodes import SPLIT_SEND_OPCODES, Opcode
from backend.isa.operands import NULL, Destination, Register, RegisterFile, Source
from backend.isa.regions import strided_region
from backend.isa.rules.analysis import InstructionInfo, OperandAccess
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
    if payload is None or payload.is_null or payload.first_byte or not _dwords(info, payload):
        return
    copy = temporary(info, Type.UD, _dwords(info, payload))
    stand_in = replace(payload.operand, register=copy.register, subregister=0)
    send = with_operand(info.instruction, payload.name, stand_in)
    yield exactly(*_moves(info, payload, copy), send)


def _dwords(info: InstructionInfo, payload: OperandAccess[Source]) -> int:
    descriptors = info.instruction.descriptors
    registers = descriptors.lengths.get(payload.name, 0) if descriptors else 0
    return registers * info.target.grf_bytes // Type.UD.size


def _moves(
    info: InstructionInfo, payload: OperandAccess[Source], copy: Destination
) -> Iterator[Instruction]:
    target = info.target
    grf_dwords = target.grf_bytes // Type.UD.size
    dwords = _dwords(info, payload)
    start = payload.offsets[0] // Type.UD.size
    packed = strided_region(Type.UD, 1, grf_dwords, target)
    original = Source(payload.register, Type.UD, start, packed)
    for first in range(0, dwords, 2 * grf_dwords):  # a mov carries at most two GRFs
        count = min(dwords - first, 2 * grf_dwords)
        dst = advanced(target, copy, first)
        yield unmasked(Opcode.MOV, count, dst, advanced(target, original, first))


def _unsplit(opcode: Opcode) -> Opcode:
    return Opcode.SEND if opcode is Opcode.SENDS else Opcode.SENDC


def join_payloads(info: InstructionInfo, fault: Fault) -> Rewrites:
    """Before `sends`, a message's two parts lie in one run of registers."""
    descriptors = info.instruction.descriptors
    if info.opcode not in SPLIT_SEND_OPCODES or info.target.shared_functions or not descriptors:
        return
    extended = descriptors.extended
    parts = [source for source in info.sources if _dwords(info, source)]
    if isinstance(extended, Source) or isinstance(descriptors.main, Source) or not parts:
        return
    length = descriptors.lengths["src0"] + descriptors.lengths["src1"]
    if length > info.target.max_payload_length or not all(part.is_direct_grf for part in parts):
        return
    whole = temporary(info, Type.UD, sum(_dwords(info, part) for part in parts))
    moves: list[Instruction] = []
    place = whole
    for part in parts:
        moves += _moves(info, part, place)
        place = advanced(info.target, place, _dwords(info, part))
    family = descriptors.family
    single = family.decode(extended & ~SECOND_PAYLOAD_LENGTH.mask, descriptors.main)
    send = replace(
        info.instruction,
        opcode=_unsplit(info.opcode),
        sources=(Source(whole.register, Type.UD),),
        descriptors=family.with_length(single, "src0", length),
    )
    yield exactly(*moves, send)


def name_unit(info: InstructionInfo, fault: Fault) -> Rewrites:
    """From Xe on, `send` has two payloads, and its unit is no part of a descriptor."""
    instruction = info.instruction
    target = info.target
    old = instruction.descriptors
    if info.opcode not in SPLIT_SEND_OPCODES or old is None or isinstance(old.extended, Source):
        return
    number = SHARED_FUNCTION.read(old.extended)
    length = SECOND_PAYLOAD_LENGTH.read(old.extended)
    extended = old.extended & ~0xFFFF
    if not target.has_src1_length:
        extended |= SECOND_PAYLOAD_LENGTH.place(length)
    options = instruction.options | ({Option.END_OF_THREAD} if instruction.ends_thread else set())
    for unit in target.shared_functions:
        fields = SendFields(unit, length if target.has_src1_length else None)
        descriptors = target.messages.decode(extended, old.main, fields)
        if unit.number == number and descriptors.meaning:  # some numbers changed hands
            opcode = _unsplit(info.opcode)
            yield exactly(
                replace(instruction, opcode=opcode, descriptors=descriptors, options=options)
            )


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
        descriptors = descriptors.family.decode(
            read_back(info, place, 1), message, descriptors.fields
        )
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
        data = 0 if "src1" in info.operands else usual.get("src1", 0)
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


def needed_lengths(info: InstructionInfo) -> dict[str, int]:
    """The least GRFs for each operand of a message to the load/store cache."""
    message = info.instruction.message
    if message is None or not message.kind.is_lsc:
        return {}
    kind = message.kind
    grf_bytes = info.target.grf_bytes
    if kind.layout is Layout.TRANSPOSED:
        addresses = 1
        data = -(-message.element_size // grf_bytes)
    else:
        addresses = -(-info.exec_size * (8 if kind.is_a64 else 4) // grf_bytes)
        block = -(-info.exec_size * max(message.element_size, 4) // grf_bytes)
        data = block * len(message.components)
    blocks_sent = message.operation.operand_count if message.operation else int(kind.writes)
    has_result = info.dst is not None and not info.dst.is_null  # a load into null is a prefetch
    replies = has_result and (kind.reads or message.operation is not None)
    return {"src0": addresses, "src1": data * blocks_sent, "dst": data * replies}


def choose_needed_lengths(info: InstructionInfo, fault: Fault) -> Rewrites:
    descriptors = info.instruction.descriptors
    name = fault.operand
    if name is None or descriptors is None or descriptors.fields is None:
        return
    length = needed_lengths(info)[name]
    target = info.target
    if length > (target.max_payload_length if name == "src0" else target.max_response_length):
        return
    if name == "src1":
        fields = descriptors.fields._replace(src1_length=length)
        descriptors = descriptors.family.decode(descriptors.extended, descriptors.main, fields)
    else:
        descriptors = descriptors.family.with_length(descriptors, name, length)
    send = replace(info.instruction, descriptors=descriptors)
    yield Rewrite((send,), (f"makes {name} {counted(length, 'GRF')} long",))


def use_one_lane(info: InstructionInfo, fault: Fault) -> Rewrites:
    message = info.instruction.message
    if message and message.kind.layout is Layout.TRANSPOSED:
        send = replace(info.instruction, exec_size=1, channel_offset=0, no_mask=True)
        yield Rewrite((send,), ("sends one lane, whatever the mask",))
