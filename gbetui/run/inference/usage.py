"""What a kernel's code shows about the launch that it expects."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from backend.abi.interface import KernelInterface
from backend.isa.instruction import Code, Instruction, instructions_of
from backend.isa.messages import Layout
from backend.isa.opcodes import Form, Opcode
from backend.isa.operands import SCALAR
from backend.isa.targets import Target
from backend.isa.types import Type
from backend.sim.prologue import entry_position
from gbetui.document.registers import accesses
from gbetui.run.data.registers import dtype_of
from gbetui.run.inference.dataflow import SymbolicAccess, trace
from gbetui.run.inference.terms import Symbol, SymbolKind, Term, symbols_of, variable
from gbetui.run.spec import LaunchSpec

_DWORD = 4
# These number the group's work-items by all three local ids, whatever the kernel is written for.
_FLATTENING = re.compile(r"^async_|work_group_|sub_group|get_local_linear_id")


class Usage:
    """Parameters are named by their indexes."""

    def __init__(self, code: Code, interface: KernelInterface, target: Target) -> None:
        self._instructions = instructions_of(code)[entry_position(code, interface) :]
        self._interface = interface
        self._target = target
        self.flow = trace(code, interface, target)

    @cached_property
    def dimensions(self) -> int:
        target = self._target
        inputs = _read_first(self._instructions, target)
        header_dwords = _header_dwords_read(self._instructions, target)
        group_axes = {axis for axis in range(3) if target.group_id_dwords[axis] in header_dwords}
        local_axes = {
            axis
            for axis in range(target.local_id_count(self._interface))
            if target.local_id_register(self._interface.simd, axis) * target.grf_bytes in inputs
        }
        # Code that names no builtins shows a flattening by a local z that has no group z.
        names_builtins = any(each.origin.builtin for each in self._instructions)
        if not names_builtins and group_axes and 2 in local_axes - group_axes:
            return max(group_axes) + 1
        return max(group_axes | local_axes, default=0) + 1

    @cached_property
    def uses_floats(self) -> bool:
        return any(
            source.type.is_float
            for each in self._instructions
            if each.opcode.form is not Form.SEND and each.opcode is not Opcode.MOV
            for source in each.sources
        )

    @cached_property
    def guards(self) -> dict[int, int]:
        """For the `n` of `if (get_global_id(0) < n)`, the dimension that it bounds."""
        guards: dict[int, int] = {}
        for comparison in self.flow.comparisons:
            sides = [_inputs(side) for side in comparison.sides]
            lone = dict(symbol for side in sides if len(side) == 1 for symbol in side)
            is_guard = lone.keys() == {SymbolKind.GLOBAL_ID, SymbolKind.PARAMETER}
            if is_guard and comparison.is_ordering:
                guards.setdefault(lone[SymbolKind.PARAMETER], lone[SymbolKind.GLOBAL_ID])
        return guards

    @cached_property
    def compared(self) -> frozenset[Symbol]:
        return symbols_of(t for each in self.flow.comparisons for side in each.sides for t in side)

    @cached_property
    def _bounds(self) -> frozenset[Symbol]:
        """What is compared alone, and not as a part of an index."""
        sides = (side for each in self.flow.comparisons for side in each.sides)
        return symbols_of(t for side in sides if not any(t.varies for t in side) for t in side)

    def accesses_to(self, buffer: int) -> list[SymbolicAccess]:
        return [each for each in self.flow.accesses.values() if each.buffer == buffer]

    def terms_of(self, buffer: int) -> list[Term]:
        """Those of all addresses in this buffer."""
        return [term for access in self.accesses_to(buffer) for term in access.address]

    def is_written(self, buffer: int) -> bool:
        return any(each.message.kind.writes for each in self.accesses_to(buffer))

    def moved_size(self, buffer: int) -> int:
        """The bytes of the narrowest access to this buffer."""
        return min(map(self.alignment, self.accesses_to(buffer)), default=1)

    def is_cast(self, buffer: int) -> bool:
        """A `char*` that byte counts lead into holds elements of some other type."""
        return any(
            self.unit(each) > 1 for term in self.terms_of(buffer) for each in term.parameters
        )

    def terms_with(self, scalar: int) -> list[tuple[SymbolicAccess, Term]]:
        """The terms of addresses that have it as a factor."""
        return self._terms_by_scalar.get(scalar, [])

    @cached_property
    def _terms_by_scalar(self) -> dict[int, list[tuple[SymbolicAccess, Term]]]:
        found: dict[int, list[tuple[SymbolicAccess, Term]]] = {}
        for access in self.flow.accesses.values():
            for term in sorted(access.address, key=lambda each: each.scale):
                for scalar in term.parameters:
                    found.setdefault(scalar, []).append((access, term))
        return found

    def divides(self, scalar: int) -> bool:
        return Symbol(SymbolKind.PARAMETER, scalar) in self.flow.divisors

    def only_addresses(self, scalar: int) -> bool:
        """It is an offset or a stride, and nothing else."""
        symbol = Symbol(SymbolKind.PARAMETER, scalar)
        has_other_use = symbol in self.flow.data or symbol in self._bounds
        return bool(self.terms_with(scalar)) and not has_other_use

    def holds_bounds(self, buffer: int) -> bool:
        """Its values bound a loop over another buffer, as the row starts of a sparse matrix do."""
        return self.holds_indexes(buffer) and Symbol(SymbolKind.LOADED, buffer) in self.compared

    def holds_indexes(self, buffer: int) -> bool:
        """Its values take part in addresses as they are."""
        terms = (term for each in self.flow.accesses.values() for term in each.address)
        return any(Symbol(SymbolKind.LOADED, buffer) in term.factors for term in terms)

    def is_float(self, scalar: int) -> bool:
        return variable(SymbolKind.PARAMETER, scalar) in self.flow.floats

    def is_integer(self, scalar: int) -> bool:
        """The code computes with it as one, and never as a float."""
        is_computed_with = variable(SymbolKind.PARAMETER, scalar) in self.flow.integers
        return (is_computed_with or bool(self.terms_with(scalar))) and not self.is_float(scalar)

    def constant_stride(self, buffer: int) -> int:
        """The most bytes by which an access moves from one work-item to the next along x."""
        first_id = {Symbol(SymbolKind.GLOBAL_ID, 0)}
        terms = (each for each in self.terms_of(buffer) if not each.hidden)
        return max((abs(each.scale) for each in terms if each.factors == first_id), default=0)

    def alignment(self, access: SymbolicAccess) -> int:
        """Of the bytes that it moves, or of the buffer's elements if that is more."""
        declared = 1
        if access.buffer is not None:
            declared = self._interface.parameters[access.buffer].alignment
        if access.message.kind.layout in (Layout.BLOCK, Layout.TRANSPOSED):
            return max(declared, _DWORD)
        moved = access.message.element_size * len(access.message.components)
        return max(declared, moved & -moved)

    def unit(self, scalar: int) -> int:
        """What it must be a multiple of: 4 if it counts bytes on the way to a float."""
        units = (
            self.alignment(access) // math.gcd(self.alignment(access), term.scale)
            for access, term in self.terms_with(scalar)
            if scalar == self._byte_count(term) and self._counts_bytes(access, term)
        )
        return max(units, default=1)

    def _byte_count(self, term: Term) -> int:
        """Of several factors, the widest: `i * rows * row_bytes` has a size_t last."""
        return max(term.parameters, key=lambda each: (self._interface.parameters[each].size, each))

    def _counts_bytes(self, access: SymbolicAccess, term: Term) -> bool:
        """A term that steps by whole dwords is an index, even into a vector or merged loads."""
        return term.scale % min(self.alignment(access), _DWORD) != 0


