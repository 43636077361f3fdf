"""An ALU instruction in stages: load the sources, operate, convert to dst's type, and store."""

from dataclasses import dataclass, replace

from backend.isa.accumulators import writes_accumulator
from backend.isa.instruction import Condition, Instruction
from backend.isa.opcodes import MACRO_FUNCTIONS, MathFunction, Opcode
from backend.isa.operands import Destination, Immediate, Register, RegisterFile, Source, file_of
from backend.isa.regions import lane_offsets
from backend.isa.targets import Target
from backend.isa.types import COMMON_TYPES, Type
from backend.sim.layout import LANES, SourceMode
from backend.sim.predecode import integers
from backend.sim.predecode.floats import (
    FLOAT_OPCODES,
    Floats,
    from_bfloat,
    modified_bits,
    scalar_type,
    to_bfloat,
)
from backend.sim.predecode.integers import INTEGER_OPCODES, IntLanes, moved, natural_kind
from backend.sim.predecode.micro_ops import LaneBuilder, MicroOps, NotSimulated, Value, constant
from backend.sim.predecode.operands import implicit_accumulator, read, write
from backend.sim.predecode.state import ALWAYS, DISPATCH_MASK, ThreadLayout
from backend.sim.routines import FLAG, I32, I64

_MATRIX_TYPES = frozenset(Type) - set(COMMON_TYPES)
_BFLOAT_MOVES = ([Type.BF, Type.F], [Type.F, Type.BF], [Type.BF, Type.BF])  # dst, then src0
_DISPATCH_MASK = Destination(Register(RegisterFile.STATE), Type.UD, 2)
# The others read elements that their regions do not name.
_LANE_BY_LANE = frozenset(Opcode) - {Opcode.LINE, Opcode.PLN}


@dataclass(slots=True)
class _Outputs:
    bits: Value | None = None  # for dst
    flag: Value | None = None
    accumulator: Value | None = None
    remainder: Value | None = None


def _discards_clock(instruction: Instruction, dst: Destination) -> bool:
    """Intel's compiler reads tm0 into null after it reads an image that it may also write."""
    source = instruction.sources[0]
    reads_clock = isinstance(source, Source) and file_of(source) is RegisterFile.TIMESTAMP
    return reads_clock and file_of(dst) is RegisterFile.NULL and not instruction.condition


def lower_alu(ops: MicroOps, instruction: Instruction) -> None:
    """Every source is read before anything is written."""
    instruction = _with_half_types(instruction)
    dst = instruction.dst
    count = (instruction.function or instruction.opcode).source_count
    if dst is None or dst.type.is_vector or len(instruction.sources) < count:
        raise NotSimulated("its operands do not suit its opcode")
    if len(instruction.sources) > count:  # math of one source may name null as its second
        instruction = replace(instruction, sources=instruction.sources[:count])
    if ops.context.layout.target.has_scoreboard and _lower_workaround(ops, instruction, dst):
        return
    if _discards_clock(instruction, dst):
        return
    _require_known_types(instruction, dst)
    size = instruction.exec_size
    chosen = -1
    if instruction.opcode is Opcode.SMOV:
        chosen = _chosen_lanes(instruction)
        instruction = replace(instruction, opcode=Opcode.MOV, sources=instruction.sources[:1])
    parts = [LaneBuilder(ops, instruction, n, min(size - n, LANES)) for n in range(0, size, LANES)]
    for lanes in parts:
        lanes.enabled["lanes"] &= chosen >> lanes.first
    if len(parts) == 1 or _has_separate_parts(instruction, dst, ops.context.layout):
        for lanes in parts:
            _commit(lanes, dst, _compute(lanes, dst))
        return
    results = [_compute(lanes, dst) for lanes in parts]
    for lanes, outputs in zip(parts[1:], results[1:], strict=True):
        if outputs.bits:  # it may be a source that the first part overwrites
            outputs.bits = _in_temporary(lanes, outputs.bits)
    for lanes, outputs in zip(parts, results, strict=True):
        _commit(lanes, dst, outputs)


def _lower_workaround(ops: MicroOps, instruction: Instruction, dst: Destination) -> bool:
    """Gives whether it is one of those that Intel's compiler adds from Xe on."""
    added = _added_to_dispatch_mask(instruction, dst)
    if added is None:
        return _has_no_effect(instruction, dst, ops.context.layout.target)
    lanes = LaneBuilder(ops, instruction, 0, 1)
    mask = lanes.with_constant("or", Value(I32, DISPATCH_MASK, SourceMode.SCALAR), added)
    lanes.store(mask, DISPATCH_MASK, lanes.enabled)
    return True


