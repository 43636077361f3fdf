"""Values as text, and the values in the payload and reply of a message."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from backend.abi.elements import Dtype
from backend.abi.triples import Array
from backend.isa.image_messages import FILTERING_KINDS
from backend.isa.instruction import Instruction
from backend.isa.messages import Layout, Message
from backend.isa.operands import Immediate
from backend.isa.targets import Target
from backend.sim.layout import GARBAGE
from backend.variables import notes
from gbetui.debug.records import Effect, MemoryView, OperandValues, VariableView
from gbetui.model.footprints import Element, footprint
from gbetui.run.buffers import format_number
from gbetui.run.data.registers import DTYPES

HEX = "hex"
HIDDEN_MARK = ":"  # in the name of a variable that another hides
UNSET = "unset"
FLAG_BITS = 16  # of a flag subregister
_DWORD = 4
_BLOCKS = (Layout.BLOCK, Layout.SCRATCH, Layout.TRANSPOSED)
_FILLER = GARBAGE.to_bytes(_DWORD, "little")
_SUFFIXES = {dtype: suffix for suffix, dtype in DTYPES.items()}


def is_unset(value: np.generic) -> bool:
    """Whether it is the simulator's filler, which as a number would only distract."""
    return value.tobytes() in (_FILLER, 2 * _FILLER)


def unset_elements(data: Array, size: int) -> Array:
    """For each element of so many bytes, whether all the dwords that it lies in are the filler."""
    raw = data.reshape(-1).view(np.uint8)
    unset = np.zeros(raw.size, np.bool_)
    dwords = read_as(raw, "ud") == GARBAGE
    unset[: dwords.size * _DWORD] = np.repeat(dwords, _DWORD)
    return np.asarray(unset[: raw.size - raw.size % size].reshape(-1, size).all(axis=1))


def is_unset_at(registers: Array, address: int) -> bool:
    """Whether that byte of the file lies in an unset dword. A word alone is too short to tell."""
    start = address - address % _DWORD
    dword = registers.reshape(-1)[max(start, 0) : start + _DWORD]
    return dword.size == _DWORD and bool(unset_elements(dword, _DWORD)[0])


def named_apart(variables: Sequence[VariableView]) -> list[VariableView]:
    """One that another hides is named by its function, as in `blur:i`, or else `outer:i`.

    The innermost function's come first. In a function, the innermost block's come last.
    """
    functions = [*dict.fromkeys(each.function for each in variables)]
    inside_out = sorted(
        range(len(variables)), key=lambda n: (functions.index(variables[n].function), -n)
    )
    owners: dict[str, str] = {}  # the function of each name that is taken
    renamed = [*variables]
    for index in inside_out:
        variable = variables[index]
        name = variable.name
        while name in owners:
            prefix = "outer" if owners[name] == variable.function else variable.function
            name = f"{prefix}{HIDDEN_MARK}{name}"
        owners[name] = variable.function
        renamed[index] = replace(variable, name=name)
    return renamed


def variable_texts(variable: VariableView) -> Iterator[tuple[str, list[str]]]:
    """Each scalar's name and its text by lane, which is empty for a lane that does not run.

    Only memory can hold the filler. In a register, the same bits are a value.
    """
    if variable.values is None:
        return
    rows = np.ma.getdata(variable.values).reshape(len(variable.values), -1)
    unset = np.zeros(rows.shape, np.bool_)
    if variable.note == notes.IN_MEMORY:
        unset[:] = [unset_elements(row, rows.itemsize) for row in rows]
    idle = np.ma.getmaskarray(variable.values).reshape(rows.shape)[:, 0]
    for number, (name, _) in enumerate(variable.components()):
        lanes = zip(rows[:, number], unset[:, number], idle, strict=True)
        yield name, ["" if off else UNSET if no else format_number(x) for x, no, off in lanes]


def suffix_of(dtype: Dtype) -> str:
    return _SUFFIXES.get(dtype, HEX)


def read_as(data: Array, suffix: str) -> Array:
    """Bytes that fill no whole element are left out."""
    dtype = DTYPES.get(suffix, DTYPES["ud"])
    raw = data.reshape(-1).view(np.uint8)
    return raw[: raw.size - raw.size % dtype.itemsize].view(dtype)


def text_in(value: np.generic, suffix: str) -> str:
    return f"{int(value.item()):08x}" if suffix == HEX else format_number(value)


def rounded(value: np.generic, columns: int) -> str:
    """Exact if it fits; otherwise with fewer digits, after a tilde."""
    exact = format_number(value)
    if len(exact) <= columns:
        return exact
    forms = (f"~{value.item():.{digits}g}" for digits in range(columns, 0, -1))
    short = [form.replace("e+0", "e").replace("e+", "e").replace("e-0", "e-") for form in forms]
    return next((form for form in short if len(form) <= columns), "~")


class PayloadValue(NamedTuple):
    offset: int  # from the operand's first byte
    element: Element
    before: np.generic
    after: np.generic | None


def block_access(instruction: Instruction, effect: Effect) -> str:
    """In words, if the message moves one run of bytes. Its lanes are then no work-items."""
    message = instruction.message
    accesses = effect.accesses
    if message and message.kind.layout is Layout.MEDIA and accesses:
        corners = f"from {accesses[0].text} to {accesses[-1].text}"
        return f"{effect.direction} of {len(accesses)} bytes {corners}, once for the whole thread"
    if not (message and message.kind.layout in _BLOCKS and accesses):
        return ""
    size = max(each.offset + each.size for each in accesses) - accesses[0].offset
    return f"{effect.direction} of {size} bytes at {accesses[0].text}, once for the whole thread"


def payload_values(
    instruction: Instruction,
    effect: Effect,
    operand: OperandValues,
    memories: Mapping[str, MemoryView],
    target: Target,
) -> Iterator[PayloadValue]:
    """Data is read in the type of its buffer. What has no lanes is read dword by dword."""
    given = dict(instruction.operands())[operand.name]
    if isinstance(given, Immediate):
        return
    # A local or private array has a type, though the memory around it has none.
    names = (n for each in effect.accesses[:1] for n in (each.text.partition("[")[0], each.memory))
    memory = next((memories[name] for name in names if name and name in memories), None)
    message = instruction.message
    elements = footprint(instruction, operand.name, given, target)
    for element in elements:
        size = element.size if element.lanes else _DWORD
        suffix = "ud" if size == _DWORD else "uq"
        if message and message.kind.layout in (Layout.SAMPLER, Layout.TYPED) and element.lanes:
            suffix = _texel_suffix(message, element, memory)
        elif element.content == "data" and memory and memory.data.itemsize == size:
            suffix = suffix_of(memory.data.dtype)
        before = read_as(operand.before, suffix)
        after = None if operand.after is None else read_as(operand.after, suffix)
        start = element.offset - elements[0].offset
        for offset in range(start, min(start + element.size, before.nbytes), before.itemsize):
            index = offset // before.itemsize
            yield PayloadValue(
                offset, element, before[index], None if after is None else after[index]
            )


def _texel_suffix(message: Message, element: Element, memory: MemoryView | None) -> str:
    if element.content == "coordinates":
        return "f" if message.kind in FILTERING_KINDS else "d"
    if element.size < _DWORD:
        return "hf"
    return suffix_of(np.dtype(memory.value_dtype)) if memory and memory.value_dtype else "ud"
