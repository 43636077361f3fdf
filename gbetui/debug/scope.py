"""What a name means at one instruction: a source variable, an operand, a register or a memory."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from backend.abi.signature import component_number, subscript
from backend.base.errors import Error
from backend.sim import naming
from backend.variables.notes import LOW_HALF, POINTS_TO_START
from backend.variables.variable import SourceVariable
from gbetui.debug.effects import operand_of
from gbetui.debug.paused import PausedRun

OPERANDS = ("dst", "src0", "src1", "src2")

_MAX_NAMES = 12  # that an error lists
_SELECTOR = re.compile(r"\[(-?\d+)\]|(\.\w+)")

Selector = int | str  # an index, or a member with its dot


class UnavailableError(Error):
    """The name is right, but has no value here."""


class Scope:
    """A variable hides what else has its name, and an inlined function's hides its caller's."""

    def __init__(self, run: PausedRun, thread: int, position: int, is_trial: bool = False) -> None:
        """For a trial, the thread need not be at that position, so its values mean nothing."""
        self.is_trial = is_trial
        self._run = run
        self._thread = thread
        self._position = position
        self._lanes_of = cache(lambda variable: run.values_of(variable, thread))

    def global_id(self, channel: int, dimension: int) -> int:
        run = self._run
        ids = naming.work_item_of(run.dispatch, run.machine.group, self._thread, channel)
        return ids[dimension] if 0 <= dimension < len(ids) else 0

    def read(
        self, channel: int, name: str, selectors: Sequence[Selector], suffix: str
    ) -> Sequence[Any]:
        """The lane's value, or those of a whole vector or array."""
        found = None if suffix and not selectors else self.variable(name, selectors)
        if found is None:
            if name in OPERANDS and not selectors and not suffix:
                return self._operand(channel, name)
            return self._place(channel, name + spelled(selectors) + suffix)
        variable, rest = found
        if variable.type_name.endswith("*") and rest:
            if self.is_trial and variable.dtype and variable.note != LOW_HALF:
                return [np.int32(0)]
            return self._place(channel, self._pointee(channel, variable, rest) + suffix)
        lanes = self._lanes_of(variable)
        if lanes is None:
            verb = "" if variable.note.startswith(POINTS_TO_START) else "is "
            raise UnavailableError(f"{name} cannot be tested there: it {verb}{variable.note}")
        if suffix:
            raise Error(f"{name} is a variable, and has a type of its own")
        values = lanes[channel].reshape(-1)
        if variable.note == LOW_HALF:
            values = values.astype(f"{values.dtype.kind}8")
        return [values[element_number(variable, rest)]] if rest else [*values]

    def variable(
        self, name: str, selectors: Sequence[Selector]
    ) -> tuple[SourceVariable, Sequence[Selector]] | None:
        """The variable or member that they start with, and the selectors that are left."""
        own = [v for v in self._run.variables_at(self._position) if split(v.name)[0] == name]
        own = [each for each in own if each.function == own[0].function]
        if not own:
            return None
        for length in reversed(range(len(selectors) + 1)):
            wanted = _numbered(name, selectors[:length])
            # Of several with one name, the last is in the innermost block.
            if found := [each for each in own if _numbered(*split(each.name)) == wanted]:
                return found[-1], selectors[length:]
        names = ", ".join(each.name for each in own[:_MAX_NAMES])
        raise UnavailableError(f"there is no value {name}{spelled(selectors)}; there are {names}")

    def _pointee(self, channel: int, pointer: SourceVariable, rest: Sequence[Selector]) -> str:
        """The place that a pointer's index reaches."""
        if pointer.note.startswith(POINTS_TO_START):
            memory = pointer.note.removeprefix(POINTS_TO_START).strip()
            first = 0
        elif (lanes := self._lanes_of(pointer)) is None or pointer.note == LOW_HALF:
            raise UnavailableError(
                f"{pointer.name} cannot be followed there: its address is unknown"
            )
        else:
            memory, first = self._element_at(pointer.name, int(lanes[channel]))
        index = rest[0]
        if isinstance(index, str):
            raise Error(f"{pointer.name} is a pointer: write {pointer.name}[0]{index}")
        declared = self._run.places.type_name_of(memory)
        if memory != pointer.name and pointer.type_name.replace(" ", "") != declared:
            raise UnavailableError(f"{pointer.name} has another type than {memory}; index that")
        return memory + spelled([first + index, *rest[1:]])

    def _element_at(self, pointer: str, address: int) -> tuple[str, int]:
        for name, surface in self._run.dispatch.buffers.items():
            size = surface.array.element_size
            offset = address - surface.memory.address if surface.memory else -1
            if size and 0 <= offset <= surface.array.size and not offset % size:
                return name, offset // size
        raise UnavailableError(f"{pointer} points to no element of a buffer")

    def _operand(self, channel: int, name: str) -> Sequence[Any]:
        """A scalar decides for all lanes."""
        machine = self._run.machine
        instruction = self._run.instructions[self._position]
        has_it = name in dict(instruction.operands())
        elements = operand_of(machine, self._thread, self._position, name) if has_it else None
        if elements is None:
            raise UnavailableError(f"no instruction there has a {name}")
        values = elements.values(machine.states[self._thread])
        lane = channel - instruction.channel_offset
        if len(values) == 1:
            return [values[0]]
        return [values[lane]] if 0 <= lane < min(instruction.exec_size, len(values)) else []

    def _place(self, channel: int, text: str) -> Sequence[Any]:
        places = self._run.places
        try:
            typed = places.find(text)
        except Error as error:
            raise UnavailableError(error.message) from None
        if typed is None:
            raise self._unknown(text)
        place, dtype, stride = typed
        if not stride:
            return [*places.bytes_of(place, self._thread, channel).view(dtype)]
        data: NDArray[Any] = places.onwards(place, self._thread)[channel * stride :]
        return [*data[: dtype.itemsize].view(dtype)] if data.size >= dtype.itemsize else []

    def _unknown(self, text: str) -> Error:
        variables = self._run.variables_at(self._position)
        names = [*dict.fromkeys(split(each.name)[0] for each in variables)]
        if not names:
            return self._run.places.unknown(text)
        known = ", ".join(names[:_MAX_NAMES])
        return Error(f"there is no {split(text)[0][:40]!r}; the variables there are {known}")


