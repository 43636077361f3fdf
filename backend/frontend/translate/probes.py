"""The code that a build for checks adds, to tell the simulator what the source means, and what
unoptimised LLVM IR still shows of the source's accesses.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from backend.base.marks import GLOBAL_MEM_FENCE, Mark, Purpose
from backend.frontend.llvm import types
from backend.frontend.llvm.module import Module
from backend.frontend.llvm.syntax import Operand, Statement
from backend.frontend.mangling import demangle
from backend.frontend.translate import memory
from backend.frontend.translate.datum import Datum
from backend.frontend.translate.emitter import Emitter
from backend.frontend.translate.handles import IMAGE_MEM_FENCE
from backend.frontend.translate.memory import MemoryRef
from backend.frontend.translate.storage import Storage
from backend.ir.instruction import Space, Sync
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type, integer
from backend.ir.values import FALSE, Constant, Value

_INT = types.Integer(32)
_LONG = types.Integer(64)
_ZERO = Constant(0, Family.DWORD)
_PLAIN_FENCE = Mark(Purpose.FENCE)
_NOWHERE = MemoryRef(Constant(0, Family.QWORD), Space.GLOBAL)

# By the start of a callee's name: the position of each pointer, and whether the call writes there.
_POINTERS_OF_CALLS = {
    "llvm.memcpy": {0: True, 1: False},
    "llvm.memmove": {0: True, 1: False},
    "llvm.memset": {0: True},
    "atomic_load": {0: False},
    "atom": {0: True},
    "vload": {1: False},
    "vstore": {2: True},
}
_POINTERS = {"load": {0: False}, "store": {1: True}, "atomicrmw": {0: True}, "cmpxchg": {0: True}}
_ADDRESS_OPCODES = ("getelementptr", "addrspacecast")


class Probes:
    def __init__(self, b: Emitter, storage: Storage) -> None:
        self._b = b
        self._storage = storage

    def _probe(self, mark: Mark, data: Value, place: MemoryRef = _NOWHERE) -> None:
        datum = Datum(_LONG, (self._b.resize(data, Family.QWORD),))
        with self._b.marking(mark):
            memory.store(self._b, replace(place, alignment=4, volatile=True), datum)

    def index(self, place: MemoryRef, index: Value, length: int, writes: bool) -> None:
        """An access to `place` is about to use this signed index into a row or member."""
        mark = Mark(Purpose.WRITE_INDEX if writes else Purpose.READ_INDEX, length)
        self._probe(mark, self._b.resize(index, Family.QWORD, signed=True), place)

    def component_index(self, index: Value, length: int) -> None:
        mark = Mark(Purpose.COMPONENT_INDEX, length)
        self._probe(mark, self._b.resize(index, Family.QWORD, signed=True))

    def declaration(self, pointer: Value, size: int) -> None:
        self._probe(Mark(Purpose.DECLARATION, size), _ZERO, MemoryRef(pointer, Space.PRIVATE))

    def synchronise(self, sync: Sync, flags: Value, mark: Mark = _PLAIN_FENCE) -> None:
        b = self._b
        if b.handles.images:  # the check for races counts them as global memory
            has_images = b.op(
                Opcode.NE, Type.INT32, b.op(Opcode.AND, Type.INT32, flags, IMAGE_MEM_FENCE), 0
            )
            with_global = b.op(Opcode.OR, Type.INT32, flags, GLOBAL_MEM_FENCE)
            flags = b.op(Opcode.SEL, Type.INT32, has_images, with_global, flags)
        self._probe(mark, flags)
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

    def end_copies(self, events: MemoryRef, length: Value) -> None:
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
    def _event_count(self) -> MemoryRef:
        return self._zeroed_variable()

    @cached_property
    def _opaque_zero(self) -> Value:
        """No pass knows its value, so an operation with it stays."""
        place = self._zeroed_variable()
        with self._b.appending_to(self._b.prologue):
            return memory.load(self._b, replace(place, volatile=True), _INT).value

    def _zeroed_variable(self) -> MemoryRef:
        with self._b.appending_to(self._b.prologue):
            pointer = self._storage.private_pointer(_INT.size, _INT.alignment, None)
            place = MemoryRef(pointer, Space.PRIVATE, _INT.alignment)
            memory.store(self._b, place, Datum(_INT, (_ZERO,)))
        return place


Writers = Mapping[str, Statement]  # by result


class Subscript(NamedTuple):
    value: Operand
    length: int


def accessed_pointers(s: Statement) -> dict[int, bool]:
    """By the position of an operand, whether the statement writes to what that points to."""
    if s.opcode != "call":
        return _POINTERS.get(s.opcode, {})
    name = demangle(s.callee).name
    known = next((each for start, each in _POINTERS_OF_CALLS.items() if name.startswith(start)), {})
    return {
        position: known[position]
        for position, operand in enumerate(s.operands)
        if position in known and isinstance(operand.type, types.Pointer)
    }


def inner_subscripts(pointer: Operand, writers: Writers, module: Module) -> Iterator[Subscript]:
    """The indexes into rows and members that lead to this address, and may be out of range.

    Arithmetic on a pointer ends the search: it may undo an index, or treat the rows as one.
    """
    while (writer := _writer_of(pointer, writers)) and writer.opcode in _ADDRESS_OPCODES:
        pointer = writer.operands[0]
        if writer.opcode == "addrspacecast":
            continue
        is_arithmetic = writer.operands[1].value != 0
        # The pointer's tag already keeps an access within a whole variable.
        whole = None if is_arithmetic else _variable_type(pointer, writers, module)
        type = writer.type
        for index in writer.operands[2:]:
            if isinstance(type, types.Array) and type != whole and _may_leave(index, type):
                yield Subscript(index, type.count)
            type = _part(type, index)
        if is_arithmetic:
            return


def vector_subscript(s: Statement) -> Subscript | None:
    """The index by which the statement reads or replaces a component, if it may be out of range."""
    if s.opcode not in ("extractelement", "insertelement"):
        return None
    vector = s.operands[0].type
    index = s.operands[-1]
    assert isinstance(vector, types.Vector)
    return Subscript(index, vector.count) if _may_leave(index, vector) else None


def _may_leave(index: Operand, array: types.Array | types.Vector) -> bool:
    """A member of no length stands for all that follows it."""
    is_inside = isinstance(index.value, int) and 0 <= index.value < array.count
    return array.count > 0 and not is_inside


def component_updates(writers: Writers, statements: list[Statement]) -> set[Statement]:
    """The loads and stores by which clang assigns to some components of a vector."""
    found: set[Statement] = set()
    for store in (s for s in statements if s.opcode == "store"):
        writer = _writer_of(store.operands[0], writers)
        inserts = False
        while writer and writer.opcode in ("insertelement", "shufflevector"):
            inserts |= writer.opcode == "insertelement" or writer.operands[1].value != 0
            writer = _writer_of(writer.operands[0], writers)
        is_load = writer is not None and writer.opcode == "load"
        if inserts and writer and is_load and writer.operands[0] == store.operands[1]:
            found |= {writer, store}
    return found


def copied_struct(copy: Statement, writers: Writers, module: Module) -> types.Struct | None:
    """The type that a call of memcpy assigns, if either end shows it."""
    size = copy.operands[2].value
    for pointer in reversed(copy.operands[:2]):
        type = _variable_type(pointer, writers, module)
        writer = _writer_of(pointer, writers)
        if writer and writer.opcode == "getelementptr":
            type = writer.type
            for index in writer.operands[2:]:
                type = _part(type, index)
        # clang leaves out the getelementptr to a first element or member.
        while isinstance(type, types.Array | types.Struct) and type.size:
            if isinstance(type, types.Struct) and type.size == size:
                return type
            type = _part(type, Operand(types.Integer(32), 0))
    return None


def _writer_of(operand: Operand, writers: Writers) -> Statement | None:
    value = operand.value
    if isinstance(value, Statement):
        return value
    return writers.get(value) if isinstance(value, str) else None


def _variable_type(pointer: Operand, writers: Writers, module: Module) -> types.Type | None:
    """If the pointer is the address of a variable."""
    if isinstance(pointer.value, str) and pointer.value.startswith("@"):
        return module.variable(pointer.value).type
    writer = _writer_of(pointer, writers)
    return writer.type if writer and writer.opcode == "alloca" else None


def _part(type: types.Type, index: Operand) -> types.Type:
    if isinstance(type, types.Struct):
        assert isinstance(index.value, int)
        return type.fields[index.value]
    assert not isinstance(type, types.Scalar)
    return type.element
