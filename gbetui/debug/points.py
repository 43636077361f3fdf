"""The part of a session that keeps breakpoints and watchpoints."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from backend.base.errors import Error
from backend.isa.instruction import label_positions
from backend.isa.opcodes import Form
from backend.sim.layout import ALL_CHANNELS
from backend.sim.observer_layout import ANY, TrapKind
from backend.sim.stepping.timeline import Trap
from gbetui.debug.conditions import Condition, parse_condition
from gbetui.debug.effects import operand_of
from gbetui.debug.places import Typed
from gbetui.debug.sights import Breakpoint, Place, Watchpoint, WorkItem
from gbetui.debug.view import View

Positions = int | Iterable[int]
_OPERANDS = ("dst", "src0", "src1", "src2")
_COMPONENT = re.compile(r"(.+)\[(\d{1,6})\]")


class Points(View):
    @cached_property
    def _points(self) -> dict[Breakpoint | Watchpoint, Trap]:
        return {}

    @property
    def breakpoints(self) -> list[Breakpoint]:
        return [point for point in self._points if isinstance(point, Breakpoint)]

    @property
    def watchpoints(self) -> list[Watchpoint]:
        return [point for point in self._points if isinstance(point, Watchpoint)]

    def break_at(
        self,
        positions: Positions | None = None,
        line: int | None = None,
        work_item: int | WorkItem | None = None,
        condition: str = "",
    ) -> Breakpoint:
        """It stops any thread that enters these instructions with a channel that qualifies."""
        members = self._members(positions, line)
        chosen = tuple(np.flatnonzero(members).tolist())
        self._fill_gaps(members, chosen)
        group = ANY
        thread = ANY
        channels = ALL_CHANNELS
        item = None
        if work_item is not None:
            group, thread, channel = self._locate(work_item)
            channels = 1 << channel
            item = tuple(np.ravel(work_item).tolist())
        test = self._test(parse_condition(condition), chosen) if condition.strip() else None
        point = Breakpoint(chosen, line, item, condition.strip())
        self._points[point] = Trap(
            TrapKind.POSITIONS, group, thread, channels, members=members, test=test
        )
        return point

    def watch(self, place: str | Place) -> Watchpoint:
        """It stops at each instruction that writes there, even if the value stays the same.

        Registers and the like are those of the work-item that is followed now.
        """
        point = Watchpoint(self._name_of(place), self._typed(place).place)
        self._points[point] = self._write_trap(point.place)
        return point

    def remove(self, point: Breakpoint | Watchpoint) -> None:
        if self._points.pop(point, None) is None:
            raise Error("that is not a breakpoint or watchpoint of this session")

    def _name_of(self, place: str | Place) -> str:
        return (
            f"byte {place.offset} of the {place.space}"
            if isinstance(place, Place)
            else place.strip()
        )

    def _write_trap(self, place: Place) -> Trap:
        start = self._bytes(place).ctypes.data
        group = ANY if self._places.is_global(place) else self._group
        return Trap(TrapKind.WRITE, group, span=range(start, start + place.size))

    def _members(self, positions: Positions | None, line: int | None) -> NDArray[np.bool_]:
        if (positions is None) == (line is None):
            raise Error("give either positions or a line")
        if line is not None and not (positions := self.positions_of_line(line)):
            raise Error(f"no instruction comes from line {line}")
        chosen = [*positions] if isinstance(positions, Iterable) else [positions]
        members = np.zeros(len(self.instructions) + 1, bool)
        members[[*map(self._checked_position, chosen or [None])]] = True
        return members

    def _fill_gaps(self, members: NDArray[np.bool_], positions: tuple[int, ...]) -> None:
        """Scheduling mixes lines. In straight code, a thread still enters each only once."""
        labelled = set(label_positions(self._code.code).values())
        places = (each.origin.location for each in self.instructions)
        lines = [(place.file, place.line) if place and place.line else None for place in places]
        for first, second in pairwise(positions):
            line = lines[first]
            between = range(first + 1, second)
            is_split = line and line == lines[second] and all(lines[n] != line for n in between)
            branches = (each.opcode.form is Form.BRANCH for each in self.instructions[first:second])
            if is_split and not any(branches) and labelled.isdisjoint([*between, second]):
                members[first:second] = True

    def _checked_position(self, position: Any) -> int:
        if not (isinstance(position, Integral) and 0 <= int(position) < len(self.instructions)):
            raise Error(
                f"a position is from 0 to {len(self.instructions) - 1}, not {position!r:.40}"
            )
        return int(position)

    def _test(self, condition: Condition, positions: tuple[int, ...]) -> Callable[[int], int]:
        """A source variable hides a register or a memory of the same name."""
        subject = condition.subject
        component = _COMPONENT.fullmatch(subject)
        names = {subject, component[1] if component else subject}
        is_memory = bool(component and component[1] in self.memories)
        known = [each for n in positions for each in self._variables_at(n) if each.name in names]
        if known and not is_memory:
            if not any(each.dtype for each in known):
                raise Error(f"{subject} cannot be tested there: it is {known[0].note}")
            passing = partial(self._variable_passing, condition)
        elif subject in _OPERANDS:
            if not any(subject in dict(self.instructions[n].operands()) for n in positions):
                raise Error(f"no instruction there has a {subject}")
            passing = partial(self._operand_passing, condition)
        else:
            typed = self._places.parse(subject)
            self._bytes(typed.place)
            passing = partial(self._place_passing, condition, typed)
        return lambda channels: channels & passing(int(self._machine.fields["thread"]), channels)

    def _variable_passing(self, condition: Condition, thread: int, channels: int) -> int:
        component = _COMPONENT.fullmatch(condition.subject)
        for variable in self._variables_at(self._position_of(thread)):
            is_whole = variable.name == condition.subject
            if is_whole or (component and variable.name == component[1] and variable.length):
                values = self._values_of(variable, thread)
                if values is not None and component and not is_whole:
                    values = values[:, int(component[2]) :][:, :1]
                return condition.passing(values) if values is not None and values.size else 0
        return 0

    def _operand_passing(self, condition: Condition, thread: int, channels: int) -> int:
        """A scalar decides for all channels."""
        position = int(self._machine.thread_record(thread)["instruction"])
        instruction = self.instructions[position]
        has_it = condition.subject in dict(instruction.operands())
        elements = has_it and operand_of(self._machine, thread, position, condition.subject)
        values = elements.values(self._machine.states[thread]) if elements else np.zeros(0)
        if len(values) <= 1:
            return ALL_CHANNELS if values.size and condition.passing(values) else 0
        return condition.passing(values[: instruction.exec_size], instruction.channel_offset)

    def _place_passing(self, condition: Condition, typed: Typed, thread: int, channels: int) -> int:
        place, dtype, step = typed
        if not step:
            lanes = [n for n in range(self._simd) if channels >> n & 1]
            lanes = lanes if self._places.is_private(place) else lanes[:1]
            rows = (self._places.bytes_of(place, thread, n).view(dtype)[None] for n in lanes)
            passing = sum(condition.passing(row, n) for n, row in zip(lanes, rows, strict=True))
            return passing if self._places.is_private(place) or not passing else ALL_CHANNELS
        data = self._places.onwards(place, thread)  # 16 dwords run on into the next register
        count = min(self._simd, (data.size - dtype.itemsize) // step + 1)
        return condition.passing(np.ndarray(count, dtype, data, strides=step))