def spelled(selectors: Sequence[Selector]) -> str:
    return "".join(each if isinstance(each, str) else f"[{each}]" for each in selectors)


def _numbered(name: str, selectors: Sequence[Selector]) -> tuple[Selector, ...]:
    """The same for `v.z`, `v.s2` and `v[2]`."""
    return name, *(component_number(each) if isinstance(each, str) else each for each in selectors)


def split(text: str) -> tuple[str, list[Selector]]:
    """The name, and the selectors after it."""
    name = re.split(r"[.\[]", text, maxsplit=1)[0]
    found = _SELECTOR.findall(text[len(name) :])
    return name, [member or int(index) for index, member in found]


def element_number(variable: SourceVariable, selectors: Sequence[Selector]) -> int:
    """Which scalar of a vector or an array they choose."""
    length = variable.length or 0
    shape = variable.shape or (length,)
    text = variable.name + spelled(selectors)
    if not length:
        raise Error(f"there is no {text}: {variable.name} is one {variable.type_name or 'value'}")
    first = selectors[0]
    if isinstance(first, str) and len(selectors) == 1 and not variable.shape:
        selectors = [component_number(first)]
    indexes = [each for each in selectors if isinstance(each, int)]
    if len(indexes) != len(selectors) or len(indexes) != len(shape):
        example = variable.name + subscript(0, length, variable.shape)
        raise Error(f"there is no {text}: name one of its values, such as {example}")
    if not all(0 <= index < side for index, side in zip(indexes, shape, strict=True)):
        raise UnavailableError(f"{text} is outside {variable.name}, a {variable.type_name}")
    return int(np.ravel_multi_index(indexes, shape))
