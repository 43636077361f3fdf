"""The code that a build for checks adds, to tell the simulator what the source means."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from backend.base.marks import Mark, Purpose
from backend.frontend.llvm import types
from backend.frontend.translate import memory
from backend.frontend.translate.datum import Datum
from backend.frontend.translate.emitter import Emitter
from backend.frontend.translate.memory import Place
from backend.frontend.translate.storage import Storage
from backend.ir.instruction import Space, Sync
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type, integer
from backend.ir.values import FALSE, Constant, Value

_INT = types.Integer(32)
_LONG = types.Integer(64)
_ZERO = Constant(0, Family.DWORD)
_NOWHERE = Place(Constant(0, Family.QWORD), Space.GLOBAL)


class Probes:
    def __init__(self, b: Emitter, storage: Storage) -> None:
        self._b = b
        self._storage = storage

    def _probe(self, mark: Mark, data: Value, place: Place = _NOWHERE) -> None:
        datum = Datum(_LONG, (self._b.resize(data, Family.QWORD),))
        with self._b.marking(mark):
            memory.store(self._b, replace(place, alignment=4, volatile=True), datum)

    def index(self, place: Place, index: Value, length: int, writes: bool) -> None:
        """An access to `place` is about to use this signed index into a row or member."""
        mark = Mark(Purpose.WRITE_INDEX if writes else Purpose.READ_INDEX, length)
        self._probe(mark, self._b.resize(index, Family.QWORD, signed=True), place)

    def component_index(self, index: Value, length: int) -> None:
        mark = Mark(Purpose.COMPONENT_INDEX, length)
        self._probe(mark, self._b.resize(index, Family.QWORD, signed=True))

    def declaration(self, pointer: Value, size: int) -> None:
        self._probe(Mark(Purpose.DECLARATION, size), _ZERO, Place(pointer, Space.PRIVATE))

    def synchronise(self, sync: Sync, flags: Value, is_sub_group_barrier: bool = False) -> None:
        purpose = Purpose.SUB_GROUP_BARRIER if is_sub_group_barrier else Purpose.FENCE
        self._probe(Mark(purpose), flags)
        with self._b.marking(Mark(Purpose.SYNC)):
            self._b.synchronise(sync)

    def group_argument(self, value: Value) -> None:
        self._probe(Mark(Purpose.GROUP_ARGUMENT), value)

    def start_copy(self, given_event: Value) -> Value:
        """Gives the copy's event. New ones count from 1."""
        b = self._b
        given = b.resize(given_event, Family.DWORD)
        is_new = b.op(Opcode.EQ, Type.INT32, given, 0)
        earlier = memory.load(b, self._event_count, _INT).value
        count = b.op(Opcode.ADD, Type.INT32, earlier, b.resize(is_new, Family.DWORD))
        memory.store(b, self._event_count, Datum(_INT, (count,)))
        event = b.op(Opcode.SEL, Type.INT32, is_new, count, given)
        self._probe(Mark(Purpose.COPY_START), b.join([event, count]))
        return b.resize(event, Family.QWORD)

    def end_copies(self, events: Place, length: Value) -> None:
        b = self._b
        count = memory.load(b, self._event_count, _INT).value
        first = replace(events, alignment=_LONG.alignment)

        def end(position: Value, _: object) -> None:
            event = memory.load(b, first.moved(b, position, _LONG.size), _INT).value
            self._probe(Mark(Purpose.COPY_END), b.join([event, count]))

        b.repeat(length, end)

    def as_one_operation(
        self, operands: Sequence[Datum], compute: Callable[[Sequence[Datum]], Datum]
    ) -> Datum:
        """An undefined operand makes the result undefined, but no branch or address inside."""
        b = self._b
        defined = [Datum(each.type, tuple(map(self._defined, each.leaves))) for each in operands]
        differs: Value = FALSE  # never true, but undefined if any operand is
        for operand, copy in zip(operands, defined, strict=True):
            for old, new in zip(operand.leaves, copy.leaves, strict=True):
                is_unequal = b.op(Opcode.NE, integer(old.family), old, new)
                differs = b.op(Opcode.OR, Type.BOOL, differs, is_unequal)
        result = compute(defined)
        leaves = (b.op(Opcode.SEL, integer(x.family), differs, 0, x) for x in result.leaves)
        return Datum(result.type, tuple(leaves))

    def _defined(self, value: Value) -> Value:
        if isinstance(value, Constant):
            return value
        zero = self._b.resize(self._opaque_zero, value.family)
        with self._b.marking(Mark(Purpose.DEFINES)):
            return self._b.op(Opcode.XOR, integer(value.family), value, zero)

    @cached_property
    def _event_count(self) -> Place:
        return self._zeroed_variable()

    @cached_property
    def _opaque_zero(self) -> Value:
        """No pass knows its value, so an operation with it stays."""
        place = self._zeroed_variable()
        with self._b.appending_to(self._b.prologue):
            return memory.load(self._b, replace(place, volatile=True), _INT).value

    def _zeroed_variable(self) -> Place:
        with self._b.appending_to(self._b.prologue):
            pointer = self._storage.private_pointer(_INT.size, _INT.alignment, None)
            place = Place(pointer, Space.PRIVATE, _INT.alignment)
            memory.store(self._b, place, Datum(_INT, (_ZERO,)))
        return place
