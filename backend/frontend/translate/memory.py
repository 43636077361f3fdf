"""Loads, stores and copies, cut into what one message can move."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from backend.abi.interface import PayloadKind
from backend.base.marks import Mark, Purpose
from backend.frontend.llvm import types
from backend.frontend.translate.datum import Datum, Leaf, Leaves, leaves_of, repack
from backend.frontend.translate.emitter import Emitter
from backend.frontend.translate.spaces import Spaces, is_local
from backend.ir.function import Input
from backend.ir.instruction import MAX_COMPONENTS, Access, Instruction, Space
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type, integer
from backend.ir.values import Constant, Value

_UNROLLED_BYTES = 64  # a longer copy is a loop


@dataclass(frozen=True, slots=True)
class MemoryRef:
    pointer: Value
    space: Space
    alignment: int = 1
    volatile: bool = False
    may_be_local: bool = False  # instead; each lane's pointer then tells

    @staticmethod
    def within(pointer: Value, spaces: Spaces, alignment: int, volatile: bool) -> "MemoryRef":
        """For a pointer into any of these spaces."""
        others = spaces - {Space.LOCAL}
        if len(others) > 1:
            space = Space.GENERIC
        else:
            (space,) = others or spaces or {Space.GLOBAL}
        return MemoryRef(pointer, space, alignment, volatile, bool(others) and others != spaces)

    @property
    def spaces(self) -> Spaces:
        return frozenset((*self.space.parts, *[Space.LOCAL] * self.may_be_local))

    def moved(self, b: Emitter, offset: Value | int, stride: int = 1) -> "MemoryRef":
        """`offset` counts units of `stride` bytes."""
        if isinstance(offset, int):
            offset *= stride
            stride = offset
        else:
            offset = b.op(Opcode.MUL, Type.INT64, b.resize(offset, Family.QWORD), stride)
        pointer = b.op(Opcode.ADD, Type.POINTER, self.pointer, offset)
        return replace(self, pointer=pointer, alignment=_alignment_at(self.alignment, stride))


@dataclass(frozen=True, slots=True)
class ArgumentPlace:
    """Part of a struct passed by value. It is read straight from the thread's payload."""

    parameter: int
    name: str
    offset: int = 0


def in_either_space(b: Emitter, place: MemoryRef, access: Callable[[MemoryRef], Leaves]) -> Leaves:
    """Makes the access in one branch for the lanes that point to local memory, and in another."""
    if not place.may_be_local:
        return access(place)
    local = b.new_block()
    other = b.new_block()
    after = b.new_block()
    b.branch(is_local(b, place.pointer), (local, ()), (other, ()))
    for block, space in ((local, Space.LOCAL), (other, place.space)):
        b.enter(block)
        results = access(replace(place, space=space, may_be_local=False))
        b.jump(after, results)
    b.add_parameters(after, [integer(each.family) for each in results])
    return b.enter(after)


def _alignment_at(alignment: int, offset: int) -> int:
    return min(alignment, offset & -offset) if offset else alignment


def _runs(leaves: Sequence[Leaf]) -> Iterator[range]:
    """The bytes that the leaves occupy, without the padding between them."""
    start = 0
    end = 0
    for leaf in leaves:
        if leaf.offset // 8 > end:
            yield range(start, end)
            start = leaf.offset // 8
        end = (leaf.offset + leaf.bits + 7) // 8
    yield range(start, end)


def _chunks(leaves: Sequence[Leaf], aligned_from: int | None = None) -> list[Leaf]:
    """Dwords, words and bytes that cover the leaves, each typed like a leaf that it equals."""
    own_types = {leaf[:2]: leaf.type for leaf in leaves if leaf.bits == leaf.type.family}
    chunks = []
    for run in _runs(leaves):
        at = run.start
        while at < run.stop:
            limit = 4 if aligned_from is None else _alignment_at(4, aligned_from + at)
            bits = 8 * next(size for size in (4, 2, 1) if size <= min(run.stop - at, limit))
            chunks.append(Leaf(8 * at, bits, own_types.get((8 * at, bits), integer(Family(bits)))))
            at += bits // 8
    return chunks


