"""The source variables at each instruction of a kernel that we compiled.

A value is shown only if it provably is the variable's, for the lanes that are about to run the
instruction. Anything else gets a reason instead.
"""

import itertools
from collections.abc import Iterator
from functools import partial

from backend.abi.interface import WIDE_TAG_SHIFT
from backend.base.provenance import nearest_among
from backend.build import KernelBuild
from backend.frontend.llvm.source_types import is_image_or_sampler, is_pointer, members_of, name_of
from backend.frontend.llvm.syntax import Operand
from backend.frontend.llvm.tokens import plain_name
from backend.frontend.translate.datum import leaves_of
from backend.frontend.translate.storage import STACK_POINTER
from backend.ir.opcodes import Opcode
from backend.ir.values import Constant, Register
from backend.select.dag import Point
from backend.variables import formulas
from backend.variables.bindings import Binding, Bindings, DebugRecord, Position, Visible
from backend.variables.debug_info import debug_info
from backend.variables.formulas import Formula, Recovery
from backend.variables.notes import NOT_SET, OPTIMISED_AWAY, POINTS_TO_START
from backend.variables.points import statements_at, statements_of
from backend.variables.staleness import RecordFilter
from backend.variables.storage import ValueStorage
from backend.variables.variable import SourceVariable, variables_of

MAX_MEMBERS = 32  # of one struct, or array of structs

_NOT_SHOWN = "of a type that cannot be shown"


class VariableTable:
    """Positions count the instructions of the selected code, or of the allocated code."""

    def __init__(self, build: KernelBuild, storage: ValueStorage) -> None:
        assert build.translation and build.selection
        self._storage = storage
        self._selection = build.selection
        self._function = build.selection.function
        self._info = debug_info(build)
        self._metadata = self._info.module.metadata
        self._bindings = Bindings(self._info)
        self._filter = RecordFilter(self._info, self._bindings)
        self._definitions = build.translation.function.definitions()
        self._statements = {each.origin for each in build.translation.kernel.statements()}

    def at(self, position: int) -> list[SourceVariable]:
        """As they are just before that instruction. None are known between two blocks."""
        point = self._storage.point_at(position)
        if point is None:
            return []
        places = self._places(point)
        find = partial(self._storage.find, position)
        recovery = Recovery(self._definitions, self._function, find)
        shown = self._storage.instructions[position].origin.location
        variables: list[SourceVariable] = []
        for visible in self._bindings.visible_at(places[0]):
            location = self._metadata.location(visible.location)
            if shown and visible.is_innermost:
                location = shown
            binding = self._filter.trusted(visible, location, places)
            if binding and self._has_misplaced_store(visible, point, places[0]):
                binding = tuple(record for record in binding if not record.is_address)
            variables += self._described(visible, binding, recovery)
        return variables

    def _places(self, point: Point) -> list[Position]:
        """That of the instruction's own statement.

        If it has left its block, lanes run it that never come to the statement, or not yet. A
        record must then also hold where the lanes really are.
        """
        block = self._function.blocks[point[0]]
        position_of = self._bindings.position_of
        own = [*map(position_of, statements_of(block.instructions[point[1]], block))]
        real = [*map(position_of, statements_at(self._function, point))]
        return own + [place for place in real if place.block != own[0].block]

    def _has_misplaced_store(self, visible: Visible, point: Point, place: Position) -> bool:
        """Whether a pass has taken the instruction past a store to the variable, or the reverse."""
        versions = self._filter.versions_of(visible)
        lines = set(versions.assignments.values()) if versions else set()
        for index, i in enumerate(self._function.blocks[point[0]].instructions):
            if i.opcode is not Opcode.STORE:
                continue
            for statement in nearest_among(i.origin, self._statements):
                own = self._bindings.position_of(statement)
                is_swapped = own.statement < place.statement and index >= point[1]
                is_swapped |= own.statement > place.statement and index < point[1]
                is_own = statement.location and statement.location.line in lines
                if is_own and is_swapped and own.block == place.block:
                    return True
        return False

    def _described(
        self, visible: Visible, binding: Binding, recovery: Recovery
    ) -> Iterator[SourceVariable]:
        fields = self._metadata.fields(visible.instance.variable)
        name = plain_name(fields.get("name", '""'))
        type = fields["type"]
        members = list(itertools.islice(members_of(self._metadata, type), MAX_MEMBERS))
        whole = partial(SourceVariable, name, visible.function, name_of(self._metadata, type))
        if binding is None or not members:
            yield whole(note=NOT_SET if members else _NOT_SHOWN)
            return
        if is_image_or_sampler(self._metadata, type):
            argument = self._argument(binding)
            yield whole(note=f"the argument {argument}" if argument else _NOT_SHOWN)
            return
        if is_pointer(self._metadata, type) and (argument := self._argument(binding)):
            yield whole(note=f"{POINTS_TO_START} {argument}")
            return
        pieces = [piece for record in binding for piece in self._pieces(record, recovery)]
        offsets = [(record.bits, self._private_offset(record)) for record in binding]
        in_memory = [(bits, offset) for bits, offset in offsets if offset is not None]
        if not pieces and not in_memory:
            is_known_elsewhere = visible.instance in self._bindings.records
            yield whole(note=f"{OPTIMISED_AWAY} here" if is_known_elsewhere else OPTIMISED_AWAY)
            return
        for member in members:
            yield from variables_of(name, visible.function, member, pieces, in_memory)

    def _argument(self, binding: tuple[DebugRecord, ...]) -> str | None:
        """The kernel's parameter that the variable is equal to."""
        pairs = zip(self._info.kernel.arguments, self._function.parameters, strict=True)
        names = {argument.name: parameter.name for argument, parameter in pairs}
        match binding:
            case [DebugRecord(_, [Operand(value=str(name))], expression=(), is_address=False)]:
                return names.get(name)
        return None

    def _private_offset(self, record: DebugRecord) -> int | None:
        interface = self._selection.executable.interface
        has_memory = interface is not None and interface.private_memory > 0
        if not (has_memory and record.is_address and record.operands) or record.expression:
            return None
        pointer = self._info.datum(record.operands[0])
        value = pointer.value if pointer else None
        definition = self._definitions.get(value) if isinstance(value, Register) else None
        match definition.sources if definition else ():
            case Register(name=base), Constant(bits=offset) if base == STACK_POINTER:
                return offset % (1 << WIDE_TAG_SHIFT)
        return None

    def _pieces(self, record: DebugRecord, recovery: Recovery) -> Iterator[tuple[int, Formula]]:
        """The parts of the variable that can be had, each with its first bit."""
        data = [datum for operand in record.operands if (datum := self._info.datum(operand))]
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
