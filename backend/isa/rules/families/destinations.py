"""The destination's stride and alignment."""

from dataclasses import replace

from backend.base.wording import counted
from backend.isa.opcodes import Opcode
from backend.isa.operands import Destination, Source
from backend.isa.printer import format_operand
from backend.isa.regions import DST_STRIDES
from backend.isa.rules.repairs.copies import write_through_temporary
from backend.isa.rules.repairs.guesses import choose_stride
from backend.isa.rules.repairs.in_place import narrow_immediate, restride_one_channel
from backend.isa.rules.rule import Family, Fault, Faults
from backend.isa.rules.subject import Access, Subject

FAMILY = Family("Destinations")


def _is_raw_byte_move(subject: Subject) -> bool:
    instruction = subject.instruction
    if instruction.opcode is not Opcode.MOV or instruction.saturate:
        return False
    modified = any(isinstance(s, Source) and (s.negate or s.absolute) for s in instruction.sources)
    return not modified and all(type.size == 1 for type in subject.types.values())


def _narrowing_dst(subject: Subject) -> Access[Destination] | None:
    """The dst, if each of its elements must sit in a slot as wide as the execution type."""
    dst = subject.align1_dst
    if dst is None or subject.exec_size == 1 or dst.type.size >= subject.execution_size:
        return None
    return None if subject.is_mixed_float or _is_raw_byte_move(subject) else dst


def _narrowing(subject: Subject, dst: Access[Destination]) -> str:
    article = "an" if subject.execution_size == 8 else "a"
    operation = f"{article} {subject.execution_size}-byte {subject.mnemonic}"
    return f"{operation} into {dst.type.size}-byte elements"


def _why_words(subject: Subject) -> str:
    """For the reader who sees no 2-byte operand in a 2-byte operation."""
    has_only_bytes = all(type.size == 1 for type in subject.source_types.values())
    return "bytes are computed as words, and " if has_only_bytes else ""


@FAMILY.rule(
    "dst-hstride-zero",
    "The destination's stride is never 0, even with one channel.",
    restride_one_channel,
    choose_stride,
)
def dst_hstride_zero(subject: Subject) -> Faults:
    if subject.align1_dst and subject.align1_dst.operand.stride == 0:
        if subject.exec_size == 1:
            yield Fault("dst has stride 0, which is not allowed even with one channel", "dst")
        else:
            count = subject.exec_size
            yield Fault(f"dst has stride 0, so all {count} channels would write one element", "dst")


@FAMILY.rule(
    "dst-stride-exec-type",
    "With several channels, a destination narrower than the execution type steps by exactly "
    "that type's size. Bytes may also step by 4. Raw byte moves and mixed float are exempt.",
    narrow_immediate,
    write_through_temporary,
    choose_stride,
)
def dst_stride_exec_type(subject: Subject) -> Faults:
    dst = _narrowing_dst(subject)
    if dst is None:
        return
    stride = subject.execution_size // dst.type.size
    # Mesa allows no wider step. Intel's compiler uses one, but only for bytes.
    is_too_wide = dst.operand.stride > stride and dst.type.size > 1
    if is_too_wide or 0 < dst.operand.stride < stride:
        spread = replace(
            subject.instruction, dst=replace(dst.operand, stride=stride), saturate=False
        )
        ending = f": {format_operand(spread, 'dst')}"
        if stride not in DST_STRIDES:
            ending = ", which cannot be encoded"
        need = f"{_narrowing(subject, dst)} needs {'exactly ' * is_too_wide}stride {stride}{ending}"
        yield Fault(_why_words(subject) + need, "dst")


@FAMILY.rule(
    "dst-align-exec-type",
    "With several channels, a destination narrower than the execution type starts at a multiple "
    "of that type's size, or one byte higher if it holds bytes. Mixed float is exempt.",
    narrow_immediate,
    write_through_temporary,
)
def dst_align_exec_type(subject: Subject) -> Faults:
    dst = _narrowing_dst(subject)
    if dst is None:
        return
    slack = 1 if dst.type.size == 1 else 0
    if dst.first_byte % subject.execution_size > slack:
        yield Fault(
            f"{_narrowing(subject, dst)} must start at a multiple of "
            f"{counted(subject.execution_size, 'byte')}{' or one byte higher' if slack else ''}, "
            f"but dst starts at byte {dst.first_byte}",
            "dst",
        )


@FAMILY.rule(
    "packed-byte-dst",
    "With several channels, a byte destination of stride 1 needs a raw move: "
    "a `mov` from bytes with no modifier or `(sat)`.",
    write_through_temporary,
    choose_stride,
)
def packed_byte_dst(subject: Subject) -> Faults:
    dst = subject.align1_dst
    if dst and dst.step == 1 and subject.exec_size > 1 and not _is_raw_byte_move(subject):
        is_move = subject.opcode is Opcode.MOV
        need = "from :b or :ub with no modifier or (sat)" if is_move else "of bytes"
        yield Fault(f"dst is bytes with stride 1, which only a mov {need} can write", "dst")
