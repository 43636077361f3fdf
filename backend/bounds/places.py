"""Where the Gen code has a value of the IR, an access, or the jump back of a loop."""

from collections.abc import Container, Iterator
from functools import cached_property
from typing import NamedTuple

from backend.base.provenance import Origin, nearest_among
from backend.ir.values import Register
from backend.isa.executable import Executable
from backend.isa.instruction import Instruction, Label, instructions_of, label_positions
from backend.isa.opcodes import Form, Opcode
from backend.isa.operands import RegisterFile, VirtualRegister, file_of
from backend.isa.regions import base_address, extent
from backend.select.dag import Point
from backend.select.prologue import first_with_payload
from backend.select.selection import Selection
from backend.variables.points import points_of

_READABLE_PITCHES = (0, 1, 2, 4, 8)
_MAX_DISTANCE = 32  # instructions; further on, a register has most likely been taken again


class Copy(NamedTuple):
    """Just before or after an instruction, the running lanes have a value at that address."""

    position: int
    is_after: bool
    address: int
    pitch: int

    @property
    def ready_at(self) -> int:
        """The first position before which the value is there."""
        return self.position + 1 if self.is_after else self.position


class GenMap:
    """`placed` is the selected code on real registers. Positions count its instructions."""

    def __init__(self, selection: Selection, placed: Executable) -> None:
        self._selection = selection
        self._target = placed.target
        self._labels = label_positions(placed.code)
        self._entries = set(self._labels.values())
        self._simd = placed.interface.simd if placed.interface else 0
        self._placed = instructions_of(placed.code)
        self.start = first_with_payload(self._placed)
        self._positions = {each.origin: at for at, each in enumerate(self._placed)}
        spills = (each.origin for each in self._placed if each.origin.rule == "spill")
        self._spilled = {origin.parents[0] for origin in spills}  # those that write to scratch
        self._selected = instructions_of(selection.executable.code)
        self._pieces: dict[Point, list[Instruction]] = {}
        self._block_starts: dict[int, Instruction] = {}  # the first, once the lanes run
        for instruction, point in zip(self._selected, points_of(selection), strict=True):
            if point and instruction.opcode not in (Opcode.ENDIF, Opcode.JOIN):
                self._pieces.setdefault(point, []).append(instruction)
                self._block_starts.setdefault(point[0], instruction)

    def messages(self, accesses: Container[Origin]) -> Iterator[tuple[int, list[Origin]]]:
        """The position of each message, with those of the accesses that it carries out."""
        blocks = self._selection.function.blocks
        for (label, index), piece in self._pieces.items():
            i = blocks[label].instructions[index]
            for send in piece if i.access else ():
                if send.descriptors and send.origin in self._positions:
                    last_first = [*nearest_among(i.origin, accesses)]
                    yield self._positions[send.origin], last_first[::-1]

    def jumps_back(self, latches: Container[Origin]) -> dict[Origin, int]:
        """By the branch of a latch, the position of the instruction that starts the next round."""
        found: dict[Origin, int] = {}
        for position, instruction in enumerate(self._placed):
            target = instruction.uip if instruction.branch_control else instruction.jip
            is_goto_back = instruction.opcode is Opcode.GOTO and instruction.branch_control
            may_loop = is_goto_back or instruction.opcode in (Opcode.WHILE, Opcode.JMPI)
            if may_loop and isinstance(target, Label) and self._labels[target] <= position:
                found |= dict.fromkeys(nearest_among(instruction.origin, latches), position)
        return found

    def copies_of(self, value: Register) -> list[Copy]:
        """Where to copy a value of the last SSA form so that each lane gets its own, if at all."""
        function = self._selection.function
        register = function.merged_names.get(value)
        if register is None or self._selection.slices.is_view(register):
            return []
        slice = self._selection.slices[register]
        if slice.pitch not in _READABLE_PITCHES:
            return []
        if register in function.inputs:
            address = slice.register.fixed_address
            if address is None:
                return []
            return [Copy(self.start, False, address + slice.offset, slice.pitch)]
        label, index = self._writes.get(value, (0, -1))
        if index is None:
            found = self._on_entry(label, slice.register)
        else:
            found = self._once_written((label, index), slice.register)
        is_after = index is not None
        return [Copy(at, is_after, start + slice.offset, slice.pitch) for at, start in found]

    def is_intact(self, copy: Copy, size: int, position: int) -> bool:
        """Whether the bytes are still there at the position, which straight code leads to."""
        passed = range(copy.position + 1, position + 1)
        if len(passed) > _MAX_DISTANCE or not self._entries.isdisjoint(passed):
            return False
        end = copy.address + max(copy.pitch * self._simd, size)
        for instruction in self._placed[copy.ready_at : position]:
            dst = instruction.dst
            if instruction.opcode.form is Form.BRANCH:
                return False
            if dst is None or file_of(dst) not in (RegisterFile.GRF, None):
                continue
            if file_of(dst) is None:  # it is indirect
                return False
            written = extent(instruction, "dst", dst, self._target)
            base = base_address(dst, self._target)
            if not written or (base + written.start < end and copy.address < base + written.stop):
                return False
        return True

    @cached_property
    def _writes(self) -> dict[Register, tuple[int, int | None]]:
        """The point that writes each value. A phi whose copy is gone has only a block."""
        function = self._selection.function
        assert function.before_merging is not None
        writes: dict[Register, tuple[int, int | None]] = {}
        for old, new in zip(function.before_merging.blocks, function.blocks, strict=True):
            indexes = {i.origin: index for index, i in enumerate(new.instructions)}
            for i in old.instructions:
                writes |= dict.fromkeys(i.dsts, (old.label, indexes.get(i.origin)))
        return writes

    def _on_entry(self, label: int, register: VirtualRegister) -> list[tuple[int, int]]:
        first = self._block_starts.get(label)
        if first is None or first.opcode.form is Form.BRANCH:
            return []
        writers = (each for each in self._selected if _writes_to(each, register))
        writer = next((each for each in writers if each.origin in self._positions), None)
        if writer is None or writer.origin in self._spilled or first.origin not in self._positions:
            return []
        return [(self._positions[first.origin], self._start_of_destination(writer))]

    def _once_written(self, point: Point, register: VirtualRegister) -> list[tuple[int, int]]:
        piece = self._pieces.get(point, []) if point in self._selection.written else []
        writers = [each for each in piece if _writes_to(each, register)]
        if len(writers) > 1 and writers[0].origin in self._spilled:
            return []  # each has a register of its own
        if not any(each.opcode.form is Form.BRANCH for each in piece):
            writers = writers[-1:]
        if any(each.origin not in self._positions for each in writers):
            return []
        return [(self._positions[w.origin], self._start_of_destination(w)) for w in writers]

    def _start_of_destination(self, selected: Instruction) -> int:
        """The address of the virtual register that it writes."""
        virtual = selected.dst
        real = self._placed[self._positions[selected.origin]].dst
        assert virtual and real
        address = base_address(real, self._target) + real.subregister * real.type.size
        return address - virtual.subregister * virtual.type.size


def _writes_to(instruction: Instruction, register: VirtualRegister) -> bool:
    return instruction.dst is not None and instruction.dst.register is register