def _has_no_effect(instruction: Instruction, dst: Destination, target: Target) -> bool:
    """Such instructions wait for others, or flush the cache of operands."""
    if writes_accumulator(instruction, target):
        return False
    if instruction.opcode is Opcode.CSEL and not instruction.saturate:
        return all(_is_copy_of(source, dst) for source in instruction.sources[:2])
    return file_of(dst) is RegisterFile.NULL and not instruction.condition


def _is_copy_of(source: Source | Immediate, dst: Destination) -> bool:
    if isinstance(source, Immediate) or source.is_modified or file_of(dst) is not RegisterFile.GRF:
        return False
    place = source.register, source.subregister, source.type
    is_packed = source.region.is_packed and dst.stride == 1
    return is_packed and place == (dst.register, dst.subregister, dst.type)


def _added_to_dispatch_mask(instruction: Instruction, dst: Destination) -> int | None:
    """For calls on fused EUs, Intel's compiler sets the bits of sr0.2 past the thread's width.

    No lane starts to run for that. Any other write to sr0 is refused.
    """
    if instruction.opcode is not Opcode.OR or dst != _DISPATCH_MASK or instruction.exec_size != 1:
        return None
    old, added = instruction.sources
    is_update = old == Source(dst.register, dst.type, dst.subregister) and not instruction.condition
    if is_update and isinstance(added, Immediate) and added.bits in (0xFFFF_FF00, 0xFFFF_0000):
        return added.bits
    return None


def _require_known_types(instruction: Instruction, dst: Destination) -> None:
    types = [dst.type, *[source.type for source in instruction.sources]]
    if _MATRIX_TYPES.isdisjoint(types):
        return
    is_plain_move = instruction.opcode is Opcode.MOV and not (
        instruction.saturate or instruction.condition
    )
    for type in types:
        if type in _MATRIX_TYPES and not (is_plain_move and types in _BFLOAT_MOVES):
            raise NotSimulated(f"the type {type.suffix} is not simulated here")


def _has_separate_parts(instruction: Instruction, dst: Destination, layout: ThreadLayout) -> bool:
    """Whether the first 16 lanes write nothing that the others read, so may finish first."""
    if instruction.align16 or instruction.opcode not in _LANE_BY_LANE:
        return False
    if instruction.function is MathFunction.IDIV or writes_accumulator(instruction, layout.target):
        return False
    written = _bytes_of(dst, range(LANES), layout)
    sources = (each for each in instruction.sources if isinstance(each, Source))
    later = (_bytes_of(each, range(LANES, instruction.exec_size), layout) for each in sources)
    return written is not None and all(
        read is not None and (read.stop <= written.start or written.stop <= read.start)
        for read in later
    )


def _bytes_of(operand: Destination | Source, lanes: range, layout: ThreadLayout) -> range | None:
    """From the first that those lanes touch to the last. None if they are no plain register's."""
    register = operand.register
    if not isinstance(register, Register) or register.file is RegisterFile.FLAG:
        return None
    if register.file is RegisterFile.NULL:
        return range(0)
    span = layout.span(register)
    offsets = lane_offsets(operand, lanes.stop)[lanes.start :]
    return span and range(span.place + min(offsets), span.place + max(offsets) + operand.type.size)


def _in_temporary(lanes: LaneBuilder, value: Value) -> Value:
    is_held = value.mode is SourceMode.CONSTANT or value.place >= lanes.context.layout.temporaries
    return value if is_held else lanes.apply("move", value)


def _with_half_types(instruction: Instruction) -> Instruction:
    """Gen7.5 has no type hf. Its two conversions are moves whose words hold half floats."""
    dst = instruction.dst
    sources = instruction.sources
    if instruction.opcode is Opcode.F32TO16 and dst and dst.type.size == 2:
        return replace(instruction, opcode=Opcode.MOV, dst=replace(dst, type=Type.HF))
    if instruction.opcode is Opcode.F16TO32 and sources and sources[0].type.size == 2:
        return replace(instruction, opcode=Opcode.MOV, sources=(replace(sources[0], type=Type.HF),))
    return instruction


