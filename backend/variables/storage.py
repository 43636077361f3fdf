"""Where a value of GBE IR lies at each Gen instruction, and which instructions put it there."""

import itertools
from collections.abc import Sequence

from backend.build import KernelBuild
from backend.ir.opcodes import Opcode
from backend.ir.values import Register
from backend.isa.instruction import instructions_of
from backend.ra.operands import mentions
from backend.select.dag import Point
from backend.select.prologue import first_with_payload
from backend.variables.formulas import Area, RegisterBytes
from backend.variables.liveness import LiveAddresses, LiveValues, scratch_placements
from backend.variables.points import ancestry, is_displaced, points_of

_LEAVING_BLOCKS = (
    "hoist_invariants",
    "step_addresses",
)  # passes that move code across loops


class ValueStorage:
    """Positions count the instructions of the selected code, or of the allocated code."""

    def __init__(self, build: KernelBuild, *, is_allocated: bool) -> None:
        assert build.selection
        selected = build.selection.executable.code
        self._selection = build.selection
        self._live_values = LiveValues(build.selection)
        self._selected = instructions_of(selected)
        self._points = points_of(build.selection)
        self._addresses = None
        self._slots = LiveAddresses(selected, scratch_placements(selected, build.spill_slots))
        self.instructions = self._selected
        if is_allocated and build.allocated:
            self._addresses = LiveAddresses(build.allocated.code, build.placements)
            self.instructions = instructions_of(build.allocated.code)
        self._first_with_payload = first_with_payload(self.instructions)
        originals = {each.origin for each in self._selected}
        self._is_original = [each.origin in originals for each in self.instructions]
        # By position, how many of the selected instructions lie before it.
        self._passed = list(itertools.accumulate(self._is_original, initial=0))

    def point_at(self, position: int) -> Point | None:
        """A spill finishes the instruction before it. All else that was added prepares the next."""
        is_spill = self.instructions[position].origin.rule == "spill"
        return self._points[self._passed[position] - is_spill]

    def find(self, position: int, value: Register) -> RegisterBytes | None:
        """None unless the value is whole in its place, just before that instruction."""
        passed = self._passed[position]
        point = self.point_at(position)
        register = point and self._live_values.holder(value, point)
        if register is None or self._selection.slices.is_view(register):
            return None
        slice = self._selection.slices[register]
        for earlier in reversed(range(passed)):  # a pattern may be half way through a write
            if self._points[earlier] != point:
                break
            written = (m.register for m in mentions(self._selected[earlier]) if m.writes)
            if slice.register in written:
                return None
        size = max(register.family.size, 1)
        found = RegisterBytes(slice.register, slice.offset, size, slice.pitch, holder=register)
        at_start = None
        if register in self._selection.function.inputs and slice.register.fixed_address is not None:
            start = slice.register.fixed_address + slice.offset
            at_start = found._replace(register=None, offset=start, area=Area.PAYLOAD)
        if position < self._first_with_payload:
            return at_start
        if self._addresses is None:
            return found
        if (address := self._addresses.address(slice.register, position)) is not None:
            return found._replace(register=None, offset=address + slice.offset)
        if (slot := self._slots.address(slice.register, passed)) is not None:
            return found._replace(register=None, offset=slot + slice.offset, area=Area.SCRATCH)
        return at_start

    def places_to_stop(self, positions: Sequence[int]) -> list[int]:
        """Of one line's instructions, those at which the lines before it are done.

        Those that were hoisted out of a loop, or started early, count only if there are no others.
        """
        function = self._selection.function
        notes = (notes for name, notes in function.notes if name in _LEAVING_BLOCKS)
        far = set().union(*notes)
        in_place: dict[int, list[int]] = {}  # by block
        moved_up: dict[int, list[int]] = {}
        for position in positions:
            if point := self.point_at(position):
                origin = function.blocks[point[0]].instructions[point[1]].origin
                kind = moved_up if is_displaced(function, origin) else in_place
                if far.isdisjoint(ancestry(origin)):
                    kind.setdefault(point[0], []).append(position)
        return sorted(itertools.chain(*(moved_up | in_place).values())) or [*positions]

    def writers(self, register: Register) -> list[int]:
        """For each GBE instruction that writes the register, the last Gen instruction of it."""
        own = self._selection.slices[register].register
        blocks = self._selection.function.blocks
        last: dict[Point, int] = {}
        originals = itertools.compress(itertools.count(), self._is_original)
        for position, instruction, point in zip(
            originals, self._selected, self._points, strict=True
        ):
            is_its_turn = point and register in blocks[point[0]].instructions[point[1]].dsts
            writes = any(m.writes and m.register is own for m in mentions(instruction))
            if point and is_its_turn and writes:
                last[point] = position
        return [*last.values()]

    def copied_at(self, position: int) -> Register | None:
        """If the instruction only copies a value, as it does for a phi, that value's register."""
        if (point := self.point_at(position)) is None:
            return None
        i = self._selection.function.blocks[point[0]].instructions[point[1]]
        return (
            i.sources[0] if i.opcode is Opcode.MOV and isinstance(i.sources[0], Register) else None
        )
