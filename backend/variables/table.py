"""The source variables at each instruction of a kernel that we compiled.

A value is shown only if it provably is the variable's, for the lanes that are about to run the
instruction. Anything else gets a reason instead.
"""

import itertools
from collections.abc import Iterator
from functools import partial

from backend.abi.interface import WIDE_TAG_SHIFT
from backend.build import KernelBuild
from backend.frontend.llvm.source_types import is_pointer, members_of, name_of
from backend.frontend.llvm.syntax import Operand
from backend.frontend.llvm.tokens import plain_name
from backend.frontend.translate.datum import Datum, from_bits, from_elements, leaves_of
from backend.frontend.translate.storage import STACK_POINTER
from backend.ir.values import Constant, Register
from backend.isa.instruction import instructions_of
from backend.ra.operands import mentions
from backend.variables import formulas
from backend.variables.bindings import Binding, Bindings, DebugRecord, Visible
from backend.variables.formulas import Formula, Recovery, RegisterBytes
from backend.variables.liveness import LiveAddresses, LiveValues
from backend.variables.points import points_of, statements_at
from backend.variables.staleness import RecordFilter
from backend.variables.variable import (
    NOT_SET,
    OPTIMISED_AWAY,
    SPILLED,
    SourceVariable,
    variables_of,
)

MAX_MEMBERS = 32  # of one struct, or array of structs


