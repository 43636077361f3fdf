"""Give each access its surface, and a 32-bit offset in place of its pointer.

A pointer whose origins are all buffer arguments gets two shadows: its offset into its buffer, and,
where the buffer differs from lane to lane, that buffer's binding table index. Other pointers stay
as they are, and their accesses become A64 messages.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from backend.abi.interface import Segment
from backend.base.provenance import Origin, derive
from backend.ir.analysis.origins import ANYWHERE, PointerOrigins, pointer_sources
from backend.ir.function import Function, binding_table
from backend.ir.instruction import Access, Instruction, Space
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type
from backend.ir.values import Constant, Register, Value
from backend.isa.messages import LOCAL_MEMORY_INDEX


def assign_surfaces(
    function: Function,
    *,
    use_buffers: bool = True,
    trace: Callable[[Function], PointerOrigins] = PointerOrigins,
) -> Function:
    """Gives each access its surface and a 32-bit offset, or leaves it as an A64 access.

    Needs ordered SSA. Afterwards `buffers` is the binding table, and each A64 access says why it is
    one. Without `use_buffers`, every access but those to local memory is A64.
    """
    return _Assignment(function, trace(function), use_buffers).rewritten()


class _Assignment:
    def __init__(self, function: Function, origins: PointerOrigins, use_buffers: bool) -> None:
        self._function = function
        self._definitions = function.definitions()
        self._origins = origins
        self._buffers = binding_table(function.parameters) if use_buffers else ()
        self._bound = {i: s for i in function.instructions() if (s := self._surfaces_of(i))}
        mixed = (i.address for i, surfaces in self._bound.items() if len(surfaces) > 1)
        self._offsets = self._shadows((i.address for i in self._bound), Family.DWORD)
        self._indexes = self._shadows(mixed, Family.WORD)

    def _surfaces_of(self, instruction: Instruction) -> tuple[int, ...]:
        access = instruction.access
        if access is None or access.surfaces or access.space in (Space.LOCAL, Space.PRIVATE):
            return ()
        if instruction.opcode is Opcode.ATOMIC and instruction.type.family is Family.QWORD:
            return ()  # only A64 has 64-bit atomics
        origins = self._origins[instruction.address]
        if ANYWHERE in origins or not origins.issubset(self._buffers):
            return ()
        if len(origins) > 1 and not self._may_loop(access):
            return ()
        return tuple(sorted(map(self._buffers.index, origins)))

    def _may_loop(self, access: Access) -> bool:
        """Whether it may be a loop over buffers. With the LSC it is A64, as in Intel's code."""
        return not (self._function.target.has_load_store_cache or access.is_sub_group)

    def _shadows(self, pointers: Iterable[Value], family: Family) -> dict[Value, Register]:
        """A new register for each computed pointer that these pointers derive from."""
        shadows: dict[Value, Register] = {}
        pending = list(pointers)
        while pending:
            pointer = pending.pop()
            if isinstance(pointer, Register) and pointer in self._definitions:
                is_constant = family is Family.WORD and len(self._origins[pointer]) <= 1
                if pointer not in shadows and not is_constant:
                    shadows[pointer] = self._function.new_register(family)
                    pending += pointer_sources(self._definitions[pointer]) or ()
        return shadows

    def _offset(self, pointer: Value) -> Value:
        return self._offsets.get(pointer, Constant(0, Family.DWORD))

    def _index(self, pointer: Value) -> Value:
        if pointer in self._indexes:
            return self._indexes[pointer]
        index = min(map(self._buffers.index, self._origins[pointer]), default=0)
        return Constant(index, Family.WORD)

    def rewritten(self) -> Function:
        function = self._function.with_bodies(
            [new for instruction in block.instructions for new in self._expand(instruction)]
            for block in self._function.blocks
        )
        return replace(function, buffers=self._buffers)

    def _expand(self, i: Instruction) -> Iterator[Instruction]:
        if i.access and i.access.space is Space.LOCAL and not i.access.surfaces:
            offset = self._low_dword(i.address, derive("local_offset", i.origin))
            access = replace(i.access, surfaces=(LOCAL_MEMORY_INDEX,))
            yield offset
            yield replace(i, sources=(offset.dst, *i.data), access=access)
        elif i.access and i in self._bound:
            access = replace(i.access, surfaces=self._bound[i])
            index = (self._index(i.address),) if access.is_mixed else ()
            yield replace(i, sources=(self._offset(i.address), *index, *i.data), access=access)
        elif i.access and not i.access.surfaces:
            yield replace(i, access=replace(i.access, why_a64=self._why_a64(i, i.access)))
        else:
            yield i
            if i.dsts and i.dst in self._offsets:
                yield from self._offset_shadow(i)
            if i.dsts and i.dst in self._indexes:
                yield self._index_shadow(i)

    def _why_a64(self, i: Instruction, access: Access) -> str:
        if access.space is Space.PRIVATE:
            return "private memory"
        if access.space is Space.GENERIC:
            return "a generic pointer, to global or private memory"
        origins = self._origins[i.address]
        if ANYWHERE not in origins and origins:
            names = " or ".join(self._function.parameters[index].name for index in sorted(origins))
            if not self._buffers:
                return f"{names}, by --addressing a64"
            if not origins.issubset(self._buffers):
                return f"{names}, as the binding table is full"
            if len(origins) > 1 and not self._may_loop(access):
                return f"{names}, as an offset reaches only one buffer"
            return f"{names}, as only A64 has 64-bit atomics"
        source = self._origins.untraced(i.address)
        if source is None:
            return "no buffer argument"
        if source.opcode is Opcode.LOADI:
            is_variable = source.segment is Segment.GLOBALS
            return "a program-scope variable" if is_variable else "the program's constant data"
        culprit = f"{source.opcode.name}{source.origin.at_line}"
        return f"a pointer that cannot be traced past the {culprit}"

    def _low_dword(self, value: Value, origin: Origin) -> Instruction:
        dsts = (self._function.new_register(Family.DWORD),)
        return Instruction(Opcode.CVT, Type.INT32, dsts, (value,), origin, Type.INT64)

    def _offset_shadow(self, i: Instruction) -> Iterator[Instruction]:
        sources = [s if s.family is Family.BOOL else self._offset(s) for s in i.sources]
        if i.opcode is Opcode.ADD:
            distance = self._low_dword(i.sources[1], derive("buffer_offset", i.origin))
            sources[1] = distance.dst
            yield distance
        dsts = (self._offsets[i.dst],)
        origin = derive("buffer_offset", i.origin)
        yield replace(i, type=Type.INT32, dsts=dsts, sources=tuple(sources), origin=origin)

    def _index_shadow(self, i: Instruction) -> Instruction:
        if i.opcode is Opcode.ADD:
            i = replace(i, opcode=Opcode.MOV, sources=i.sources[:1])
        sources = tuple(s if s.family is Family.BOOL else self._index(s) for s in i.sources)
        dsts = (self._indexes[i.dst],)
        origin = derive("buffer_index", i.origin)
        return replace(i, type=Type.UINT16, dsts=dsts, sources=sources, origin=origin)


def describe_accesses(function: Function) -> dict[Origin, str]:
    """Where each access may point, in the user's words."""
    names = {index: function.parameters[each].name for index, each in enumerate(function.buffers)}
    names[LOCAL_MEMORY_INDEX] = "local memory"
    return {
        i.origin: " or ".join(names[surface] for surface in i.access.surfaces)
        or ": ".join(filter(None, ("A64", i.access.why_a64)))
        for i in function.instructions()
        if i.access
    }
