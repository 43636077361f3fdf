"""Where variables, tables and strings live, and what LLVM's instructions tell of a pointer."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from backend.abi.interface import (
    LOCAL_TAG_SHIFT,
    LOCAL_TAGS,
    RESIDENCES,
    WIDE_TAG_SHIFT,
    WIDE_TAGS,
    DataPointer,
    PayloadKind,
    Relocation,
    Residence,
    Segment,
    StoredVariable,
)
from backend.abi.printf import PrintfCall
from backend.base.errors import Error, Location, UnsupportedError
from backend.base.limits import MAX_CONSTANT_BYTES, MAX_GLOBAL_BYTES, MAX_PRIVATE_BYTES
from backend.frontend.llvm import types
from backend.frontend.llvm.module import Module
from backend.frontend.llvm.source_types import Declaration, declaration_of, global_variable
from backend.frontend.llvm.syntax import Definition, Operand, Statement, Variable
from backend.frontend.translate.datum import Datum, from_bits
from backend.frontend.translate.emitter import Emitter
from backend.frontend.translate.operations import split_offset
from backend.frontend.translate.spaces import LOCAL_BASE
from backend.ir.function import Input, ThreadInput
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type
from backend.ir.values import Constant, Register, Value

LOCAL_SPACE = 3
STACK_POINTER = "stack"  # the register that points to a work-item's private memory
LOCAL_ARGUMENTS = "local_arguments"  # the register that points past our own local variables

_IN_SEGMENT = re.compile(r"@\S+ = [\w ]*addrspace\([12]\) ")


class Arena:
    """Bytes that are handed out once and never taken back."""

    def __init__(self, name: str, limit: int) -> None:
        self._name = name
        self._limit = limit
        self._end = 0
        self._data = bytearray()
        self.alignment = 4

    def allocate(self, size: int, alignment: int) -> int:
        start = types.round_up(self._end, alignment)
        self._end = start + size
        self.alignment = max(self.alignment, alignment)
        if self._end > self._limit:
            needed = f"{self._end:,} bytes of {self._name}"
            raise Error(f"the kernel needs {needed}, and the limit is {self._limit:,}")
        return start

    @property
    def size(self) -> int:
        return types.round_up(self._end, self.alignment)

    def write(self, offset: int, data: bytes) -> None:
        self._data += bytes(max(offset - len(self._data), 0))
        self._data[offset : offset + len(data)] = data

    def content(self) -> bytes:
        return bytes(self._data).ljust(max(self.size, 4), b"\0")


class Storage:
    def __init__(self, b: Emitter, tags_pointers: bool = False) -> None:
        self._b = b
        self._tags_pointers = tags_pointers
        self.variables: list[StoredVariable] = []
        self.allocations: list[StoredVariable] = []  # also those that the source does not declare
        self._local_tags = iter(LOCAL_TAGS if tags_pointers else ())
        self._wide_tags = iter(WIDE_TAGS if tags_pointers else ())
        self.private = Arena("private memory for each work-item", MAX_PRIVATE_BYTES)
        self.local = Arena("local memory", b.target.max_local_memory)
        self._arenas = {
            Segment.CONSTANTS: Arena("constant data", MAX_CONSTANT_BYTES),
            Segment.GLOBALS: Arena("program-scope variables", MAX_GLOBAL_BYTES),
        }
        self._constants_end = 0  # only printf's strings follow
        self._is_shared = False
        self._segments_used: set[Segment] = set()
        self._offsets: dict[Variable | bytes, int] = {}
        self._pointers: list[DataPointer] = []
        self.printf_calls: dict[tuple[bytes, Location | None], PrintfCall] = {}
        self._stack = Register(STACK_POINTER, Family.QWORD)
        self._local_arguments = Register(LOCAL_ARGUMENTS, Family.QWORD)
        self._private_start = Register("private_start", Family.QWORD)
        self._private_reach = Register("private_reach", Family.QWORD)
        self._tests_private = False
        self.atomic_lock: Value | None = None
        self.thread_slots: Value | None = None  # of the work-group functions

    def private_pointer(self, size: int, alignment: int, declared: Declaration | None) -> Value:
        offset = self.private.allocate(max(size, 1), alignment)
        offset = self._record(Residence.PRIVATE, offset, size, declared)
        return self._b.op(Opcode.ADD, Type.POINTER, self._stack, offset)

    def is_private(self, pointer: Value) -> Value:
        """Whether it points into the work-item's own memory, or just past it."""
        b = self._b
        self._tests_private = True
        distance = b.op(Opcode.SUB, Type.INT64, pointer, self._private_start)
        if self._tags_pointers:
            distance = b.op(Opcode.AND, Type.INT64, distance, (1 << WIDE_TAG_SHIFT) - 1)
        return b.op(Opcode.LT, Type.UINT64, distance, self._private_reach)

    def local_pointer(self, size: int, alignment: int) -> Value:
        offset = self._record(Residence.LOCAL, self.local.allocate(size, alignment), size, None)
        return Constant(LOCAL_BASE + offset, Family.QWORD)

    def _record(
        self,
        residence: Residence,
        offset: int,
        size: int,
        declared: Declaration | None,
        guessed: Declaration | None = None,
    ) -> int:
        """Gives the offset with the variable's tag, in a build that has tags."""
        is_local = residence is Residence.LOCAL
        tag = next(self._local_tags if is_local else self._wide_tags, 0) if declared else 0
        name, shape, dtype = declared or guessed or Declaration(f"a {residence} array")
        self.allocations.append(StoredVariable(name, residence, offset, size, shape, dtype, tag))
        if declared or is_local:
            name, shape, dtype = declared or Declaration("local memory", (size,), "uint8")
            self.variables.append(StoredVariable(name, residence, offset, size, shape, dtype, tag))
        return offset | tag << (LOCAL_TAG_SHIFT if is_local else WIDE_TAG_SHIFT)

    def local_argument(self, offset: Value, alignment: int) -> Value:
        """The driver counts an argument's offset from the end of our own local variables."""
        self.local.allocate(0, alignment)
        distance = self._b.resize(offset, Family.QWORD)
        return self._b.op(Opcode.ADD, Type.POINTER, self._local_arguments, distance)

    def address_of(self, module: Module, name: str) -> Value:
        variable = module.variable(name)
        if variable.space != LOCAL_SPACE:
            address = self._placed(module, name)
            return self.in_segment(address.segment, address.addend)
        if variable not in self._offsets:
            self._offsets[variable] = self._place(module, name, Residence.LOCAL, self.local)[1]
        return Constant(LOCAL_BASE + self._offsets[variable], Family.QWORD)

    def _place(
        self, module: Module, name: str, residence: Residence, arena: Arena
    ) -> tuple[int, int]:
        """A new variable's offset, without and with its tag."""
        variable = module.variable(name)
        size = variable.type.size
        offset = arena.allocate(size, variable.alignment)
        declared = declaration_of(module.metadata, global_variable(module, name), size)
        return offset, self._record(residence, offset, size, declared, _initialised(variable))

    def share_variables(self, module: Module) -> None:
        """If the program has variables that kernels write, all kernels must agree on its layout."""
        if not module.writable_variables:
            return
        for name, line in module.lines.items():
            if _IN_SEGMENT.match(line):
                with suppress(UnsupportedError):  # it is refused where it is used
                    self._placed(module, name)
        constants = self._arenas[Segment.CONSTANTS]
        constants.allocate(0, constants.alignment)  # so that no string starts in their padding
        self._is_shared = True

    def _placed(self, module: Module, name: str) -> Relocation:
        """The address of a variable in a segment. Its first use gives it room, and its value."""
        variable = module.variable(name)
        if variable.initializer is None:
            raise UnsupportedError(f"{variable.name} is declared but never defined")
        segment = Segment.CONSTANTS if variable.is_constant else Segment.GLOBALS
        if variable not in self._offsets:
            parts = [*_scalars(variable.initializer, 0)]
            addresses = {
                offset: constant_address(part)
                for offset, part in parts
                if not isinstance(part.value, int | bytes)
            }
            for other, _ in addresses.values():
                module.variable(other)  # refuses a function, before anything is placed
            arena = self._arenas[segment]
            start, self._offsets[variable] = self._place(module, name, RESIDENCES[segment], arena)
            if variable.is_constant:
                self._constants_end = arena.size
            for offset, (_, value) in parts:
                if isinstance(value, int):
                    value = value.to_bytes((value.bit_length() + 7) // 8, "little")
                if isinstance(value, bytes):
                    arena.write(start + offset, value)
            for offset, (other, beyond) in addresses.items():
                target = self._placed(module, other)
                moved = replace(target, addend=target.addend + beyond)
                self._pointers.append(DataPointer(segment, start + offset, moved))
        return Relocation(segment, self._offsets[variable])

    def string(self, text: bytes) -> Value:
        """The address at which the host finds this text when it prints."""
        if text not in self._offsets:
            self._offsets[text] = self._new_string(text)
        return self.in_segment(Segment.STRINGS, self._offsets[text])

    def format(self, text: bytes, location: Location | None) -> Value:
        """The address at which the host finds the format of the printf at this place."""
        if (text, location) not in self.printf_calls:
            self.printf_calls[text, location] = PrintfCall(self._new_string(text), location)
        return self.in_segment(Segment.STRINGS, self.printf_calls[text, location].format_offset)

    def _new_string(self, text: bytes) -> int:
        arena = self._arenas[Segment.CONSTANTS]
        offset = arena.allocate(len(text) + 1, 1)
        arena.write(offset, text)
        return offset

    def as_string(self, pointer: Value) -> Value:
        """The host's address for a pointer to constant data, of which its strings are a copy."""
        b = self._b
        offset = b.op(Opcode.SUB, Type.INT64, pointer, self.in_segment(Segment.CONSTANTS, 0))
        return b.op(Opcode.ADD, Type.POINTER, self.in_segment(Segment.STRINGS, 0), offset)

    def in_segment(self, segment: Segment, offset: int) -> Value:
        b = self._b
        self._segments_used.add(segment)
        base = b.new_register(Family.QWORD)
        b.add(Instruction(Opcode.LOADI, Type.POINTER, (base,), (), b.new_origin(), segment=segment))
        return b.op(Opcode.ADD, Type.POINTER, base, offset)

    def segments(self) -> dict[Segment, bytes]:
        """Those that the kernel uses. The strings are a copy of the constants, for the host."""
        used = set(self._segments_used)
        data = {segment: arena.content() for segment, arena in self._arenas.items()}
        data[Segment.STRINGS] = data[Segment.CONSTANTS]
        if self._is_shared and not used.isdisjoint(self._arenas):
            used |= {segment for segment, arena in self._arenas.items() if arena.size}
            data[Segment.CONSTANTS] = data[Segment.CONSTANTS][: max(self._constants_end, 4)]
        return {segment: data[segment] for segment in sorted(used)}

    def pointers(self) -> tuple[DataPointer, ...]:
        """The addresses within those segments."""
        is_used = not self._segments_used.isdisjoint(self._arenas)
        return tuple(self._pointers) if is_used else ()

    def emit_setup(self) -> None:
        """The values that depend on how much was allocated in all."""
        b = self._b
        start = Constant(LOCAL_BASE + self.local.size, Family.QWORD)
        b.define(self._local_arguments, Type.POINTER, start)
        b.rule = "stack_pointer"
        slot = b.input(Input(ThreadInput.THREAD_SLOT), Family.DWORD, "thread_slot")
        mask = -1 if b.target.thread_place_bits else b.target.thread_slot_mask
        slot_number = b.op(Opcode.AND, Type.INT32, slot, mask)
        first_lane = b.op(Opcode.MUL, Type.INT32, slot_number, b.op(Opcode.SIMD_SIZE, Type.UINT32))
        lane = b.op(Opcode.ADD, Type.INT32, first_lane, b.op(Opcode.SIMD_ID, Type.UINT32))
        offset = b.resize(b.op(Opcode.MUL, Type.INT32, lane, self.private.size), Family.QWORD)
        base = b.input(Input(PayloadKind.PRIVATE_BASE), Family.QWORD, "private_base")
        b.define(self._stack, Type.POINTER, b.op(Opcode.ADD, Type.POINTER, base, offset))
        if self._tests_private:
            size = self.private.size
            nothing = Constant(0, Family.QWORD)
            b.define(self._private_start, Type.POINTER, self._stack if size else nothing)
            b.define(self._private_reach, Type.INT64, Constant(size and size + 1, Family.QWORD))


def _initialised(variable: Variable) -> Declaration | None:
    """LLVM reads a private array that never changes from its initializer, `__const.kernel.name`."""
    parts = variable.name.split(".")
    if parts[0] != "__const" or len(parts) < 3:
        return None
    shape = []
    type = variable.type
    while isinstance(type, types.Array):
        shape.append(type.count)
        type = type.element
    return Declaration(parts[2], tuple(shape))


def _scalars(operand: Operand, offset: int) -> Iterator[tuple[int, Operand]]:
    """An initializer's parts with their byte offsets. Strings and runs of zeros stay whole."""
    if isinstance(operand.value, tuple) and not isinstance(operand.type, types.Scalar):
        for (bits, _), member in zip(types.members(operand.type), operand.value, strict=True):
            yield from _scalars(member, offset + bits // 8)
    else:
        yield offset, operand


def fixed_reads(function: Definition, argument: str) -> dict[str, int] | None:
    """The offset of each pointer into a by-value argument, if all are constant and only read."""
    users: dict[str, list[Statement]] = {}
    for statement in function.statements():
        for _, value in statement.operands:
            if isinstance(value, str):
                users.setdefault(value, []).append(statement)
    offsets = {argument: 0}
    pending = [argument]
    while pending:
        name = pending.pop()
        for user in users.get(name, ()):
            if user.opcode == "getelementptr" and (indexes := _constant_indexes(user)) is not None:
                offsets[user.result] = offsets[name] + split_offset(user.type, indexes)[0]
                pending.append(user.result)
            elif user.opcode != "load":
                return None
    return offsets


def constant_address(pointer: Operand) -> tuple[str, int]:
    """The variable that a constant expression points into, and how many bytes."""
    offset = 0
    while isinstance(writer := pointer.value, Statement) and writer.opcode not in ("sub", "xor"):
        numbers = _constant_indexes(writer)
        if numbers is None or writer.opcode == "trunc":
            break
        stride = types.Integer(8) if writer.opcode == "add" else writer.type
        offset = offset + split_offset(stride, numbers)[0]
        pointer = writer.operands[0]
    if not isinstance(pointer.value, str):
        raise UnsupportedError("constant data may hold an address only as a pointer plus an offset")
    return pointer.value, offset


def _constant_indexes(statement: Statement) -> list[Datum] | None:
    indexes = [from_bits(t, v) for t, v in statement.operands[1:] if isinstance(v, int)]
    return indexes if len(indexes) == len(statement.operands) - 1 else None