class VariableTable:
    """Positions count the instructions of the selected code, or of the allocated code."""

    def __init__(self, build: KernelBuild, *, is_allocated: bool) -> None:
        assert build.translation and build.selection
        module = build.translation.module
        kernel = build.translation.kernel
        self._translation = build.translation
        self._selection = build.selection
        self._metadata = module.metadata
        self._bindings = Bindings(module, kernel)
        self._filter = None
        if unoptimised := build.unoptimised_llvm and build.unoptimised_llvm():
            self._filter = RecordFilter(module, kernel, unoptimised)
        self._definitions = build.translation.function.definitions()
        self._live_values = LiveValues(build.selection)
        self._selected = instructions_of(build.selection.executable.code)
        self._points = points_of(build.selection)
        self._addresses = None
        self._selected_positions = list(range(len(self._selected)))
        if is_allocated and build.allocated:
            self._addresses = LiveAddresses(build.allocated.code, build.placements)
            # What the allocator added comes before the next selected instruction.
            originals = {each.origin for each in self._selected}
            allocated = instructions_of(build.allocated.code)
            is_original = (each.origin in originals for each in allocated)
            self._selected_positions = list(itertools.accumulate(is_original, initial=0))

    def at(self, position: int) -> list[SourceVariable]:
        """As they are just before that instruction. None are known between two blocks."""
        point = self._points[self._selected_positions[position]]
        if point is None:
            return []
        statements = statements_at(self._selection.function, point)
        places = [self._bindings.position_of(origin) for origin in statements]
        variables: list[SourceVariable] = []
        for visible in self._bindings.visible_at(places[0]):
            binding = self._bindings.binding_at(visible.instance, places)
            variables += self._described(visible, binding, position)
        return variables

    def _described(
        self, visible: Visible, binding: Binding, position: int
    ) -> Iterator[SourceVariable]:
        fields = self._metadata.fields(visible.instance.variable)
        name = plain_name(fields.get("name", '""'))
        type = fields["type"]
        binding = self._filter.trusted(visible, binding) if self._filter else binding
        members = list(itertools.islice(members_of(self._metadata, type), MAX_MEMBERS))
        whole = partial(SourceVariable, name, visible.function, name_of(self._metadata, type))
        if binding is None or not members:
            yield whole(note=NOT_SET if members else "of a type that cannot be shown")
            return
        if is_pointer(self._metadata, type) and (argument := self._argument(binding)):
            yield whole(note=f"points to the start of {argument}")
            return
        spilled: list[Register] = []
        find = partial(self._storage, position, spilled)
        recovery = Recovery(self._definitions, self._selection.function.stand_ins, find)
        pieces = [piece for record in binding for piece in self._pieces(record, recovery)]
        offsets = [(record.bits, self._private_offset(record)) for record in binding]
        in_memory = [(bits, offset) for bits, offset in offsets if offset is not None]
        if not pieces and not in_memory:
            reason = f"{OPTIMISED_AWAY} here" if binding else OPTIMISED_AWAY
            yield whole(note=SPILLED if spilled else reason)
            return
        for member in members:
            yield from variables_of(name, visible.function, member, pieces, in_memory)

    def _argument(self, binding: tuple[DebugRecord, ...]) -> str | None:
        """The kernel's parameter that the variable is equal to."""
        translation = self._translation
        pairs = zip(translation.kernel.arguments, translation.function.parameters, strict=True)
        names = {argument.name: parameter.name for argument, parameter in pairs}
        match binding:
            case [DebugRecord(_, [Operand(value=str(name))], expression=(), is_address=False)]:
                return names.get(name)
        return None

    def _datum(self, operand: Operand) -> Datum | None:
        type, value = operand
        if isinstance(value, tuple):
            parts = [part.leaves for member in value if (part := self._datum(member))]
            return from_elements(type, parts) if len(parts) == len(value) else None
        if isinstance(value, int):
            return from_bits(type, value)
        return self._translation.values.get(value) if isinstance(value, str) else None

    def _private_offset(self, record: DebugRecord) -> int | None:
        interface = self._selection.executable.interface
        has_memory = interface is not None and interface.private_memory > 0
        if not (has_memory and record.is_address and record.operands) or record.expression:
            return None
        pointer = self._datum(record.operands[0])
        value = pointer.value if pointer else None
        definition = self._definitions.get(value) if isinstance(value, Register) else None
        match definition.sources if definition else ():
            case Register(name=base), Constant(bits=offset) if base == STACK_POINTER:
                return offset % (1 << WIDE_TAG_SHIFT)
        return None

    def _pieces(self, record: DebugRecord, recovery: Recovery) -> Iterator[tuple[int, Formula]]:
        """The parts of the variable that can be had, each with its first bit."""
        data = [datum for operand in record.operands if (datum := self._datum(operand))]
        if record.is_address or not data or len(data) < len(record.operands):
            return
        parts = [
            (leaf.offset, (found := recovery.formula(value)) and formulas.resized(found, leaf.bits))
            for datum in data
            for leaf, value in zip(leaves_of(datum.type), datum.leaves, strict=True)
        ]
        if record.expression:
            operands = [formula for _, formula in parts if formula]
            if not len(operands) == len(parts) == len(data):
                return
            parts = [(0, formulas.of_expression(record.expression, operands))]
        for start, formula in parts:
            if formula and start < len(record.bits):
                width = 8 if formula.width == 1 else formula.width  # a bool takes a byte
                clipped = formulas.resized(formula, min(width, len(record.bits) - start))
                yield record.bits.start + start, clipped

    def _storage(
        self, position: int, spilled: list[Register], value: Register
    ) -> RegisterBytes | None:
        selected = self._selected_positions[position]
        point = self._points[selected]
        register = point and self._live_values.holder(value, point)
        if register is None or self._selection.slices.is_view(register):
            return None
        slice = self._selection.slices[register]
        for earlier in reversed(range(selected)):  # a pattern may be half way through a write
            if self._points[earlier] != point:
                break
            written = (m.register for m in mentions(self._selected[earlier]) if m.writes)
            if slice.register in written:
                return None
        size = max(register.family.size, 1)
        if self._addresses is None:
            return RegisterBytes(slice.register, slice.offset, size, slice.pitch)
        if self._addresses.is_spilled(slice.register):
            spilled.append(register)
        if (address := self._addresses.address(slice.register, position)) is None:
            return None
        return RegisterBytes(None, address + slice.offset, size, slice.pitch)
