"""Vector code for a message whose lanes are all *plain*: aligned, and inside one region."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from llvmlite import ir

from backend.sim.emit.atomics import emit_atomic
from backend.sim.emit.builder import (
    BIT,
    DWORD,
    DWORDS,
    I64,
    QWORDS,
    as_bits,
    as_lanes,
    call_intrinsic,
    constant,
    either,
    load,
    load_volatile,
    repeat,
    splat,
    store,
    store_lanes,
    switch,
)
from backend.sim.emit.micro_ops import OpEmitter
from backend.sim.layout import (
    A64_MASK,
    ALL_LANES,
    GARBAGE,
    LANES,
    MACHINE,
    MICRO_OP,
    PIECES,
    Piece,
    SourceMode,
    offset_of,
)
from backend.sim.routines import OpAction


class _Move:
    """`offsets` is a vector, and counts from `host`. `lanes` has a bit for each enabled lane.

    A *row* is one element of every lane. In the registers, each element has a slot of its own.
    """

    def __init__(
        self, op: OpEmitter, machine: Any, piece: Piece, host: Any, offsets: Any, lanes: Any
    ) -> None:
        self.op = op
        self.builder = op.builder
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
            read(self.op.place("dst"), self.host)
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
        """An atomic operation. Its replies gather in a vector, which is quicker to load later."""
        builder = self.builder
        op = self.op
        sources = (op.place("src1"), op.place("src2"))
        operation = op.field("variant")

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
        _, replies = repeat(builder, run, self.lanes, load(builder, op.place("dst"), self.row))
        store(builder, op.place("dst"), replies)

    def _deliver(self, registers: Any, row: Any) -> None:
        builder = self.builder
        bits = self.element.width
        if bits < DWORD.width:
            leaves_garbage = builder.trunc(self.op.field("leaves_garbage"), DWORD)
            above = builder.and_(leaves_garbage, DWORD(GARBAGE >> bits << bits))
            row = builder.or_(builder.zext(row, DWORDS), splat(builder, above))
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
        places = (self._row_after(self.op.place("src1"), I64(n)) for n in rows)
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
        """A lane's address, by the list of offsets. LLVM would use the vector, which is slower."""
        builder = self.builder
        entry = builder.add(self._in_machine("offsets"), builder.mul(lane, I64(4)))
        return builder.add(memory, builder.zext(load_volatile(builder, entry, DWORD), I64))

    def _memory_of_row(self, row: Any) -> Any:
        builder = self.builder
        table = builder.add(self.op.address, I64(offset_of(MICRO_OP, "table")))
        entry = load(builder, builder.add(table, builder.mul(row, I64(4))), DWORD)
        return builder.add(self.host, builder.zext(entry, I64))

    def _slot(self, registers: Any, lane: Any) -> Any:
        size = I64(self.slot_size * self.piece.adjacent)
        return self.builder.add(registers, self.builder.mul(lane, size))

    def _row_after(self, registers: Any, rows: Any) -> Any:
        return self.builder.add(registers, self.builder.mul(rows, self.op.field("pitch")))

    def _in_machine(self, field: str) -> Any:
        return self.builder.add(self.machine, I64(offset_of(MACHINE, field)))

    def _enabled(self) -> Any:
        return as_lanes(self.builder, self.lanes, LANES)

    def _has_all_lanes(self) -> Any:
        return self.builder.icmp_unsigned("==", self.lanes, I64(ALL_LANES))

    def _for_each_row(self, operand: str, emit: Callable[[Any, Any], None]) -> None:
        """`emit` is told where the row starts in the registers, and in memory at offset 0."""
        builder = self.builder
        op = self.op

        def body(row: Any) -> tuple[Any, Any]:
            emit(self._row_after(op.place(operand), row), self._memory_of_row(row))
            following = builder.add(row, I64(1))
            return builder.icmp_signed("<", following, op.field("count")), following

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


