"""Move neighbouring values with one message.

Loads gather at the first of them and stores at the last, so neither may pass an access that could
touch the same bytes.
"""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from backend.base.provenance import Origin, derive
from backend.ir.analysis.dependences import spaces_touched
from backend.ir.analysis.pressure import Pressure
from backend.ir.analysis.sums import Sums, Terms
from backend.ir.function import Block, Function
from backend.ir.instruction import BLOCK_COMPONENTS, MAX_COMPONENTS, Access, Instruction, Space
from backend.ir.opcodes import Opcode
from backend.ir.passes.simplify import remove_dead_code
from backend.ir.types import Family, Type, integer
from backend.ir.values import Register, Value, constant
from backend.isa.messages import LOCAL_MEMORY_INDEX

_REACH = 256  # instructions from the first access of a run to its last


class _Part(NamedTuple):
    """An access. Its bytes count from an address that it shares with its run."""

    start: int
    stop: int
    position: int
    instruction: Instruction
    access: Access


Group = list[_Part]  # adjacent, the lowest first


def _size(group: Group) -> int:
    return group[-1].stop - group[0].start


def load_blocks(function: Function) -> Function:
    """Reads 4, 8 or 16 dwords at a uniform address with one block message.

    Needs SSA with surfaces and uniforms. Afterwards each such run is one LOAD with `is_block`.
    """

    def makes_block(group: Group) -> bool:
        first = group[0]
        is_buffer = first.access.surfaces not in ((), (LOCAL_MEMORY_INDEX,))
        is_uniform = first.instruction.dst in function.uniforms
        is_aligned = all(part.access.aligned for part in group)
        return is_buffer and is_uniform and is_aligned and _size(group) // 4 in BLOCK_COMPONENTS

    loads = (i for i in function.instructions() if i.opcode is Opcode.LOAD)
    if not any(load.dst in function.uniforms for load in loads):
        return function
    return _Merging(function, "load_blocks", Opcode.LOAD, makes_block, as_blocks=True).run()


def merge_loads(function: Function) -> Function:
    """Reads up to four adjacent dwords, or four bytes, with one message.

    Needs SSA with surfaces and uniforms. Afterwards a merged LOAD stands at its first part.
    """

    def makes_message(group: Group) -> bool:
        families = {part.instruction.type.family for part in group}
        are_pieces = len(group) > 1 and len(families) == 1 and _size(group) in (2, 4)
        return are_pieces or _makes_vector(group)

    return _Merging(function, "merge_loads", Opcode.LOAD, makes_message).run()


def merge_stores(function: Function) -> Function:
    """Writes up to four adjacent dwords with one message.

    Needs SSA with surfaces and uniforms. Afterwards a merged STORE stands at its last part.
    """
    return _Merging(function, "merge_stores", Opcode.STORE, _makes_vector).run()


def _can_merge(access: Access) -> bool:
    is_unsure = access.is_mixed or access.space is Space.GENERIC
    return not (access.volatile or access.operation or access.is_sub_group or is_unsure)


def _makes_vector(group: Group) -> bool:
    is_aligned = all(part.access.aligned for part in group)
    return is_aligned and len(group) > 1 and _size(group) <= 4 * MAX_COMPONENTS


def _is_dword_offset(access: Access, terms: Terms, start: int) -> bool:
    """The type of `vload16(i, bytes)` promises no alignment, but a surface starts at a dword."""
    if access.aligned or not access.surfaces:
        return False
    return start % 4 == 0 and all(factor % 4 == 0 for _, factor in terms)


