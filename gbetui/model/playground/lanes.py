"""What each lane of an instruction reads and writes, the first time that a thread gets there."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from backend.base.errors import Error
from backend.isa.instruction import Instruction
from backend.isa.opcodes import Form, Opcode
from backend.isa.printer import format_flag
from backend.isa.targets import Target
from backend.sim.control import RunControl
from gbetui.debug.records import Effect, MemoryView, ThreadView
from gbetui.document.model import Unit
from gbetui.model.values import (
    FLAG_BITS,
    UNSET,
    block_access,
    is_unset,
    is_unset_at,
    payload_values,
)
from gbetui.run.buffers import format_number
from gbetui.run.spec import LaunchSpec

_STEP_LIMIT = 2_000_000  # an endless loop is a normal thing to type


class ValueRow(NamedTuple):
    label: str
    colour: str
    cells: Sequence[str]
    is_result: bool = False  # then a disabled lane has no value


class LaneTrace(NamedTuple):
    instruction: Instruction
    effect: Effect
    enabled: Sequence[bool]
    rows: Sequence[ValueRow]
    work_items: str  # that the lanes stand for; empty for bare code
    is_undefined: bool
    block: str  # what a message without lanes does


def lanes_at(unit: Unit, spec: LaunchSpec, position: int, control: RunControl) -> LaneTrace:
    """Raises Error with the reason if there are no values."""
    from gbetui.debug.session import Session
    from gbetui.run.code import KernelCode
    from gbetui.run.resolve import resolve

    for instruction, word in zip(unit.instructions, unit.words, strict=True):
        if not word.data:
            raise Error("it has no encoding, so nothing can run", instruction.origin.location)
    launch = resolve(unit, spec).copy()
    session = Session(KernelCode(unit), replace(launch, step_limit=_STEP_LIMIT))
    if session.position != position:
        session.break_at(position)
        stop = session.resume(control=control)
        if stop.reason == "finished":
            raise Error("no thread gets to this instruction")
        if stop.reason == "step limit":
            raise Error(f"no thread gets here in its group's first {_STEP_LIMIT:,} instructions")
        if stop.reason != "breakpoint":
            raise Error(stop.message, session.location)
    instruction = unit.instructions[position]
    effect = session.effect()
    thread = session.thread
    assert effect
    if (stop := session.step(control=control)).reason == "error" and session.position == position:
        raise Error(stop.message, session.location)
    channels = range(instruction.channel_offset, instruction.channel_offset + instruction.exec_size)
    if instruction.opcode.form is Form.SEND:
        rows = [*_message_rows(instruction, effect, channels, session.memories, unit.target)]
    else:
        rows = [*_operand_rows(instruction, effect, thread), *_flag_rows(instruction, effect)]
    enabled = [bool(effect.enabled >> channel & 1) for channel in channels]
    if not rows:
        rows = [ValueRow("runs", "label", ["yes"] * len(channels), is_result=True)]
    work_items = _work_items(thread) if unit.interface else ""
    block = block_access(instruction, effect)
    return LaneTrace(instruction, effect, enabled, rows, work_items, bool(unit.findings), block)


def _work_items(thread: ThreadView) -> str:
    ids = [",".join(map(str, each)) for each in thread.work_items if each is not None]
    return f"work-items {ids[0]} to {ids[-1]}"


def _operand_rows(
    instruction: Instruction, effect: Effect, thread: ThreadView
) -> Iterator[ValueRow]:
    if instruction.opcode.form is Form.BRANCH:
        return
    for operand in sorted(effect.operands, key=lambda each: each.name == "dst"):
        is_result = operand.name == "dst"
        if (values := operand.after if is_result else operand.before) is not None:
            cells = [UNSET if is_unset(each) else format_number(each) for each in values]
            for lane, address in enumerate(() if is_result else operand.addresses):
                if is_unset_at(thread.registers, address):
                    cells[lane] = UNSET
            yield ValueRow(operand.name, operand.name, cells, is_result)


def _flag_rows(instruction: Instruction, effect: Effect) -> Iterator[ValueRow]:
    name = format_flag(instruction.flag)
    after = effect.flags_after
    if not (instruction.condition and after and name in after):
        return
    register, half = name.split(".")
    bits = after[f"{register}.0"] | after.get(f"{register}.1", 0) << FLAG_BITS
    bits >>= FLAG_BITS * int(half) + instruction.channel_offset
    if instruction.opcode not in (Opcode.SEL, Opcode.CSEL):  # whose condition sets no flag
        cells = [str(bits >> lane & 1) for lane in range(instruction.exec_size)]
        yield ValueRow(name, "type", cells, is_result=True)


def _message_rows(
    instruction: Instruction,
    effect: Effect,
    channels: range,
    memories: Mapping[str, MemoryView],
    target: Target,
) -> Iterator[ValueRow]:
    """Where each lane goes, and the data, in the type of its buffer."""
    places = {access.channel: access for access in effect.accesses}
    if not places:
        return
    texts = [places[each].text if each in places else "" for each in channels]
    yield ValueRow(effect.direction, "label", texts, is_result=True)
    for operand in sorted(effect.operands, key=lambda each: each.name == "dst"):
        numbers = (
            each.after if operand.name == "dst" else each.before
            for each in payload_values(instruction, effect, operand, memories, target)
            if each.element.content == "data"
        )
        values = [format_number(number) for number in numbers if number is not None]
        for start in range(0, len(values), len(channels)):
            cells = values[start : start + len(channels)]
            yield ValueRow(operand.name, operand.name, cells, operand.name == "dst")