def _chosen_lanes(smov: Instruction) -> int:
    """It is a `mov` of the lanes in its immediate. Only Intel's own use of it is known."""
    mask = smov.sources[1]
    if not isinstance(mask, Immediate) or smov.predicate or smov.channel_offset % LANES:
        raise NotSimulated(
            "smov is simulated only at M0 or M16, with an immediate and no predicate"
        )
    return mask.bits


def _commit(lanes: LaneBuilder, dst: Destination, outputs: _Outputs) -> None:
    instruction = lanes.instruction
    enable = lanes.masked if instruction.opcode is Opcode.SEL else lanes.enabled
    kept = outputs.accumulator or outputs.bits
    if kept and writes_accumulator(instruction, lanes.target):
        if outputs.bits:  # it may be a source in the accumulator
            outputs.bits = _in_temporary(lanes, outputs.bits)
        if kept is not outputs.accumulator:
            lanes.ops.newest = None  # dst gets it too
        write(lanes, implicit_accumulator(lanes, dst), kept, enable)
    if outputs.bits:
        write(lanes, dst, outputs.bits, enable)
    if outputs.remainder:
        span = instruction.exec_size * dst.stride * dst.type.size
        later = dst.subregister + (span + -span % lanes.target.grf_bytes) // dst.type.size
        write(lanes, replace(dst, subregister=later), outputs.remainder, enable)
    if outputs.flag:  # last, as it may be the predicate too
        lanes.store(outputs.flag, lanes.flag_place, enable)


def _compute(lanes: LaneBuilder, dst: Destination) -> _Outputs:
    instruction = lanes.instruction
    opcode = instruction.opcode
    condition = instruction.condition
    if len({source.type.is_float for source in instruction.sources}) > 1:
        raise NotSimulated("it mixes integer and float sources")
    if opcode in (Opcode.CMP, Opcode.CMPN):
        return _comparison(lanes, dst)
    if opcode is Opcode.CSEL or (opcode is Opcode.SEL and not condition):
        return _Outputs(_selection(lanes, dst))
    if opcode is Opcode.SEL and instruction.predicate:
        raise NotSimulated("sel has both a predicate and a condition")

    is_move = opcode in (Opcode.MOV, Opcode.MOVI)
    if is_move and condition is not Condition.OVERFLOW:
        outputs = _Outputs(_converted(lanes, 0, dst))
    elif instruction.sources[0].type.is_float and not is_move:
        outputs = _float_operation(lanes, dst)
    else:
        outputs = _integer_operation(lanes, dst)
    if condition and opcode is not Opcode.SEL and not outputs.flag:
        assert outputs.bits
        outputs.flag = _test_result(lanes, condition, outputs.bits, dst.type)
    return outputs


def _precision(*operands: Destination | Source | Immediate) -> Type:
    types = [scalar_type(operand.type) for operand in operands if operand.type.is_float]
    return max(types, key=lambda type: type.size)


def _unknown(lanes: LaneBuilder, sources: str) -> NotSimulated:
    key = lanes.instruction.function or lanes.instruction.opcode
    if key in FLOAT_OPCODES or key in INTEGER_OPCODES:
        return NotSimulated(f"it takes no {sources} sources")
    return NotSimulated("this opcode is not simulated")


def _float_operation(lanes: LaneBuilder, dst: Destination) -> _Outputs:
    instruction = lanes.instruction
    operation = FLOAT_OPCODES.get(instruction.function or instruction.opcode)
    if operation is None:
        raise _unknown(lanes, "float")
    copies = instruction.opcode is Opcode.SEL
    floats = Floats(lanes, _precision(dst, *instruction.sources), flushes=not copies)
    bits = floats.to_bits(operation(floats), dst.type, instruction.saturate)
    exits = instruction.function in MACRO_FUNCTIONS and instruction.condition
    return _Outputs(bits, Value(FLAG, ALWAYS) if exits else None)


def _integer_operation(lanes: LaneBuilder, dst: Destination) -> _Outputs:
    instruction = lanes.instruction
    operation = INTEGER_OPCODES.get(instruction.function or instruction.opcode)
    if operation is None:
        raise _unknown(lanes, "integer")
    tests_overflow = instruction.condition is Condition.OVERFLOW
    if tests_overflow and (dst.type.is_float or instruction.sources[0].type.is_float):
        raise NotSimulated("the condition (ov) is simulated only for integers")
    value, signed, accumulator, remainder = operation(lanes)
    number = IntLanes(value, signed)
    outputs = _Outputs(_integer_to_bits(lanes, number, dst), None, accumulator, remainder)
    if tests_overflow:
        fitting = integers.saturated(lanes, number, dst.type)
        outputs.flag = integers.compare(lanes, Condition.NE, number, fitting)
    return outputs


