"""The LLVM IR that moves a message's elements, once its lanes are known to be plain."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from llvmlite import ir

from backend.sim.core.atomics import emit_atomic
from backend.sim.core.raw import I64, call_intrinsic, constant, load, load_as_written, splat, store
from backend.sim.core.step_emitter import BIT, StepEmitter, as_lanes, store_lanes
from backend.sim.core.structure import either, repeat
from backend.sim.layout import ALL_LANES, GARBAGE, LANES, MACHINE, STEP, Piece, offset_of

DWORD = ir.IntType(32)
DWORDS = ir.VectorType(DWORD, LANES)
QWORDS = ir.VectorType(I64, LANES)


class Move:
    """`offsets` is a vector, and counts from `host`. `lanes` has a bit for each enabled lane.

    A *row* is one element of every lane. In the registers, each element has a slot of its own.
    """

    def __init__(
        self, step: StepEmitter, machine: Any, piece: Piece, host: Any, offsets: Any, lanes: Any
    ) -> None:
        self.step = step
        self.builder = step.builder
        self.machine = machine
        self.piece = piece
        self.host = host
        self.offsets = offsets
        self.lanes = lanes
        self.element = ir.IntType(8 * piece.size)
        self.slot_size = max(piece.size, 4)
        self.row = ir.VectorType(self.element, LANES)
        self.first_offset = self.builder.zext(self.builder.extract_element(offsets, DWORD(0)), I64)

    def read_run(self) -> None:
        def read(registers: Any, memory: Any) -> None:
            start = self.builder.add(memory, self.first_offset)
            self._deliver(registers, load(self.builder, start, self.row))

        self._for_each_row("dst", read)

    def write_run(self) -> None:
        builder = self.builder
        slots = QWORDS if self.element == I64 else DWORDS

        def write(registers: Any, memory: Any) -> None:
            start = builder.add(memory, self.first_offset)
            row = builder.trunc(load(builder, registers, slots), self.row)
            either(
                builder,
                self._has_all_lanes(),
                lambda: store(builder, start, row),
                lambda: self._store_enabled(start, row),
            )

        self._for_each_row("src1", write)

    def gather(self) -> None:
        builder = self.builder
        adjacent = self.piece.adjacent
        type = ir.VectorType(self.element, adjacent)

        def read(registers: Any, memory: Any) -> None:
            places = (self._place(memory, I64(lane)) for lane in range(LANES))
            pieces = _joined(builder, [load(builder, place, type) for place in places])
            for n in range(adjacent):
                row = _picked(builder, pieces, pieces, range(n, LANES * adjacent, adjacent))
                self._deliver(self._row_after(registers, I64(n)), row)

        self._list_offsets()
        if adjacent > 1:
            read(self.step.place("dst"), self.host)
        else:
            self._for_each_row("dst", read)

    def scatter(self) -> None:
        """Where lanes overlap, all the elements of the later one win."""

        def write_lane(lane: Any) -> None:
            self._for_each_row("src1", partial(self._write_piece, lane=lane))

        self._list_offsets()
        if self.piece.adjacent > 1:
            self._write_pieces(self._transposed(), self.host)
        elif self.piece.may_run:
            self._for_each_row("src1", self._write_pieces)
        else:
            self._for_each_lane(write_lane)

    def update(self, is_shared: Any) -> None:
        """An atomic operation. Its replies gather in a vector, which later steps load sooner."""
        builder = self.builder
        step = self.step
        sources = (step.place("src1"), step.place("src2"))
        operation = step.field("variant")

        def run(rest: Any, replies: Any) -> tuple[Any, ...]:
            lane = builder.cttz(rest, BIT(1))
            operands = (load(builder, self._slot(each, lane), self.element) for each in sources)
            place = self._place(self.host, lane)
            reply = splat(builder, emit_atomic(builder, operation, place, is_shared, *operands))
            chosen = as_lanes(builder, builder.shl(I64(1), lane), LANES)
            return *_without_lowest(builder, rest), builder.select(chosen, reply, replies)

        self._list_offsets()
        with builder.if_then(is_shared, likely=False):
            self._prefetch()
        _, replies = repeat(builder, run, self.lanes, load(builder, step.place("dst"), self.row))
        store(builder, step.place("dst"), replies)

    def _deliver(self, registers: Any, row: Any) -> None:
        """A byte or word arrives in a dword whose other bytes are undefined."""
        builder = self.builder
        bits = self.element.width
        if bits < DWORD.width:
            undefined = constant(DWORDS, GARBAGE >> bits << bits)
            row = builder.or_(builder.zext(row, DWORDS), undefined)
        store_lanes(builder, registers, row, self.lanes)

    def _store_enabled(self, start: Any, row: Any) -> None:
        """Never the bytes between the lanes, which another group may be writing just now."""
        builder = self.builder
        name = f"masked.store.v{LANES}{self.element}.p0"
        pointer = builder.inttoptr(start, self.row.as_pointer())
        enabled = self._enabled()
        call_intrinsic(builder, name, ir.VoidType(), [row, pointer, DWORD(1), enabled])

    def _write_pieces(self, registers: Any, memory: Any) -> None:
        def unrolled() -> None:
            for lane in range(LANES):
                self._write_piece(registers, memory, I64(lane))

        def looped() -> None:
            self._for_each_lane(partial(self._write_piece, registers, memory))

        either(self.builder, self._has_all_lanes(), unrolled, looped)

    def _write_piece(self, registers: Any, memory: Any, lane: Any) -> None:
        type = ir.VectorType(self.element, self.piece.adjacent)
        piece = load(self.builder, self._slot(registers, lane), type)
        store(self.builder, self._place(memory, lane), piece)

    def _transposed(self) -> Any:
        """The place of a copy of the data, in which each lane's elements lie side by side."""
        builder = self.builder
        rows = range(self.piece.adjacent)
        places = (self._row_after(self.step.place("src1"), I64(n)) for n in rows)
        data = _joined(builder, [load(builder, place, self.row) for place in places])
        order = [row * LANES + lane for lane in range(LANES) for row in rows]
        store(builder, self._in_machine("pieces"), _picked(builder, data, data, order))
        return self._in_machine("pieces")

    def _prefetch(self) -> None:
        """Then locked instructions wait for the host's memory together, and not each in turn."""
        builder = self.builder
        for_writing = [*map(DWORD, (1, 3, 1))]
        for lane in range(LANES):
            pointer = builder.inttoptr(self._place(self.host, I64(lane)), DWORD.as_pointer())
            call_intrinsic(builder, "prefetch.p0", ir.VoidType(), [pointer, *for_writing])

    def _list_offsets(self) -> None:
        """A lane that is not enabled gets 0, which is safe to read."""
        offsets = self.builder.select(self._enabled(), self.offsets, DWORDS(None))
        store(self.builder, self._in_machine("offsets"), offsets)

    def _place(self, memory: Any, lane: Any) -> Any:
        """From the list. Left to itself, LLVM would take it out of the vector, which is slower."""
        return self._plus_entry(memory, self._in_machine("offsets"), lane)

    def _memory_of_row(self, row: Any) -> Any:
        table = self.builder.add(self.step.step, I64(offset_of(STEP, "table")))
        return self._plus_entry(self.host, table, row)

    def _plus_entry(self, base: Any, dwords: Any, index: Any) -> Any:
        builder = self.builder
        entry = load_as_written(builder, builder.add(dwords, builder.mul(index, I64(4))), DWORD)
        return builder.add(base, builder.zext(entry, I64))

    def _slot(self, registers: Any, lane: Any) -> Any:
        size = I64(self.slot_size * self.piece.adjacent)
        return self.builder.add(registers, self.builder.mul(lane, size))

    def _row_after(self, registers: Any, rows: Any) -> Any:
        return self.builder.add(registers, self.builder.mul(rows, self.step.field("pitch")))

    def _in_machine(self, field: str) -> Any:
        return self.builder.add(self.machine, I64(offset_of(MACHINE, field)))

    def _enabled(self) -> Any:
        return as_lanes(self.builder, self.lanes, LANES)

    def _has_all_lanes(self) -> Any:
        return self.builder.icmp_unsigned("==", self.lanes, I64(ALL_LANES))

    def _for_each_row(self, operand: str, emit: Callable[[Any, Any], None]) -> None:
        """`emit` is told where the row starts in the registers, and in memory at offset 0."""
        builder = self.builder
        step = self.step

        def body(row: Any) -> tuple[Any, Any]:
            emit(self._row_after(step.place(operand), row), self._memory_of_row(row))
            following = builder.add(row, I64(1))
            return builder.icmp_signed("<", following, step.field("count")), following

        repeat(builder, body, I64(0))

    def _for_each_lane(self, emit: Callable[[Any], None]) -> None:
        def body(rest: Any) -> tuple[Any, Any]:
            emit(self.builder.cttz(rest, BIT(1)))
            return _without_lowest(self.builder, rest)

        repeat(self.builder, body, self.lanes)


def _without_lowest(builder: Any, lanes: Any) -> tuple[Any, Any]:
    """Whether any lanes are left then, and which."""
    rest = builder.and_(lanes, builder.sub(lanes, I64(1)))
    return builder.icmp_unsigned("!=", rest, I64(0)), rest


def _picked(builder: Any, first: Any, second: Any, order: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(DWORD, len(order))([*order]))


def _joined(builder: Any, vectors: list[Any]) -> Any:
    while len(vectors) > 1:
        order = range(2 * vectors[0].type.count)
        pairs = zip(vectors[::2], vectors[1::2], strict=True)
        vectors = [_picked(builder, *pair, order) for pair in pairs]
    return vectors[0]