def _offsets(op: OpEmitter, start: Any, type: Any) -> Any:
    """`memory.lane_address` less `start`, for every lane. One that fits no dword is all ones."""
    builder = op.builder
    place = op.place("src0")

    def of_block() -> Any:
        first = splat(builder, load(builder, place, type.element))
        return builder.add(first, type([4 * lane for lane in range(LANES)]))

    is_packed = op.field_is("src0_mode", SourceMode.PACKED)
    addresses = either(builder, is_packed, lambda: load(builder, place, type), of_block)
    start = builder.sub(start, op.field("displacement"))
    starts = splat(builder, builder.trunc(start, type.element))
    if type == DWORDS:
        return builder.sub(addresses, starts)
    offsets = builder.sub(builder.and_(addresses, constant(type, A64_MASK)), starts)
    halves = builder.bitcast(offsets, ir.VectorType(DWORD, 2 * LANES))
    low, high = (_picked(builder, halves, halves, range(n, 2 * LANES, 2)) for n in (0, 1))
    return builder.or_(low, builder.sext(builder.icmp_unsigned("!=", high, DWORDS(None)), DWORDS))


def _none_of(builder: Any, lanes: Any, among: Any) -> Any:
    return builder.icmp_unsigned("==", builder.and_(as_bits(builder, lanes), among), I64(0))


def _is_run(move: _Move, last: Any, low_bits: Any) -> Any:
    """Whether the elements lie side by side and are plain, in all lanes: enabled or not."""
    builder = move.builder
    first = move.first_offset
    size = move.piece.size
    distances = DWORDS([size * lane for lane in range(LANES)])
    run = builder.add(splat(builder, builder.trunc(first, DWORD)), distances)
    strays = builder.icmp_unsigned("!=", move.offsets, run)
    fits = builder.icmp_signed("<=", builder.add(first, I64(size * (LANES - 1))), last)
    is_aligned = builder.icmp_unsigned("==", builder.and_(first, low_bits), I64(0))
    is_plain = builder.and_(fits, is_aligned)
    return builder.and_(is_plain, _none_of(builder, strays, move.op.field("lanes")))


def _are_plain(move: _Move, last: Any, low_bits: Any) -> Any:
    builder = move.builder
    offsets = move.offsets
    last = splat(builder, builder.trunc(last, DWORD))
    low_bits = splat(builder, builder.trunc(low_bits, DWORD))
    is_outside = builder.icmp_unsigned(">", offsets, last)
    is_misaligned = builder.icmp_unsigned("!=", builder.and_(offsets, low_bits), DWORDS(None))
    return _none_of(builder, builder.or_(is_outside, is_misaligned), move.lanes)


def _move_if_plain(move: _Move, last: Any, is_shared: Any) -> Any:
    builder = move.builder
    op = move.op
    reads = op.field_is("routine", OpAction.READ)
    low_bits = builder.sub(op.field("alignment"), I64(1))

    def as_run() -> Any:
        either(builder, reads, move.read_run, move.write_run)
        return BIT(1)

    def by_lane() -> Any:
        are_plain = _are_plain(move, last, low_bits)
        with builder.if_then(are_plain, likely=True):
            if move.piece.is_atomic:
                move.update(is_shared)
            else:
                either(builder, reads, move.gather, move.scatter)
        return are_plain

    if not move.piece.may_run:
        return by_lane()
    return either(builder, _is_run(move, last, low_bits), as_run, by_lane)


def emit_plain_message(
    builder: Any, machine: Any, address: Any, state: Any, lanes: Any, region: Any
) -> Any:
    """Moves nothing and gives False unless every lane is plain.

    `region` holds its place in the host, its address, the last offset that fits, and whether
    other threads of the host may be using it.
    """
    op = OpEmitter(builder, address, state)
    host, start, last, is_shared = (builder.extract_value(region, n) for n in range(4))
    narrow = partial(_offsets, op, start, DWORDS)
    wide = partial(_offsets, op, start, QWORDS)
    offsets = either(builder, op.field_is("address_size", 4), narrow, wide)
    moves = (_Move(op, machine, piece, host, offsets, lanes) for piece in PIECES)
    cases = {n: partial(_move_if_plain, move, last, is_shared) for n, move in enumerate(moves)}
    return switch(builder, op.field("piece"), cases, BIT(0))
