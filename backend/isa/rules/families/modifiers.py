"""Source modifiers, saturation, conditions and predicates: which opcodes take them."""

from backend.isa.instruction import Condition
from backend.isa.opcodes import LOGIC_OPCODES, MACRO_FUNCTIONS, Opcode
from backend.isa.operands import RegisterFile
from backend.isa.rules.analysis import BIT_OPCODES, LATER_BIT_OPCODES, InstructionInfo
from backend.isa.rules.repairs.conversions import (
    compare_afterwards,
    modify_beforehand,
    predicate_afterwards,
    saturate_afterwards,
)
from backend.isa.rules.repairs.copies import copy_source
from backend.isa.rules.repairs.in_place import (
    choose_condition,
    drop_condition,
    drop_predicate,
    drop_saturation,
)
from backend.isa.rules.rule import (
    EVERY_FORM,
    FROM_GEN8,
    Fault,
    Faults,
    RuleFamily,
)

FAMILY = RuleFamily("Modifiers, conditions and predicates")

NO_SOURCE_MODIFIER = BIT_OPCODES | LATER_BIT_OPCODES | {Opcode.ADDC, Opcode.SUBB, Opcode.DP4A}
NO_SATURATION = BIT_OPCODES | LOGIC_OPCODES | {Opcode.CMP, Opcode.CMPN, Opcode.ADDC, Opcode.FRC}
NO_SATURATION |= LATER_BIT_OPCODES | {Opcode.MACL}
NO_CONDITION = BIT_OPCODES | {Opcode.MACH, Opcode.MACL, Opcode.MOVI, Opcode.MATH}
NEEDS_CONDITION = frozenset({Opcode.CMP, Opcode.CMPN, Opcode.CSEL})
NO_PREDICATE = frozenset({Opcode.CSEL, Opcode.ELSE, Opcode.ENDIF})

_BIT_OPCODE_NAMES = "`bfe`, `bfi1`, `bfi2`, `bfrev`, `cbit`, `fbh` and `fbl`"


@FAMILY.rule(
    "logic-no-abs",
    "`and`, `or`, `xor` and `not` take no `(abs)`.",
    modify_beforehand,
    targets=FROM_GEN8,
)
def logic_no_abs(info: InstructionInfo) -> Faults:
    for source in info.sources:
        if info.opcode in LOGIC_OPCODES and source.operand.absolute:
            message = f"{source.name} has (abs), but the only modifier of {info.mnemonic} is ~"
            yield Fault(message, source.name)


@FAMILY.rule(
    "logic-acc-modifier",
    "`and`, `or`, `xor` and `not` take no modifier on an accumulator source.",
    copy_source,
    targets=FROM_GEN8,
)
def logic_acc_modifier(info: InstructionInfo) -> Faults:
    for source in info.sources:
        is_accumulator = source.file is RegisterFile.ACCUMULATOR
        if info.opcode in LOGIC_OPCODES and is_accumulator and source.operand.is_modified:
            yield Fault(
                f"{source.name} is the accumulator, on which {info.mnemonic} takes no modifier",
                source.name,
            )


@FAMILY.rule(
    "no-src-modifier",
    f"Integer division, `addc`, `subb`, `rol`, `ror`, `bfn`, `dp4a`, {_BIT_OPCODE_NAMES} "
    "take no source modifier.",
    modify_beforehand,
)
def no_src_modifier(info: InstructionInfo) -> Faults:
    if not (info.opcode in NO_SOURCE_MODIFIER or info.is_integer_division):
        return
    for source in info.sources:
        if source.operand.is_modified:
            modifier = "(abs)" if source.operand.absolute else "a negation"
            message = f"{source.name} has {modifier}, but {info.mnemonic} takes no source modifier"
            yield Fault(message, source.name)


@FAMILY.rule(
    "no-saturate",
    f"`and`, `or`, `xor`, `not`, `cmp`, `cmpn`, `addc`, `frc`, `rol`, `ror`, `bfn`, `macl`, "
    f"{_BIT_OPCODE_NAMES} take no `(sat)`.",
    saturate_afterwards,
    drop_saturation,
)
def no_saturate(info: InstructionInfo) -> Faults:
    if info.instruction.saturate and info.opcode in NO_SATURATION:
        yield Fault(f"dst has (sat), but {info.mnemonic} cannot saturate", "dst")


@FAMILY.rule(
    "no-cmod",
    f"`mach`, `macl`, `movi`, `math` (but for `(eo)` on its macros), {_BIT_OPCODE_NAMES} "
    "take no condition.",
    compare_afterwards,
    drop_condition,
)
def no_cmod(info: InstructionInfo) -> Faults:
    condition = info.instruction.condition
    if condition is Condition.EARLY_OUT and info.instruction.function in MACRO_FUNCTIONS:
        return
    if condition and info.opcode in NO_CONDITION:
        yield Fault(f"{info.mnemonic} takes no condition, but this one has ({condition})")


@FAMILY.rule("cmod-required", "`cmp`, `cmpn` and `csel` need a condition.", choose_condition)
def cmod_required(info: InstructionInfo) -> Faults:
    if info.opcode in NEEDS_CONDITION and info.instruction.condition is None:
        yield Fault(f"{info.mnemonic} needs a condition, such as (lt), to say how it compares")


@FAMILY.rule(
    "sel-pred-xor-cmod",
    "`sel` has a predicate or a condition, never both or neither.",
    choose_condition,
    drop_predicate,
)
def sel_pred_xor_cmod(info: InstructionInfo) -> Faults:
    if info.opcode is not Opcode.SEL:
        return
    if not info.uses_flag:
        yield Fault("sel needs a predicate or a condition to choose a source, but has neither")
    elif info.instruction.predicate and info.instruction.condition:
        yield Fault("sel chooses a source by a predicate or by a condition, but has both")


@FAMILY.rule(
    "no-predicate",
    "`csel`, `else` and `endif` take no predicate.",
    predicate_afterwards,
    drop_predicate,
    forms=EVERY_FORM,
)
def no_predicate(info: InstructionInfo) -> Faults:
    if info.instruction.predicate and info.opcode in NO_PREDICATE:
        yield Fault(f"{info.mnemonic} cannot have a predicate")
