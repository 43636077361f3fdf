"""The values that "who wrote this?" offers, the likeliest first."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from backend.abi.signature import Parameter
from backend.abi.triples import Array
from backend.sim.layout import GARBAGE
from gbetui.debug.records import LOCAL_MEMORY, MemoryView
from gbetui.model.debug_state import DebugState, register_choice, spelled
from gbetui.model.elements import buffer_memory, changes, column, element_name, element_size
from gbetui.model.values import (
    HIDDEN_MARK,
    UNSET,
    PayloadValue,
    is_unset,
    payload_values,
    suffix_of,
    variable_texts,
)
from gbetui.run.buffers import differing, format_number
from gbetui.run.result import Result

_MAX_ELEMENTS = 256  # of one memory


class WrittenValue(NamedTuple):
    name: str  # as the session reads it. One that ends in `[` needs an index from the user
    about: str


def offers_after(run: Result, parameters: Sequence[Parameter]) -> Iterator[WrittenValue]:
    """What the run has changed."""
    for buffer in run.buffers:
        if run.registers is None:
            yield from _changed(buffer_memory(buffer, parameters), buffer.before)
            continue
        for index in np.flatnonzero(differing(buffer.before, buffer.after)):
            name = f"{buffer.name}.{index}:{suffix_of(buffer.after.dtype)}"
            yield WrittenValue(name, f"= {format_number(buffer.after[index])}")


def offers_at(state: DebugState, source_line: str) -> Iterator[WrittenValue]:
    """What the followed work-item is about to use, its other variables, then what has changed."""
    words = set(re.findall(r"\w+", source_line.partition("//")[0]))
    variables = [*_variables(state)]
    is_used = [re.split(r"\W", each.name)[0] in words for each in variables]
    yield from _read_element(state)
    yield from (each for each, used in zip(variables, is_used, strict=True) if used)
    yield from _operands(state)
    yield from (each for each, used in zip(variables, is_used, strict=True) if not used)
    for name, memory in state.memories.items():
        if name in state.first_contents:
            yield from _changed(memory, state.first_contents[name])
        elif memory.kind == "local" and name != LOCAL_MEMORY:
            filler = np.full(memory.data.nbytes // 4 + 1, GARBAGE, np.uint32)
            yield from _changed(memory, filler.view(np.uint8)[: memory.data.nbytes])


def _changed(memory: MemoryView, before: Array) -> Iterator[WrittenValue]:
    size = element_size(memory)
    found = [*changes(memory, before, _MAX_ELEMENTS + 1)]
    for index, field in found[:_MAX_ELEMENTS]:
        about = f"= {format_number(column(memory.data, size, field)[index])}"
        if memory.kind != "local":
            about += f", was {format_number(column(before, size, field)[index])}"
        yield WrittenValue(element_name(memory, index) + field.path, about)
    if len(found) > _MAX_ELEMENTS:
        yield WrittenValue(f"{memory.name}[", "another element, by its index")


def _variables(state: DebugState) -> Iterator[WrittenValue]:
    """A kernel's arguments have no writer, so they come last."""
    arguments = {each.name for each in state.code.unit.build.parameters}
    reachable = (each for each in state.variables if HIDDEN_MARK not in each.name)
    for variable in sorted(reachable, key=lambda each: each.name in arguments):
        for name, texts in variable_texts(variable):
            if text := texts[state.channel]:
                yield WrittenValue(name, f"= {text}, in {state.noun} {spelled(state.work_item)}")


def _read_element(state: DebugState) -> Iterator[WrittenValue]:
    """A message of one lane reads for them all."""
    effect = state.effect
    if effect is None or effect.direction == "write":
        return
    for access in effect.accesses:
        is_own = access.channel == state.channel or len(effect.accesses) == 1
        if is_own and access.is_inside and access.text.partition("[")[0] in state.memories:
            yield WrittenValue(access.text, "what this instruction reads")


def _role(value: PayloadValue) -> str:
    if value.element.content == "coordinates":
        return "a coordinate"
    return "the data to write" if value.element.content == "data" else "part of the address"


def _operands(state: DebugState) -> Iterator[WrittenValue]:
    """The followed lane's part of each source that lies in a register."""
    instruction = state.instruction
    effect = state.effect
    if not (instruction and effect):
        return
    lane = 0 if instruction.exec_size == 1 else state.channel - instruction.channel_offset
    sources = [each for each in effect.operands if each.name != "dst" and each.addresses]
    for operand in reversed(sources) if instruction.descriptors else sources:  # the data first
        own = []
        if instruction.descriptors:
            values = payload_values(instruction, effect, operand, state.memories, state.target)
            own = [
                (
                    operand.addresses[0] + each.offset,
                    each.before,
                    _role(each),
                )
                for each in values
                if lane in each.element.lanes
            ]
        elif 0 <= lane < len(operand.addresses) or len(operand.addresses) == 1:
            index = lane if len(operand.addresses) > 1 else 0
            own = [
                (
                    operand.addresses[index],
                    operand.before[index],
                    f"{operand.name} of this instruction",
                )
            ]
        for address, value, role in own:
            name, _, text = register_choice(state, address, suffix_of(value.dtype))
            yield WrittenValue(name, f"= {UNSET if is_unset(value) else text}, {role}")
