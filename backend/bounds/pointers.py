"""Splits each pointer into a base, which is a buffer or a variable, and a 64-bit offset from it.

This works on the kernel as it was translated. Later passes fold the two together.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from backend.abi.interface import RESIDENCES, PayloadKind, Residence, StoredVariable
from backend.base.provenance import Origin
from backend.frontend.translate.spaces import LOCAL_BASE
from backend.frontend.translate.storage import LOCAL_ARGUMENTS, STACK_POINTER
from backend.ir.analysis.origins import NULL_POINTER, pointer_sources
from backend.ir.function import Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type
from backend.ir.values import Constant, Register, Value, constant

_NO_OFFSET = Constant(0, Family.QWORD)
_NULL_NUMBER = constant(-1, Type.INT32)


Base = int | StoredVariable  # a number is that of a parameter


class TracedAccess(NamedTuple):
    instruction: Instruction
    block: int
    offset: Value
    base_number: Value
    bases: Mapping[int, Base]  # all that it may be meant for, by number
    lanes: int = 1  # whose values lie behind its address

    @property
    def size(self) -> int:
        i = self.instruction
        count = 1 if i.opcode is Opcode.ATOMIC else len(i.dsts) or len(i.data)
        return self.lanes * count * i.type.family.size


class PointerTracer:
    def __init__(self, function: Function, allocations: Iterable[StoredVariable]) -> None:
        self._function = function
        self._variables = {(each.residence, each.offset): each for each in allocations if each.size}
        self._definitions = function.definitions()
        self._numbers: dict[Base, int] = {}
        self._bases: dict[Value, frozenset[Base | None]] = {}  # None stands for anywhere
        self._sources: dict[Value, tuple[Value, ...]] = {}  # of the pointers that are no base
        self._offsets: dict[Value, Value] = {}
        self._base_numbers: dict[Value, Value] = {}

    def trace(self) -> tuple[Function, dict[Origin, TracedAccess]]:
        """The function with instructions for the offsets and the bases' numbers, and its accesses.

        Those through a loaded or computed pointer are left out.
        """
        function = self._function
        self._find_pointers()
        self._spread_bases()
        self._name_parts()
        accesses = {}
        for block in function.blocks:
            for i in block.instructions:
                if i.access and not i.access.surfaces and self._is_traced(i.address):
                    accesses[i.origin] = self._access(i, block.label)
        bodies = (
            [new for i in block.instructions for new in (i, *self._parts(i))]
            for block in function.blocks
        )
        return function.with_bodies(bodies), accesses

    def _find_pointers(self) -> None:
        accesses = (i for i in self._function.instructions() if i.access and not i.access.surfaces)
        pending = [i.address for i in accesses]
        while pending:
            pointer = pending.pop()
            if pointer in self._bases:
                continue
            base = self._base(pointer)
            writer = self._writer(pointer)
            sources = pointer_sources(writer) if writer and base is None else None
            if sources:
                self._sources[pointer] = sources
                pending += sources
            has_none = sources or pointer == NULL_POINTER
            self._bases[pointer] = frozenset() if has_none else frozenset({base})

    def _writer(self, value: Value) -> Instruction | None:
        return self._definitions.get(value) if isinstance(value, Register) else None

    def _base(self, pointer: Value) -> Base | None:
        """What the pointer is the start of."""
        if isinstance(pointer, Constant):
            return self._variables.get((Residence.LOCAL, pointer.bits - LOCAL_BASE))
        if input := self._function.inputs.get(pointer):
            return input.parameter if input.kind is PayloadKind.BUFFER_ADDRESS else None
        writer = self._definitions[pointer]
        if writer.opcode is not Opcode.ADD or writer.type is not Type.POINTER:
            return None
        start, step = writer.sources
        start_writer = self._writer(start)
        if start_writer is None:
            return None
        if start_writer.dst.name == LOCAL_ARGUMENTS and (extension := self._writer(step)):
            inputs = self._function.inputs
            offsets = (inputs[r] for r in extension.registers_read() if r in inputs)
            return next((each.parameter for each in offsets), None)
        if isinstance(step, Constant) and start_writer.dst.name == STACK_POINTER:
            return self._variables.get((Residence.PRIVATE, step.bits))
        if isinstance(step, Constant) and start_writer.segment in RESIDENCES:
            return self._variables.get((RESIDENCES[start_writer.segment], step.bits))
        return None

    def _spread_bases(self) -> None:
        derived = [r for r in self._definitions if r in self._sources]
        has_changed = True
        while has_changed:
            has_changed = False
            for pointer in derived:
                bases = frozenset().union(*(self._bases[s] for s in self._sources[pointer]))
                has_changed |= bases != self._bases[pointer]
                self._bases[pointer] = bases

    def _is_traced(self, pointer: Value) -> bool:
        bases = self._bases[pointer]
        return bool(bases) and None not in bases

    def _name_parts(self) -> None:
        for pointer, bases in self._bases.items():
            known = [base for base in bases if base is not None]
            numbers = [self._numbers.setdefault(base, len(self._numbers)) for base in known]
            self._offsets[pointer] = _NO_OFFSET
            self._base_numbers[pointer] = _NULL_NUMBER
            if pointer in self._sources and self._is_traced(pointer):
                self._offsets[pointer] = Register("offset", Family.QWORD)
            if len(numbers) == 1:
                self._base_numbers[pointer] = constant(numbers[0], Type.INT32)
            elif self._is_traced(pointer):
                self._base_numbers[pointer] = Register("base", Family.DWORD)

    def _access(self, i: Instruction, block: int) -> TracedAccess:
        pointer = i.address
        bases = {self._numbers[base]: base for base in self._bases[pointer] if base is not None}
        ordered = dict(sorted(bases.items()))
        return TracedAccess(i, block, self._offsets[pointer], self._base_numbers[pointer], ordered)

    def _parts(self, i: Instruction) -> Iterator[Instruction]:
        if not i.dsts or i.dst not in self._sources:
            return
        offset = self._offsets[i.dst]
        number = self._base_numbers[i.dst]
        if isinstance(offset, Register):
            yield self._like(i, offset, Type.INT64, self._offsets)
        if isinstance(number, Register):
            copy = replace(i, opcode=Opcode.MOV, sources=i.sources[:1])
            model = copy if i.opcode is Opcode.ADD else i
            yield self._like(model, number, Type.INT32, self._base_numbers)

    def _like(
        self, i: Instruction, dst: Register, type: Type, parts: Mapping[Value, Value]
    ) -> Instruction:
        """The same operation on a part of each pointer."""
        sources: tuple[Value, ...]
        if i.opcode is Opcode.ADD:
            sources = parts[i.address], i.sources[1]
        else:
            sources = tuple(s if s.family is Family.BOOL else parts[s] for s in i.sources)
        return replace(i, type=type, dsts=(dst,), sources=sources)