def _inputs(terms: Iterable[Term]) -> set[Symbol]:
    """The parameters, loaded values and ids, with all ids of one dimension as its global id."""
    symbols = symbols_of(terms)
    ids = (each for each in symbols if each.kind in (SymbolKind.GLOBAL_ID, SymbolKind.GROUP_ID))
    values = {each for each in symbols if each.kind in (SymbolKind.PARAMETER, SymbolKind.LOADED)}
    return values | {Symbol(SymbolKind.GLOBAL_ID, each.number) for each in ids}


def guess_registers(instructions: Sequence[Instruction], target: Target) -> LaunchSpec:
    """Distinct numbers for each register that bare code reads before it writes it."""
    inputs = _read_first(instructions, target)
    types = {address // target.grf_bytes: type for address, type in inputs.items()}
    registers = {}
    for number, type in sorted(types.items()):
        if 0 < number < target.grf_count and not type.is_vector:
            start = 10 * number if dtype_of(type).itemsize > 1 else 1
            count = target.grf_bytes // type.size
            registers[f"r{number}:{type.suffix}"] = f"range:{count}:{start}"
    return LaunchSpec(registers=registers)


def _read_first(instructions: Sequence[Instruction], target: Target) -> dict[int, Type]:
    """The GRF bytes that arithmetic reads before anything above it writes them."""
    inputs: dict[int, Type] = {}
    written: set[int] = set()
    for instruction in instructions:
        flattens = _FLATTENING.search(instruction.origin.builtin)
        for name, type, addresses in accesses(instruction, target):
            if name == "dst":
                written |= addresses
            elif instruction.opcode.form is not Form.SEND and not flattens:
                inputs |= dict.fromkeys(addresses - written - inputs.keys(), type)
    return inputs


def _header_dwords_read(instructions: Sequence[Instruction], target: Target) -> set[int]:
    """Which single dwords are read from r0, or from a whole copy of it."""
    r0 = range(target.grf_bytes)
    holds = {address: address for address in r0}  # address -> byte of r0
    read = set()
    for instruction in instructions:
        touched = {name: sorted(addresses) for name, _, addresses in accesses(instruction, target)}
        # ocloc copies the header byte by byte to get at the thread's number.
        copies_a_byte = instruction.opcode is Opcode.MOV and len(touched.get("dst", ())) == 1
        for position, source in enumerate(() if copies_a_byte else instruction.sources):
            addresses = touched.get(f"src{position}")
            is_scalar = instruction.exec_size == 1 or getattr(source, "region", None) == SCALAR
            if addresses and len(addresses) <= 4 and is_scalar and addresses[0] in holds:
                read.add(holds[addresses[0]] // 4)
        copied = [holds.get(address) for address in touched.get("src0", ())]
        for address in touched.get("dst", ()):
            holds.pop(address, None)
        if instruction.opcode is Opcode.MOV and copied == [*r0]:
            holds |= dict(zip(touched.get("dst", ()), r0, strict=False))
    return read
