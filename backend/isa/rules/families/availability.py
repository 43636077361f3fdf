"""What a target has at all: its opcodes, types, options and annotations."""

from dataclasses import replace

from backend.base.wording import listed
from backend.isa.annotations import has_room_for, lacks_needed_token, takes_token
from backend.isa.instruction import Annotation, TokenUse
from backend.isa.opcodes import Form, MathFunction, SyncFunction
from backend.isa.printer import format_annotation
from backend.isa.rules.analysis import INTEGER_DIVISIONS, InstructionInfo
from backend.isa.rules.repairs import qwords, stand_ins
from backend.isa.rules.repairs.expansions import (
    compare_then_select,
    move_as_dwords,
    multiply_by_halves,
)
from backend.isa.rules.repairs.in_place import narrow_immediate
from backend.isa.rules.repairs.sends import join_payloads, name_unit
from backend.isa.rules.repairs.splitting import split
from backend.isa.rules.rule import (
    EVERY_FORM,
    EVERY_TARGET,
    FROM_GEN11,
    Fault,
    Faults,
    Repair,
    RuleFamily,
    describe_targets,
    targets_with,
    typed,
)
from backend.isa.types import COMMON_TYPES

FAMILY = RuleFamily("What a target has", forms=EVERY_FORM)
OVERRIDING = ("opcode-unsupported", "math-function-unsupported", "type-unsupported")

BY_HALVES: tuple[Repair, ...] = (
    narrow_immediate,
    move_as_dwords,
    qwords.work_by_halves,
    qwords.add_with_carry,
    qwords.shift_by_halves,
    qwords.compare_by_halves,
    qwords.multiply_with_high_half,
    multiply_by_halves,
    split,
)


@FAMILY.rule(
    "opcode-unsupported",
    "The target has the opcode.",
    stand_ins.add_twice,
    stand_ins.combine_bits,
    stand_ins.shift_both_ways,
    stand_ins.multiply_bytes,
    stand_ins.multiply_directly,
    stand_ins.interpolate,
    stand_ins.convert_halves,
    stand_ins.wait_otherwise,
    compare_then_select,
    join_payloads,
    name_unit,
)
def opcode_unsupported(info: InstructionInfo) -> Faults:
    target = info.target
    function = info.instruction.subfunction
    if info.opcode not in target.opcodes:
        owners = describe_targets(targets_with(info.opcode))
        where = "" if owners.startswith("from") else "only on "
        yield Fault(f"{target.name} has no {info.mnemonic}, which exists {where}{owners}")
    elif isinstance(function, SyncFunction) and function not in target.sync_functions:
        yield Fault(f"{target.name} has no sync.{function.mnemonic}")


@FAMILY.rule(
    "math-function-unsupported",
    "The target's math unit has the function.",
    stand_ins.compose_math,
    targets=tuple(each for each in EVERY_TARGET if each.math_functions != set(MathFunction)),
    forms=(Form.BASIC,),
)
def math_function_unsupported(info: InstructionInfo) -> Faults:
    function = info.instruction.function
    if function and function not in info.target.math_functions:
        hint = ""
        if function in INTEGER_DIVISIONS:
            hint = ": estimate the quotient with math.inv in floats, and then correct it"
        yield Fault(f"{info.target.name} has no {info.mnemonic}{hint}")


@FAMILY.rule(
    "type-unsupported",
    "The target has the type of each operand.",
    *BY_HALVES,
    stand_ins.convert_halves,
    targets=tuple(each for each in EVERY_TARGET if not each.types.issuperset(COMMON_TYPES)),
    forms=(Form.BASIC, Form.TERNARY, Form.MATRIX),
)
def type_unsupported(info: InstructionInfo) -> Faults:
    lacking = [name for name, type in info.types.items() if type not in info.target.types]
    if lacking:
        that = "those types" if len({info.types[name] for name in lacking}) > 1 else "that type"
        yield Fault(f"{typed(info, *lacking)}, but {info.target.name} lacks {that}", lacking[0])


@FAMILY.rule(
    "option-unsupported",
    "The target has each option: no Align16 from gen11 on, no NoDDClr, NoDDChk or Switch "
    "from xe-lp on, and no AccWrEn on xe2.",
    stand_ins.drop_option,
    targets=FROM_GEN11,
)
def option_unsupported(info: InstructionInfo) -> Faults:
    lacking: list[str] = sorted(info.lacking_options)
    if info.instruction.align16 and not info.target.has_align16:
        lacking.append("Align16")
    if lacking:
        yield Fault(f"{info.target.name} has no {listed(lacking, 'or')}")


@FAMILY.rule(
    "reduction-unsupported",
    "A predicate reduces by `.any` and `.all` on xe2, and by `.any4h` and its like before.",
    stand_ins.rename_reduction,
)
def reduction_unsupported(info: InstructionInfo) -> Faults:
    predicate = info.instruction.predicate
    reduction = predicate.reduction if predicate else ""
    if reduction.startswith(("any", "all")) and reduction not in info.target.reductions:
        yield Fault(f"a predicate on {info.target.name} has no .{reduction}")


# It needs no repair, as each legal form gets its annotations anew.
@FAMILY.rule(
    "annotation-unsupported",
    "An annotation names pipes and tokens that the target has, in a pairing that can be encoded. "
    "Only what finishes out of order takes a token. Before Xe there are none.",
)
def annotation_unsupported(info: InstructionInfo) -> Faults:
    annotation = info.instruction.annotation
    if annotation and not has_room_for(annotation, info.instruction, info.target):
        yield Fault(_why_no_room(info, annotation))


def _why_no_room(info: InstructionInfo, annotation: Annotation) -> str:
    target = info.target
    text = f"{{{format_annotation(annotation)}}}"
    if not target.has_scoreboard:
        return f"{target.name} waits for registers by itself, and has no annotation such as {text}"
    if annotation.pipe and annotation.pipe not in target.pipes:
        pipes = listed((f"{pipe}@" for pipe in target.pipes), "and") if target.pipes else "plain @"
        return f"{target.name} has no {annotation.pipe}@, only {pipes}"
    token = annotation.token
    if token is not None and token >= target.token_count:
        return f"the tokens here are $0 to ${target.token_count - 1}, so there is no ${token}"
    is_taken = annotation.token_use is TokenUse.TAKE
    if is_taken and not takes_token(info.instruction, target):
        return f"{info.mnemonic} runs in order, so it takes no token; to wait, write ${token}.dst"
    if lacks_needed_token(annotation, info.instruction, target):
        return f"{info.mnemonic} has no room for {text}, which takes no token of its own"
    variants = (replace(annotation, pipe=pipe) for pipe in (None, *target.pipes))
    fitting = [each for each in variants if has_room_for(each, info.instruction, target)]
    if fitting:
        forms = listed((f"{{{format_annotation(each)}}}" for each in fitting), "or")
        return f"{info.mnemonic} has no room for {text}; with that token it can hold only {forms}"
    advice = "if both are needed, one goes on a sync.nop"
    return f"{info.mnemonic} has no room for both parts of {text}; {advice}"
