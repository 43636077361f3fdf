"""Messages: their payloads, responses and descriptors."""

from collections.abc import Mapping

from backend.base.wording import counted
from backend.isa.opcodes import SPLIT_SEND_OPCODES, Form
from backend.isa.operands import Register, RegisterFile, Source, VirtualRegister
from backend.isa.printer import format_register
from backend.isa.rules.analysis import AnyAccess, InstructionInfo
from backend.isa.rules.repairs.sends import (
    choose_lengths,
    copy_payload,
    drop_response,
    load_descriptor,
)
from backend.isa.rules.rule import (
    FROM_GEN9,
    FROM_XE,
    Fault,
    Faults,
    RuleFamily,
    storage_kind,
    targets_between,
)

FAMILY = RuleFamily("Messages", forms=(Form.SEND,))


def _lengths(info: InstructionInfo) -> Mapping[str, int]:
    descriptors = info.instruction.descriptors
    return descriptors.lengths if descriptors else {}


def _place(descriptor: Source) -> str:
    return f"{format_register(descriptor.register)}.{descriptor.subregister}"


def _shared_bytes(access: AnyAccess, other: AnyAccess) -> tuple[int, ...]:
    """The bytes of `access` that `other` also covers."""
    is_virtual = isinstance(access.register, VirtualRegister)
    same_virtual = is_virtual and access.register is other.register
    if not (same_virtual or (access.is_physical_grf and other.is_physical_grf)):
        return ()
    ours = access.extent
    theirs = other.extent
    return tuple(range(max(ours.start, theirs.start), min(ours.stop, theirs.stop)))


@FAMILY.rule("send-src-grf", "Payloads are direct GRFs; the second may be null.", copy_payload)
def send_src_grf(info: InstructionInfo) -> Faults:
    for name in info.source_types:
        source = info.source(name)
        if source and (source.is_direct_grf or (source.is_null and name == "src1")):
            continue
        kind = storage_kind(info.operands[name])
        yield Fault(f"the payload {name} is {kind}, but it must be a direct GRF", name)


@FAMILY.rule(
    "send-desc-a0",
    "A descriptor in a register is a0.0. An extended descriptor may be any part of a0.",
    load_descriptor,
)
def send_desc_a0(info: InstructionInfo) -> Faults:
    descriptors = info.instruction.descriptors
    a0 = Register(RegisterFile.ADDRESS)
    if descriptors is None:
        return
    message = descriptors.main
    extended = descriptors.extended
    if isinstance(message, Source) and (message.register != a0 or message.subregister):
        yield Fault(f"the descriptor is in {_place(message)}, but only a0.0 can hold it")
    if isinstance(extended, Source) and extended.register != a0:
        yield Fault(f"the extended descriptor is in {_place(extended)}, but only a0 can hold it")


@FAMILY.rule(
    "send-length",
    "A payload is 1 to 15 GRFs long, and a response at most 16 (on xe2, 31).",
    choose_lengths,
    confirmed=False,
)
def send_length(info: InstructionInfo) -> Faults:
    target = info.target
    lengths = _lengths(info)
    if lengths.get("src0") == 0:
        longest = target.max_payload_length
        yield Fault(
            f"the descriptor gives a payload of 0 GRFs, but it needs 1 to {longest}", "src0"
        )
    if lengths.get("dst", 0) > target.max_response_length:
        allowed = target.max_response_length * target.grf_bytes
        yield Fault(
            f"the descriptor asks for a response of {lengths['dst']} GRFs, "
            f"but the limit is {target.max_response_length}",
            "dst",
            info.dst.addresses()[allowed:] if info.dst else (),
        )


@FAMILY.rule("send-null-length", "A second payload that is null has no length.", targets=FROM_XE)
def send_null_length(info: InstructionInfo) -> Faults:
    payload = info.source("src1")
    if payload and payload.is_null and (length := _lengths(info).get("src1")):
        yield Fault(f"src1 is null, yet the message sends {counted(length, 'GRF')} from it", "src1")


@FAMILY.rule(
    "send-r127-overlap",
    "A `send` response that includes r127 does not overlap the payload.",
    copy_payload,
    targets=targets_between("gen8", "gen11"),
)
def send_r127_overlap(info: InstructionInfo) -> Faults:
    target = info.target
    dst = info.dst
    payload = info.source("src0")
    if info.opcode in SPLIT_SEND_OPCODES or not (dst and payload and dst.is_physical_grf):
        return
    last_grf = target.grf_file_bytes - target.grf_bytes
    if last_grf in dst.extent and (shared := _shared_bytes(payload, dst)):
        yield Fault(
            f"the response overlaps the payload at r{shared[0] // target.grf_bytes}, "
            "which a response that includes r127 must not",
            "src0",
            shared,
        )


@FAMILY.rule(
    "sends-overlap", "The two payloads of a send do not overlap.", copy_payload, targets=FROM_GEN9
)
def sends_overlap(info: InstructionInfo) -> Faults:
    first = info.source("src0")
    second = info.source("src1")
    if first and second and (shared := _shared_bytes(second, first)):
        count = counted(-(-len(shared) // info.target.grf_bytes), "GRF")
        yield Fault(f"the two payloads share {count}, but must not overlap", "src1", shared)


@FAMILY.rule(
    "eot-high-grf", "The payloads of an EOT message lie in the last 16 GRFs.", copy_payload
)
def eot_high_grf(info: InstructionInfo) -> Faults:
    target = info.target
    if not info.instruction.ends_thread:
        return
    first = target.first_end_of_thread_grf
    limit = first * target.grf_bytes
    for source in info.sources:
        if source.is_physical_grf and source.extent.start < limit:
            yield Fault(
                f"the payload starts at r{source.extent.start // target.grf_bytes}, but a message "
                f"that ends the thread must lie in r{first} to r{target.grf_count - 1}",
                source.name,
                tuple(address for address in source.extent if address < limit),
            )


@FAMILY.rule("eot-no-response", "An EOT message has no response.", drop_response, confirmed=False)
def eot_no_response(info: InstructionInfo) -> Faults:
    if info.instruction.ends_thread and (length := _lengths(info).get("dst")):
        response = counted(length, "GRF")
        yield Fault(f"the message ends the thread, yet asks for {response} in reply", "dst")
