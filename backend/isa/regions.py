"""The one region model: which bytes each lane of an operand touches."""

from collections.abc import Iterable
from functools import cache

from backend.isa.instruction import Instruction, MatrixShape
from backend.isa.opcodes import Form, Opcode
from backend.isa.operands import SCALAR, Destination, Region, Register, RegisterFile, Source
from backend.isa.targets import Target
from backend.isa.types import Type

# The values that a region's fields can hold.
VERTICAL_STRIDES = (0, 1, 2, 4, 8, 16, 32)
WIDTHS = (1, 2, 4, 8, 16)
HORIZONTAL_STRIDES = (0, 1, 2, 4)
DST_STRIDES = (1, 2, 4)
TERNARY_DST_BYTES = 8  # the alignment, where the target `aligns_ternary_dst`


def lane_offsets(operand: Destination | Source, exec_size: int) -> tuple[int, ...]:
    """Where each lane's element starts, in bytes from the start of the operand's register.

    For an indirect operand they count from its address, or from each row's own.
    """
    if isinstance(operand, Destination):
        vstride = operand.stride
        width = 1
        hstride = 0
    else:
        region = operand.region
        vstride = region.vstride or 0
        width = region.width
        hstride = region.hstride
    return _offsets(operand.subregister, vstride, width, hstride, operand.type.size, exec_size)


@cache
def _offsets(
    first: int, vstride: int, width: int, hstride: int, size: int, exec_size: int
) -> tuple[int, ...]:
    places = (divmod(lane, max(width, 1)) for lane in range(exec_size))
    return tuple((first + row * vstride + column * hstride) * size for row, column in places)


def base_address(operand: Destination | Source, target: Target) -> int:
    """What to add to offsets to get addresses in the GRF file; 0 for anything outside it."""
    register = operand.register
    if isinstance(register, Register) and register.file is RegisterFile.GRF:
        return register.number * target.grf_bytes
    return 0


def extent(
    instruction: Instruction, name: str, operand: Destination | Source, target: Target
) -> range:
    """From the first byte that the operand touches to its last, counted like `lane_offsets`.

    A send's operands have no region: its descriptors say how many registers they cover.
    """
    if instruction.opcode.form is Form.SEND:
        start = operand.subregister * operand.type.size
        registers = instruction.descriptors.lengths.get(name, 0) if instruction.descriptors else 0
        return range(start, start + registers * target.grf_bytes)
    if isinstance(instruction.subfunction, MatrixShape):
        start = operand.subregister * operand.type.bits // 8
        return range(start, start + _matrix_bytes(instruction, instruction.subfunction, name))
    offsets = lane_offsets(operand, instruction.exec_size)
    return range(min(offsets), max(offsets) + operand.type.size)


def touched_bytes(
    instruction: Instruction, name: str, operand: Destination | Source, target: Target
) -> frozenset[int]:
    """Its `extent`, less the gaps that a stride leaves."""
    if instruction.opcode.form is Form.SEND or isinstance(instruction.subfunction, MatrixShape):
        return frozenset(extent(instruction, name, operand, target))
    return bytes_from(lane_offsets(operand, instruction.exec_size), operand.type.size)


def bytes_from(starts: Iterable[int], size: int) -> frozenset[int]:
    return frozenset(start + byte for start in starts for byte in range(size))


def matrix_inner_size(instruction: Instruction, shape: MatrixShape) -> int:
    """How many products a `dpas` sums for each result: a dword of the wider type at each step."""
    widest = max(source.type.bits for source in instruction.sources[1:])
    return shape.depth * max(min(32 // widest, 8), 1)


def _matrix_bytes(instruction: Instruction, shape: MatrixShape, name: str) -> int:
    """dst and src0 are rows by lanes, src1 inner by lanes, and src2 rows by inner."""
    inner = matrix_inner_size(instruction, shape)
    if name == "src1":
        elements = inner * instruction.exec_size
    elif name == "src2":
        own_rows = (shape.rows + 1) // 2 if instruction.opcode is Opcode.DPASW else shape.rows
        elements = own_rows * inner
    else:
        elements = shape.rows * instruction.exec_size
    return max(elements * dict(instruction.operands())[name].type.bits // 8, 1)


def strided_region(type: Type, stride: int, exec_size: int, target: Target) -> Region:
    """The source region that reads every `stride`-th element, from the start of a register."""
    if stride == 0 or exec_size == 1:
        return SCALAR
    if stride > 1:
        return Region(stride, 1, 0)
    width = min(exec_size, target.grf_bytes // type.size, 16)  # a row may not cross a register
    return Region(width, width, 1)


def execution_size(instruction: Instruction) -> int:
    """The bytes of the execution type: the widest source, with bytes counted as words."""
    return max([2, *(source.type.size for source in instruction.sources)])


def is_raw_byte_move(instruction: Instruction) -> bool:
    """It copies bytes as they are, and so may write them side by side."""
    if instruction.opcode is not Opcode.MOV or instruction.saturate:
        return False
    if any(isinstance(each, Source) and each.is_modified for each in instruction.sources):
        return False
    return all(operand.type.size == 1 for _, operand in instruction.operands())