def _integer_to_bits(lanes: LaneBuilder, number: IntLanes, dst: Destination) -> Value:
    saturate = lanes.instruction.saturate
    if dst.type.is_float:
        floats = Floats(lanes, dst.type, flushes=False)
        return floats.to_bits(floats.from_integer(number), dst.type, saturate)
    value, signed = integers.saturated(lanes, number, dst.type) if saturate else number
    kind = natural_kind(dst.type)
    return value if kind.size <= value.kind.size <= 8 else lanes.resize(value, I64, signed)


def _converted(lanes: LaneBuilder, position: int, dst: Destination) -> Value:
    """One source as `mov` would write it."""
    instruction = lanes.instruction
    source = instruction.sources[position]
    type = scalar_type(source.type)
    saturate = instruction.saturate
    if type is dst.type and not saturate:
        if type.is_float:
            return modified_bits(lanes, source)
        if isinstance(source, Source) and not (source.negate or source.absolute):
            return read(lanes, source)
    if Type.BF in (type, dst.type):
        convert = from_bfloat if type is Type.BF else to_bfloat
        return convert(lanes, modified_bits(lanes, source))
    if not type.is_float:
        return _integer_to_bits(lanes, moved(lanes, position), dst)
    # OpenCL needs vstore_half to keep denormals in every mode, and it is a plain `mov`.
    floats = Floats(lanes, type, flushes=Type.HF not in (type, dst.type))
    return floats.to_bits(floats.load(source), dst.type, saturate)


def _selection(lanes: LaneBuilder, dst: Destination) -> Value:
    instruction = lanes.instruction
    kind = natural_kind(dst.type)
    a, b = (lanes.resize(_converted(lanes, n, dst), kind, dst.type.is_signed) for n in (0, 1))
    if instruction.opcode is Opcode.CSEL:
        tested = instruction.sources[2]
        return lanes.select(_compare(lanes, tested, Immediate(0, tested.type)), a, b)
    flag = Value(FLAG, lanes.enabled.get("predicate", ALWAYS))
    return lanes.select(flag, b, a) if lanes.enabled.get("inverted") else lanes.select(flag, a, b)


def _compare(lanes: LaneBuilder, left: Source | Immediate, right: Source | Immediate) -> Value:
    condition = lanes.instruction.condition
    if condition is None:
        raise NotSimulated("it has no condition")
    is_trivial = left == right and isinstance(left, Source) and file_of(left) is RegisterFile.GRF
    if is_trivial and condition is Condition.EQ and not left.type.is_float:
        return Value(FLAG, ALWAYS)  # how Intel's compiler asks which lanes run
    if not left.type.is_float:
        return integers.compare(lanes, condition, *integers.load_exactly(lanes, left, right))
    floats = Floats(lanes, _precision(left, right))
    a = floats.load(left)
    b = floats.load(right)
    flag = floats.compare(condition, a, b)
    if lanes.instruction.opcode is not Opcode.CMPN:
        return flag
    # With a NaN in src1, cmpn gives the opposite of cmp, so that min and max pick src0.
    return lanes.combine_flags("xor", flag, floats.compare(Condition.UNORDERED, b, b))


def _comparison(lanes: LaneBuilder, dst: Destination) -> _Outputs:
    flag = _compare(lanes, *lanes.instruction.sources)
    kind = natural_kind(dst.type)
    accumulates = writes_accumulator(lanes.instruction, lanes.target)
    if file_of(dst) is RegisterFile.NULL and not accumulates:
        return _Outputs(flag=flag)
    return _Outputs(lanes.select(flag, constant(kind, -1), constant(kind, 0)), flag)


def _test_result(lanes: LaneBuilder, condition: Condition, bits: Value, type: Type) -> Value:
    """Compares with zero what dst receives, after saturation and narrowing."""
    number = integers.from_bits(lanes, bits, type)
    if type.is_float:
        floats = Floats(lanes, type)
        return floats.compare(condition, floats.from_bits(number.value, type), floats.constant(0))
    zero = lanes.resize(constant(I32, 0), number.value.kind)
    return integers.compare(lanes, condition, number, IntLanes(zero, number.signed))
