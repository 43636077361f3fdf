"""The slice of the execution mask and of the flag that an instruction uses."""

from backend.isa.operands import Flag
from backend.isa.rules.analysis import InstructionInfo
from backend.isa.rules.repairs.in_place import (
    choose_channel_offset,
    choose_whole_flag,
    drop_unused_channel_offset,
)
from backend.isa.rules.repairs.splitting import split
from backend.isa.rules.rule import EVERY_FORM, Fault, Faults, RuleFamily

FAMILY = RuleFamily("Lanes and flags", forms=EVERY_FORM)
FLAG_HALF_BITS = 16


@FAMILY.rule(
    "channel-offset",
    "The lane offset is a multiple of the execution size and of 4 (on xe2, of 8), "
    "and the lanes end by 32.",
    drop_unused_channel_offset,
    split,
    choose_channel_offset,
    confirmed=False,
)
def channel_offset(info: InstructionInfo) -> Faults:
    count = info.target.channel_count
    offset = info.instruction.channel_offset
    unit = max(info.exec_size, info.target.channel_group)
    end = offset + info.exec_size
    if end > count:
        yield Fault(f"the lanes run from {offset} to {end - 1}, but the last one is {count - 1}")
    elif offset % unit:
        yield Fault(
            f"the lane offset is M{offset}, but with an execution size of {info.exec_size} "
            f"it must be a multiple of {unit}"
        )


@FAMILY.rule(
    "flag-range",
    "With f0.1 or f1.1, the lane offset plus the execution size is at most 16.",
    choose_whole_flag,
    confirmed=False,
)
def flag_range(info: InstructionInfo) -> Faults:
    flag = info.instruction.flag
    offset = info.instruction.channel_offset
    end = offset + info.exec_size
    if info.uses_flag and isinstance(flag, Flag) and flag.half and end > FLAG_HALF_BITS:
        yield Fault(
            f"the lanes use flag bits {offset} to {end - 1}, "
            f"but f{flag.number}.{flag.half} has only bits 0 to {FLAG_HALF_BITS - 1}"
        )
