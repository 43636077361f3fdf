"""Python's half of the observer: the tables that tell the core about the code that it watches."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from backend.abi.interface import ATOMIC_UNDER_LOCK, Residence
from backend.base.marks import FIRST_PROBE, Mark, Purpose
from backend.isa.instruction import Instruction
from backend.isa.messages import Kind, message_of
from backend.isa.opcodes import Opcode
from backend.isa.operands import Source
from backend.sim import observer_layout as layout
from backend.sim.cache import Part, load
from backend.sim.layout import Event
from backend.sim.machine import Machine
from backend.sim.observer_layout import NEVER, NO_SHADOW, Spread, Trait
from backend.sim.predecode.program import Observed
from backend.sim.routines import FLAG, ROUTINES, Routine

_SPREADS = {
    operation: spread
    for spread, operations in {
        Spread.SAME: "move zero_extend truncate xor",
        Spread.SIGN: "sign_extend",
        Spread.UPWARD: "add sub",
        Spread.PRODUCT: "mul",
        Spread.AND: "and",
        Spread.OR: "or",
        Spread.LEFT: "shl",
        Spread.RIGHT: "shr",
        Spread.SIGNED_RIGHT: "asr",
        Spread.EQUALITY: "eq ne",
        Spread.MERGE: "merge",
        Spread.SELECT: "select",
        Spread.FLAG: "move_flag",
    }.items()
    for operation in operations.split()
}


def _routine_row(routine: Routine) -> tuple[int, int, int, int]:
    is_wide = max(routine.source.size, routine.result.size) > 8
    spread = Spread.ALL if is_wide else _SPREADS.get(routine.operation, Spread.ALL)
    result_size = 0 if routine.result is FLAG else routine.result.size
    return spread, routine.source_count, routine.source.size, result_size


_ROUTINE_TABLE = np.array([*map(_routine_row, ROUTINES)], layout.ROUTINE)


@dataclass(frozen=True, slots=True)
class Profile:
    """By position."""

    counts: NDArray[np.int64]  # executions, over all threads
    shares: NDArray[np.float64]  # of its channels, those that were running; NaN if it never ran


class Observer:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self._record = np.zeros(1, layout.OBSERVER)
        self.fields: Any = self._record[0]
        self._arrays: dict[object, NDArray[Any]] = {}
        dispatch = machine.dispatch
        self.simd = dispatch.range.simd if dispatch.range else dispatch.threads[0].mask.bit_length()
        self.instructions = self._instruction_table()
        self.regions = np.zeros(len(machine.memories), layout.WATCHED_REGION)
        self.regions["shadow"] = NO_SHADOW
        self.set(instructions=self.instructions, routines=_ROUTINE_TABLE, regions=self.regions)
        # Items are numbered by channel, and an edited mask may be wider than bare code.
        self.set(simd=self.simd if dispatch.range else 32, until=NEVER, counted=-1)
        self.set(simd_shift=int(self.fields["simd"]).bit_length() - 1)
        self.fields["pending_since"] = NEVER
        self._describe_variables()
        has_probes = self.instructions["purpose"].max() >= FIRST_PROBE
        self.set(checks_memory=bool(dispatch.tagged or has_probes))
        machine.fields["observer"] = self._record.ctypes.data
        self._code = load(Part.OBSERVER)
        machine.fields["observe"] = self._code.address
        machine.program.observed = Observed.INSTRUCTIONS

    def set(self, **fields: int | NDArray[Any]) -> None:
        for name, value in fields.items():
            self.fields[name] = self._kept(name, value) if isinstance(value, np.ndarray) else value

    def set_for_region(self, index: int, name: str, array: NDArray[Any]) -> None:
        self.regions[name][index] = self._kept((index, name), array)

    def of_region(self, index: int, name: str) -> NDArray[Any]:
        return self._arrays[index, name]

    def _kept(self, key: object, array: NDArray[Any]) -> int:
        self._arrays[key] = array
        return array.ctypes.data

    def undo(self, pages: NDArray[np.void]) -> None:
        """Puts them back into memory."""
        self.set(undo=pages.ctypes.data, undo_count=len(pages))
        self._code.run(self.machine.address, Event.UNDO, 0)

    def profile(self) -> Profile:
        rows = self.instructions[:-1]
        possible = rows["count"] * np.bitwise_count(rows["channels"])
        shares = np.divide(rows["active"], possible, np.full(len(rows), np.nan), where=possible > 0)
        return Profile(rows["count"].copy(), shares)

    def _instruction_table(self) -> NDArray[np.void]:
        lines: dict[tuple[str, int], int] = {}
        rows = []
        for instruction in self.machine.program.instructions:
            location = instruction.origin.location
            line = 0
            if location and location.line:
                line = lines.setdefault((location.file, location.line), len(lines) + 1)
            channels = self._channels(instruction)
            rows.append((line, _traits(instruction), *_mark_of(instruction), channels, 0, 0))
        return np.append(np.array(rows, layout.INSTRUCTION), np.zeros(1, layout.INSTRUCTION))

    def _channels(self, instruction: Instruction) -> int:
        """An instruction that ignores the mask works for the whole thread."""
        whole = (1 << self.simd) - 1
        own = (1 << min(instruction.exec_size, 32)) - 1 << instruction.channel_offset & whole
        return whole if instruction.no_mask or not own else own

    def _describe_variables(self) -> None:
        machine = self.machine
        tagged = self.machine.dispatch.tagged
        table = np.zeros(max(tagged, default=0) + 1, layout.VARIABLE)
        for tag, each in tagged.items():
            stride = machine.dispatch.private_stride if each.home is Residence.PRIVATE else 0
            if isinstance(each.home, Residence):
                is_local = each.home is Residence.LOCAL
                region = machine.local_region if is_local else machine.private_region
            else:
                region = machine.memories.index(each.home)
            if region >= 0:
                table[tag] = region, each.array.offset, each.array.size, stride
        self.set(variables=table, variable_count=len(table) if tagged else 0)
        machine.fields["has_local_tags"] = bool(tagged)


def _mark_of(instruction: Instruction) -> Mark:
    """A spill has the origin of the instruction that needed it, but not its meaning."""
    message = message_of(instruction)
    is_spill = message is not None and message.kind in (Kind.SCRATCH_READ, Kind.SCRATCH_WRITE)
    return (not is_spill and instruction.origin.mark) or Mark(Purpose.NONE)


def _traits(instruction: Instruction) -> int:
    opcode = instruction.opcode
    sources = instruction.sources
    purpose = _mark_of(instruction).purpose
    if opcode is Opcode.WAIT:
        return Trait.WAITS
    if message := message_of(instruction):
        if purpose is Purpose.SYNC:
            return 0
        if message.kind is Kind.FENCE:
            return Trait.FENCES
        if message.kind is Kind.BARRIER:  # Gen9 keeps a thread's local accesses in order
            return Trait.FENCES_LOCAL
        return Trait.IS_ATOMIC if instruction.origin.builtin == ATOMIC_UNDER_LOCK else 0
    is_twice = len(sources) == 2 and sources[0] == sources[1] and isinstance(sources[0], Source)
    cancels = opcode in (Opcode.CMP, Opcode.XOR) and is_twice and not sources[0].type.is_float
    return Trait.IGNORES_SOURCES if cancels or purpose is Purpose.DEFINES else 0