class _Merging:
    def __init__(
        self,
        function: Function,
        rule: str,
        opcode: Opcode,
        fits: Callable[[Group], bool],
        *,
        as_blocks: bool = False,
    ) -> None:
        self._function = function
        self._rule = rule
        self._opcode = opcode
        self._fits = fits
        self._as_blocks = as_blocks
        self._replacements: dict[Instruction, list[Instruction]] = {}
        self._uniforms = set(function.uniforms)
        self._definitions = function.definitions()
        self._sums = Sums(self._definitions)

    @cached_property
    def _pressure(self) -> Pressure:
        return Pressure(self._function, self._function.uniforms)

    def run(self) -> Function:
        for block in self._function.blocks:
            count = sum(i.opcode is self._opcode for i in block.instructions)
            if count >= (1 if self._as_blocks else 2):
                for run in self._runs(block):
                    for group in filter(self._has_room, self._groups(run)):
                        self._merge(group)
        if not self._replacements:
            return self._function
        merged = self._function.with_bodies(
            [new for i in block.instructions for new in self._replacements.get(i, (i,))]
            for block in self._function.blocks
        )
        return remove_dead_code(replace(merged, uniforms=frozenset(self._uniforms)))

    def _runs(self, block: Block) -> list[list[_Part]]:
        """Accesses that differ only by a constant, with nothing in their way."""
        runs: list[list[_Part]] = []
        # By space and address: the run that is growing, and the other accesses since it began.
        growing: dict[Space, dict[Hashable, tuple[list[_Part], list[_Part]]]] = {}
        for position, i in enumerate(block.instructions):
            access = i.access
            if access is None or not _can_merge(access):
                for space in spaces_touched(i):
                    growing.pop(space, None)
                continue
            terms, start = self._sums.of(i.address)
            size = i.type.family.size * (len(i.dsts) or len(i.data))
            if i.type.family is Family.DWORD and _is_dword_offset(access, terms, start):
                access = replace(access, aligned=True)
            part = _Part(start, start + size, position, i, access)
            key = (access.surfaces, terms)
            known = growing.setdefault(access.space, {})
            if Opcode.STORE in (i.opcode, self._opcode):  # other addresses may be the same bytes
                known = growing[access.space] = {key: known[key]} if key in known else {}
            run, others = known.get(key, ([], []))
            is_member = i.opcode is self._opcode and not access.is_block
            passed = others if self._opcode is Opcode.LOAD else run
            is_blocked = any(each.start < part.stop and start < each.stop for each in passed)
            if run and (is_blocked or position - run[0].position > _REACH):
                run = []
                del known[key]
            if is_member and not run:
                runs.append([part])
                known[key] = runs[-1], []
            elif is_member:
                run.append(part)
            elif i.opcode is Opcode.STORE:
                others.append(part)
        return runs

    def _groups(self, run: list[_Part]) -> Iterator[Group]:
        """From the lowest address up, each as large as one message allows."""
        rest = sorted(run, key=lambda part: part[:3])
        while rest:
            count = 1
            most = min(len(rest), max(BLOCK_COMPONENTS))
            while count < most and rest[count].start == rest[count - 1].stop:
                count += 1
            count = next((n for n in range(count, 0, -1) if self._fits(rest[:n])), 0)
            if count:
                yield rest[:count]
            del rest[: count or 1]

    def _has_room(self, group: Group) -> bool:
        """The values of one message lie together, so each is held for as long as any."""
        if self._as_blocks:
            return True  # a dword for each value, where each reply took a register
        members = [part.instruction for part in group]
        pressure = self._pressure
        if self._opcode is Opcode.LOAD:
            spans = [
                (pressure.positions[i], pressure.last_read(i), pressure.result_size(i))
                for i in members
            ]
        else:
            spans = [self._span_of_data(i, value) for i in members for value in i.data]
        first = min(span[0] for span in spans)
        last = max(span[1] for span in spans)
        before = [(first, own_first, size) for own_first, _, size in spans]
        after = [(own_last + 1, last + 1, size) for _, own_last, size in spans]
        return pressure.reserve(*before, *after)

    def _span_of_data(self, store: Instruction, value: Value) -> tuple[int, int, int]:
        pressure = self._pressure
        last = pressure.positions[store]
        writer = self._definitions.get(value) if isinstance(value, Register) else None
        is_reply = writer is not None and bool(writer.access or writer.image)
        is_computed = writer is not None and not is_reply and writer.opcode is not Opcode.PHI
        first = max(pressure.positions[writer], last - _REACH) if writer and is_computed else last
        return first, last, pressure.slot_size

    def _merge(self, group: Group) -> None:
        lowest = group[0].instruction
        is_load = self._opcode is Opcode.LOAD
        place = (min if is_load else max)(group, key=lambda part: part.position)
        members = [part.instruction for part in group]
        parents = dict.fromkeys(i.origin for i in (place.instruction, *members))
        reason = f"{len(group)} adjacent {'loads' if is_load else 'stores'} share one message"
        if self._as_blocks:
            reason = f"all lanes read the same {_size(group)} adjacent bytes"

        def origin() -> Origin:
            return derive(self._rule, *parents, reason=reason)

        code = []
        address = lowest.address
        if is_load and self._is_written_after(address, place.instruction):
            type = Type.INT32 if address.family is Family.DWORD else Type.POINTER
            sources = place.instruction.address, constant(group[0].start - place.start, type)
            address = self._new_register(address.family, like=lowest.dst)
            code.append(Instruction(Opcode.ADD, type, (address,), sources, origin()))
        dsts = tuple(dst for i in members for dst in i.dsts)
        data = (value for i in members for value in i.data)
        access = replace(group[0].access, is_block=self._as_blocks)
        merged = replace(
            lowest, dsts=dsts, sources=(address, *data), access=access, origin=origin()
        )
        if access.aligned:
            code.append(merged)
        else:
            whole = self._new_register(Family(8 * _size(group)), like=lowest.dst)
            type = integer(whole.family)
            piece = integer(lowest.dst.family)
            code.append(replace(merged, type=type, dsts=(whole,)))
            code.append(Instruction(Opcode.BITCAST, piece, dsts, (whole,), origin(), type))
        self._replacements |= {i: [] for i in members} | {place.instruction: code}

    def _is_written_after(self, value: Value, i: Instruction) -> bool:
        writer = self._definitions.get(value) if isinstance(value, Register) else None
        return writer is not None and self._pressure.positions[writer] > self._pressure.positions[i]

    def _new_register(self, family: Family, like: Register) -> Register:
        register = self._function.new_register(family)
        if like in self._uniforms:
            self._uniforms.add(register)
        return register
