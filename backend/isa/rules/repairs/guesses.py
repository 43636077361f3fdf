"""Legal forms for instructions whose meaning is unclear. Each says what it chose."""

from dataclasses import replace

from backend.isa.instruction import Condition, Instruction
from backend.isa.opcodes import MACRO_FUNCTIONS, Form, Opcode
from backend.isa.operands import Flag, Immediate, Indirect, Register
from backend.isa.regions import DST_STRIDES
from backend.isa.rules.repairs.building import with_operand
from backend.isa.rules.rule import Fault, Rewrite, Rewrites
from backend.isa.rules.subject import Subject
from backend.isa.targets import CHANNEL_COUNT, CHANNEL_GROUP, GRF_BYTES, GRF_COUNT


def _guess(instruction: Instruction, caveat: str) -> Rewrite:
    if instruction.predicate is None and instruction.condition is None:
        instruction = replace(instruction, flag=None)
    return Rewrite((instruction,), (caveat,))


def choose_stride(subject: Subject, fault: Fault) -> Rewrites:
    if subject.dst and fault.operand == "dst":
        for stride in DST_STRIDES:
            spread = replace(subject.instruction, dst=replace(subject.dst.operand, stride=stride))
            yield _guess(spread, f"changes the stride of dst to {stride}")


def move_into_bounds(subject: Subject, fault: Fault) -> Rewrites:
    access = subject.access(fault.operand)
    if access is None or not isinstance(access.register, Register):
        return
    last = max(access.extent.start, access.extent.stop - 1) // GRF_BYTES
    number = access.register.number - (last - (GRF_COUNT - 1))
    if number >= 0:
        moved = replace(access.operand, register=replace(access.register, number=number))
        instruction = with_operand(subject.instruction, access.name, moved)
        yield _guess(instruction, f"moves {access.name} to r{number}")


def read_zero(subject: Subject, fault: Fault) -> Rewrites:
    source = subject.source(fault.operand)
    if source and subject.opcode.form is not Form.SEND and source.operand.macro_register is None:
        instruction = with_operand(subject.instruction, source.name, Immediate(0, source.type))
        yield _guess(instruction, f"reads 0 as {source.name}")


def choose_condition(subject: Subject, fault: Fault) -> Rewrites:
    instruction = subject.instruction
    if instruction.condition is None:
        condition = Condition.LT if subject.opcode is Opcode.SEL else Condition.EQ
        flag = instruction.flag or Flag(0)
        yield _guess(replace(instruction, condition=condition, flag=flag), f"guesses ({condition})")


def drop_condition(subject: Subject, fault: Fault) -> Rewrites:
    instruction = subject.instruction
    condition = Condition.EARLY_OUT if instruction.function in MACRO_FUNCTIONS else None
    yield _guess(replace(instruction, condition=condition), f"drops ({instruction.condition})")


def drop_predicate(subject: Subject, fault: Fault) -> Rewrites:
    if subject.instruction.predicate:
        yield _guess(replace(subject.instruction, predicate=None), "drops the predicate")


def drop_saturation(subject: Subject, fault: Fault) -> Rewrites:
    if subject.instruction.saturate:
        yield _guess(replace(subject.instruction, saturate=False), "drops (sat)")


def choose_channel_offset(subject: Subject, fault: Fault) -> Rewrites:
    unit = max(subject.exec_size, CHANNEL_GROUP)
    offset = min(subject.instruction.channel_offset // unit * unit, max(CHANNEL_COUNT - unit, 0))
    yield _guess(replace(subject.instruction, channel_offset=offset), f"starts at channel {offset}")


def choose_whole_flag(subject: Subject, fault: Fault) -> Rewrites:
    flag = subject.instruction.flag
    if isinstance(flag, Flag):
        instruction = replace(subject.instruction, flag=Flag(flag.number))
        yield _guess(instruction, f"uses f{flag.number}.0 in place of f{flag.number}.1")


def choose_first_address(subject: Subject, fault: Fault) -> Rewrites:
    access = subject.access(fault.operand)
    if access and isinstance(access.register, Indirect):
        moved = replace(access.operand, register=replace(access.register, address=0))
        instruction = with_operand(subject.instruction, access.name, moved)
        yield _guess(instruction, f"takes the addresses of {access.name} from a0.0 on")
