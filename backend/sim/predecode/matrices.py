"""`dpas`: dst = src0 + src2 times src1, where each lane has one column of the result.

A lane's column of src1 is packed into its dword of one register after another. The rows of src2
lie side by side, and so do those of src0 and dst.
"""

from dataclasses import replace

from backend.isa.instruction import Instruction, MatrixShape
from backend.isa.opcodes import Opcode
from backend.isa.operands import Destination, Immediate, Region, RegisterFile, Source, file_of
from backend.isa.types import SUB_BYTE_TYPES, Type
from backend.sim.layout import LANES, SourceMode
from backend.sim.predecode.floats import Floats, from_bfloat, to_bfloat
from backend.sim.predecode.integers import field_of
from backend.sim.predecode.micro_ops import LaneBuilder, MicroOps, NotSimulated, Value, constant
from backend.sim.predecode.operands import place_of, read, write
from backend.sim.routines import F32, I32

_DEPTH = 8
_MOST_IN_A_STEP = 8  # products
_INTEGER_FACTORS = {Type.B, Type.UB, *SUB_BYTE_TYPES}
_PACKED = Region(1, 1, 0)


def lower_matrix_product(ops: MicroOps, instruction: Instruction) -> None:
    shape = instruction.subfunction
    dst = instruction.dst
    sources = [each for each in instruction.sources if not isinstance(each, Immediate)]
    if instruction.opcode is Opcode.DPASW:
        raise NotSimulated("it needs two fused threads, which are not simulated")
    if not (isinstance(shape, MatrixShape) and dst and len(sources) == 3):
        raise NotSimulated("its operands do not suit its opcode")
    width = ops.context.layout.target.grf_bytes // I32.size
    if shape.depth != _DEPTH or instruction.exec_size != width:
        raise NotSimulated(f"it is simulated only at a depth of {_DEPTH} and {width} lanes")
    addend, columns, rows = sources
    _require_types(dst, addend, columns, rows)
    lanes = LaneBuilder(ops, instruction, 0, width)
    length = _DEPTH * min(32 // max(columns.type.bits, rows.type.bits), _MOST_IN_A_STEP)
    of_columns = _columns(lanes, columns, length)
    all_lanes = LaneBuilder(ops, replace(instruction, channel_offset=0, predicate=None), 0, LANES)
    of_rows = _elements(all_lanes, rows, shape.rows * length)
    totals = [_addend(lanes, addend, row) for row in range(shape.rows)]
    product = Value(I32, ops.temporary(LANES * I32.size))
    for row, total in enumerate(totals):
        for a, b in zip(of_rows[row * length :], of_columns, strict=False):
            if total.kind is F32:
                lanes.apply_into(total, "fma", a, b, total)
            else:
                lanes.apply_into(product, "mul", a, b)
                lanes.apply_into(total, "add", total, product)
    for row, total in enumerate(totals):
        place = replace(dst, subregister=dst.subregister + row * width, stride=1)
        write(lanes, place, _narrowed(lanes, total, dst.type), lanes.enabled)


def _require_types(dst: Destination, addend: Source, columns: Source, rows: Source) -> None:
    factors = {columns.type, rows.type}
    sums = {dst.type} if file_of(addend) is RegisterFile.NULL else {dst.type, addend.type}
    is_integer = factors <= _INTEGER_FACTORS and sums <= {Type.D, Type.UD}
    is_float = factors in ({Type.HF}, {Type.BF}) and sums <= {Type.F, *factors}
    if not (is_integer or is_float):
        raise NotSimulated("it is not simulated for these types")


def _unpacked(lanes: LaneBuilder, dwords: Value, type: Type) -> list[Value]:
    """The elements in each lane's dword, from the lowest, as dwords or floats."""
    lows = range(0, 32, type.bits)
    fields = (field_of(lanes, dwords, low, type.bits, type.is_signed) for low in lows)
    return [_widened(lanes, each, type) for each in fields]


def _widened(lanes: LaneBuilder, bits: Value, type: Type) -> Value:
    if type is Type.HF:
        return lanes.apply("from_half", bits, to=F32)
    if type is Type.BF:
        return from_bfloat(lanes, bits).viewed_as(F32)
    return bits.viewed_as(F32 if type.is_float else I32)


def _narrowed(lanes: LaneBuilder, total: Value, type: Type) -> Value:
    if type is Type.HF:
        return Floats(lanes, Type.F, flushes=False).to_bits(total, type, saturate=False)
    bits = total.viewed_as(I32)
    return to_bfloat(lanes, bits) if type is Type.BF else bits


def _start(lanes: LaneBuilder, source: Source, size: int) -> int:
    start = source.subregister * source.type.bits // 8
    return place_of(lanes.context, source, start + size) + start


def _columns(lanes: LaneBuilder, source: Source, length: int) -> list[Value]:
    pitch = lanes.target.grf_bytes
    size = length * source.type.bits // 32 * pitch
    start = _start(lanes, source, size)
    registers = (Value(I32, place) for place in range(start, start + size, pitch))
    return [each for dwords in registers for each in _unpacked(lanes, dwords, source.type)]


def _elements(lanes: LaneBuilder, source: Source, count: int) -> list[Value]:
    """So many elements that lie side by side, each as a scalar."""
    size = count * source.type.bits // 8
    start = _start(lanes, source, size)
    elements = []
    for place in range(start, start + size, LANES * I32.size):
        fields = _unpacked(lanes, Value(I32, place), source.type)
        for offset in range(0, LANES * I32.size, I32.size):
            elements += [Value(v.kind, v.place + offset, SourceMode.SCALAR) for v in fields]
    return elements


def _addend(lanes: LaneBuilder, source: Source, row: int) -> Value:
    """A row of src0, in a temporary."""
    is_float = lanes.instruction.sources[1].type.is_float
    if file_of(source) is RegisterFile.NULL:
        return lanes.apply("move", constant(I32, 0)).viewed_as(F32 if is_float else I32)
    first = source.subregister + row * lanes.count
    bits = lanes.resize(read(lanes, replace(source, subregister=first, region=_PACKED)), I32)
    return _widened(lanes, lanes.apply("move", bits), source.type)
