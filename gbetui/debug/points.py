"""Breakpoints, their conditions, and watchpoints: each becomes a trap in the timeline."""

import operator
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from backend.base.errors import Error
from backend.isa.instruction import label_positions
from backend.isa.opcodes import Form
from backend.sim.layout import ALL_CHANNELS
from backend.sim.observer_layout import ANY, TrapKind
from backend.sim.stepping.timeline import Trap
from gbetui.debug.effects import operand_of
from gbetui.debug.paused import PausedRun, Positions
from gbetui.debug.places import Typed
from gbetui.debug.records import Breakpoint, Place, Watchpoint, WorkItem

_OPERANDS = ("dst", "src0", "src1", "src2")
_COMPONENT = re.compile(r"(.+)\[(\d{1,6})\]")
_RELATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}
_CONDITION = re.compile(rf"([^=!<>]+)({'|'.join(_RELATIONS)})([^=!<>]{{1,60}})")


class BreakCondition(NamedTuple):
    name: str
    relation: Callable[[Any, Any], Any]
    number: int | float

    def passing(self, values: NDArray[Any], first_channel: int = 0) -> int:
        """The channels whose value passes. A vector passes if any of its components does."""
        number = self.number
        with np.errstate(over="ignore", invalid="ignore"):
            if values.dtype.kind == "f":  # so that `x == 0.1` means what it does in the kernel
                number = values.dtype.type(number)
            passes = self.relation(values, number).reshape(len(values), -1).any(axis=1)
        bits = np.packbits(passes, bitorder="little").tobytes()
        return int.from_bytes(bits, "little") << first_channel


def _parse_condition(text: str) -> BreakCondition:
    match = _CONDITION.fullmatch(text)
    if match is None:
        examples = "`src0 > 3`, `r12:f <= 0.5` or `n == 5`"
        raise Error(f"write a condition as {examples}, not {text[:60]!r}")
    return BreakCondition(match[1].strip(), _RELATIONS[match[2]], _number(match[3].strip()))


def _number(word: str) -> int | float:
    with suppress(ValueError):
        return int(word, 0)
    try:
        return float(word if word.endswith("inf") else word.removesuffix("f"))
    except ValueError:
        raise Error(f"a condition compares with a number, not {word!r}") from None


class Points:
    def __init__(self, run: PausedRun) -> None:
        self._run = run
        self.traps: dict[Breakpoint | Watchpoint, Trap] = {}

    def add_breakpoint(
        self,
        positions: Positions | None,
        line: int | None,
        work_item: int | WorkItem | None,
        condition: str,
    ) -> Breakpoint:
        members = self._run.members(positions, line)
        chosen = tuple(np.flatnonzero(members).tolist())
        self._fill_gaps(members, chosen)
        group = ANY
        thread = ANY
        channels = ALL_CHANNELS
        item = None
        if work_item is not None:
            group, thread, channel = self._run.locate(work_item)
            channels = 1 << channel
            item = tuple(np.ravel(work_item).tolist())
        test = self._test(_parse_condition(condition), chosen) if condition.strip() else None
        point = Breakpoint(chosen, line, item, condition.strip())
        self.traps[point] = Trap(
            TrapKind.POSITIONS, group, thread, channels, members=members, test=test
        )
        return point

    def write_trap(self, place: Place, thread: int, channel: int) -> Trap:
        start = self._run.places.bytes_of(place, thread, channel).ctypes.data
        group = ANY if self._run.places.is_global(place) else self._run.machine.group
        return Trap(TrapKind.WRITE, group, span=range(start, start + place.size))

    def point_of(self, trap: Trap) -> Breakpoint | Watchpoint | None:
        return next((point for point, each in self.traps.items() if each is trap), None)

    def _fill_gaps(self, members: NDArray[np.bool_], positions: tuple[int, ...]) -> None:
        """Scheduling scatters a line. Its parts in one straight run stop a thread only once."""
        labelled = set(label_positions(self._run.code.executable.code).values())
        instructions = self._run.instructions
        places = (each.origin.location for each in instructions)
        lines = [(place.file, place.line) if place and place.line else None for place in places]
        for first, second in pairwise(positions):
            line = lines[first]
            between = range(first + 1, second)
            is_split = line and line == lines[second] and all(lines[n] != line for n in between)
            branches = (each.opcode.form is Form.BRANCH for each in instructions[first:second])
            if is_split and not any(branches) and labelled.isdisjoint([*between, second]):
                members[first:second] = True

    def _test(self, condition: BreakCondition, positions: tuple[int, ...]) -> Callable[[int], int]:
        """A source variable hides a register or a memory of the same name."""
        name = condition.name
        component = _COMPONENT.fullmatch(name)
        names = {name, component[1] if component else name}
        is_memory = bool(component and self._run.places.is_memory(component[1]))
        known = [
            each for n in positions for each in self._run.variables_at(n) if each.name in names
        ]
        if known and not is_memory:
            if not any(each.dtype for each in known):
                raise Error(f"{name} cannot be tested there: it is {known[0].note}")
            passing = partial(self._variable_passing, condition)
        elif name in _OPERANDS:
            if not any(name in dict(self._run.instructions[n].operands()) for n in positions):
                raise Error(f"no instruction there has a {name}")
            passing = partial(self._operand_passing, condition)
        else:
            typed = self._run.places.parse(name)
            self._run.places.bytes_of(typed.place, 0, 0)  # which refuses one outside its memory
            passing = partial(self._place_passing, condition, typed)
        return lambda channels: channels & passing(self._run.running_thread, channels)

    def _variable_passing(self, condition: BreakCondition, thread: int, channels: int) -> int:
        component = _COMPONENT.fullmatch(condition.name)
        for variable in self._run.variables_at(self._run.position_of(thread)):
            is_whole = variable.name == condition.name
            if is_whole or (component and variable.name == component[1] and variable.length):
                values = self._run.values_of(variable, thread)
                if values is not None and component and not is_whole:
                    values = values[:, int(component[2]) :][:, :1]
                return condition.passing(values) if values is not None and values.size else 0
        return 0

    def _operand_passing(self, condition: BreakCondition, thread: int, channels: int) -> int:
        """A scalar decides for all channels."""
        position = int(self._run.machine.thread_record(thread)["instruction"])
        instruction = self._run.instructions[position]
        has_it = condition.name in dict(instruction.operands())
        elements = has_it and operand_of(self._run.machine, thread, position, condition.name)
        values = elements.values(self._run.machine.states[thread]) if elements else np.zeros(0)
        if len(values) <= 1:
            return ALL_CHANNELS if values.size and condition.passing(values) else 0
        return condition.passing(values[: instruction.exec_size], instruction.channel_offset)

    def _place_passing(
        self, condition: BreakCondition, typed: Typed, thread: int, channels: int
    ) -> int:
        place, dtype, stride = typed
        if not stride:
            lanes = [n for n in range(self._run.simd) if channels >> n & 1]
            lanes = lanes if self._run.places.is_private(place) else lanes[:1]
            rows = (self._run.places.bytes_of(place, thread, n).view(dtype)[None] for n in lanes)
            passing = sum(condition.passing(row, n) for n, row in zip(lanes, rows, strict=True))
            return passing if self._run.places.is_private(place) or not passing else ALL_CHANNELS
        data = self._run.places.onwards(place, thread)  # 16 dwords run on into the next register
        count = min(self._run.simd, (data.size - dtype.itemsize) // stride + 1)
        return condition.passing(np.ndarray(count, dtype, data, strides=stride))