def _messages(chunks: Sequence[Leaf], alignment: int) -> Iterator[list[Leaf]]:
    """The chunks of each message. Only aligned, adjacent dwords can share one."""
    group: list[Leaf] = []
    for chunk in chunks:
        is_aligned = _alignment_at(alignment, chunk.offset // 8) >= 4 and chunk.bits == 32
        follows = bool(group) and group[-1].bits == 32 and group[-1].offset + 32 == chunk.offset
        if group and not (is_aligned and follows and len(group) < MAX_COMPONENTS):
            yield group
            group = []
        group.append(chunk)
    if group:
        yield group


def _access(b: Emitter, place: MemoryRef, group: Sequence[Leaf], data: Leaves = ()) -> Leaves:
    place = place.moved(b, group[0].offset // 8)
    access = Access(place.space, place.alignment >= 4 and group[0].bits == 32, place.volatile)
    dsts = () if data else tuple(b.new_register(chunk.type.family) for chunk in group)
    opcode = Opcode.STORE if data else Opcode.LOAD
    sources = (place.pointer, *data)
    return b.add(Instruction(opcode, group[0].type, dsts, sources, b.new_origin(), access=access))


def load(b: Emitter, place: MemoryRef | ArgumentPlace, type: types.Type) -> Datum:
    leaves = leaves_of(type)
    if isinstance(place, MemoryRef):
        chunks = _chunks(leaves)
        groups = list(_messages(chunks, place.alignment))
        values = in_either_space(
            b, place, lambda at: tuple(x for group in groups for x in _access(b, at, group))
        )
    else:
        chunks = _chunks(leaves, aligned_from=place.offset)
        values = tuple(argument_part(b, place, chunk) for chunk in chunks)
    return Datum(type, repack(b, values, chunks, leaves))


def argument_part(b: Emitter, place: ArgumentPlace, part: Leaf) -> Value:
    at = place.offset + part.offset // 8
    name = f"{place.name}.{at}" if at else place.name
    return b.input(Input(PayloadKind.VALUE, place.parameter, at), part.type.family, name)


def store(b: Emitter, place: MemoryRef, datum: Datum) -> None:
    leaves = leaves_of(datum.type)
    chunks = _chunks(leaves)
    values = repack(b, datum.leaves, leaves, chunks)

    def write(at: MemoryRef) -> Leaves:
        remaining = iter(values)
        for group in _messages(chunks, at.alignment):
            _access(b, at, group, tuple(itertools.islice(remaining, len(group))))
        return ()

    in_either_space(b, place, write)


def _raw(size: int) -> types.Type:
    """A type of exactly that many bytes, in the units that messages move."""
    rest = [types.Integer(8 * unit) for unit in (2, 1) if size & unit]
    return types.Struct((types.Array(size // 4, types.Integer(32)), *rest), packed=True)


def copy_whole(b: Emitter, to: MemoryRef, source: MemoryRef | ArgumentPlace, size: int) -> None:
    """All is read before any is written, so the two may overlap."""
    store(b, to, load(b, source, _raw(size)))


def _in_pieces(
    b: Emitter,
    size: Value,
    places: Sequence[MemoryRef],
    move: Callable[[Sequence[MemoryRef], int], None],
) -> None:
    """Calls `move(places, bytes)` for each piece, unrolled or in loops, until all are covered."""

    def loop(rounds: Value, start: Value | int, stride: int) -> None:
        starts = [place.moved(b, start) for place in places]
        b.repeat(rounds, lambda n, _: move([at.moved(b, n, stride) for at in starts], stride))

    if isinstance(size, Constant):
        looped = 0 if size.bits <= _UNROLLED_BYTES else size.bits // 16
        if looped:
            loop(Constant(looped & Family.DWORD.mask, Family.DWORD), 0, 16)
        move([place.moved(b, 16 * looped) for place in places], size.bits - 16 * looped)
    else:
        size = b.resize(size, Family.DWORD)
        loop(b.op(Opcode.SHR, Type.UINT32, size, 2), 0, 4)
        loop(b.op(Opcode.AND, Type.INT32, size, 3), b.op(Opcode.AND, Type.INT32, size, -4), 1)


def copy(b: Emitter, to: MemoryRef, source: MemoryRef, size: Value) -> None:
    _in_pieces(b, size, (to, source), lambda ends, stride: copy_whole(b, ends[0], ends[1], stride))


def copy_struct(b: Emitter, to: MemoryRef, source: MemoryRef, type: types.Struct) -> None:
    """The padding moves by itself, under a mark, since it need not be set."""

    def move(start: int, end: int) -> None:
        if end > start:
            copy(b, to.moved(b, start), source.moved(b, start), Constant(end - start, Family.QWORD))

    done = 0
    for members in (*_runs(leaves_of(type)), range(type.size, type.size)):
        with b.marking(Mark(Purpose.PADDING)):
            move(done, members.start)
        move(members.start, members.stop)
        done = members.stop


def copy_overlapping(b: Emitter, to: MemoryRef, source: MemoryRef, size: Value) -> None:
    if isinstance(size, Constant) and size.bits <= _UNROLLED_BYTES:
        copy_whole(b, to, source, size.bits)
        return
    count = b.resize(size, Family.DWORD)
    forwards = b.op(Opcode.LT, Type.UINT64, to.pointer, source.pointer)

    def one_byte(round: Value, _: object) -> None:
        from_end = b.op(Opcode.SUB, Type.INT32, b.op(Opcode.ADD, Type.INT32, count, -1), round)
        index = b.op(Opcode.SEL, Type.INT32, forwards, round, from_end)
        copy_whole(b, to.moved(b, index), source.moved(b, index), 1)

    b.repeat(count, one_byte)


def fill(b: Emitter, to: MemoryRef, byte: Value, size: Value) -> None:
    pattern = b.op(Opcode.MUL, Type.INT32, b.resize(byte, Family.DWORD), 0x01010101)

    def write(places: Sequence[MemoryRef], stride: int) -> None:
        parts = (b.resize(pattern, leaf.type.family) for leaf in leaves_of(_raw(stride)))
        store(b, places[0], Datum(_raw(stride), tuple(parts)))

    _in_pieces(b, size, (to,), write)
