"""Follows a kernel's arguments and ids through its Gen code, to its addresses and comparisons.

It reads Gen code so that it also serves Intel's binaries and listings. Where paths join, a
value has the terms of both. So its results are hints for a guess, and prove nothing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

from backend.abi.interface import KernelInterface, PayloadKind
from backend.isa.accumulators import gives_low_half
from backend.isa.instruction import (
    Code,
    Condition,
    Instruction,
    Label,
    instructions_of,
    label_positions,
)
from backend.isa.messages import (
    BINDLESS_INDEX,
    BLOCK_OFFSET_DWORD,
    LOCAL_MEMORY_INDEX,
    STATELESS_INDEX,
    STATELESS_INDEXES,
    Layout,
    Message,
)
from backend.isa.opcodes import Form, MathFunction, Opcode
from backend.isa.operands import Destination, Immediate, Register, RegisterFile, Source, file_of
from backend.isa.regions import base_address, extent, lane_offsets
from backend.isa.targets import Target
from backend.sim.prologue import entry_position
from gbetui.document.registers import parameter_of
from gbetui.run.inference import terms
from gbetui.run.inference.terms import ELSEWHERE, ZERO, Sum, Symbol, SymbolKind

_A0 = Register(RegisterFile.ADDRESS)
_DWORD = 4
_WORD = 2
# The other files that values pass through get addresses below the GRF's.
_FILE_STARTS = {RegisterFile.ACCUMULATOR: -1 << 12, RegisterFile.ADDRESS: -1 << 13}
_ADDITIONS = (Opcode.MOV, Opcode.ADD, Opcode.OR, Opcode.ADD3, Opcode.ADDC)
_DIVISIONS = (MathFunction.IDIV, MathFunction.IQOT, MathFunction.IREM)
_ORDERINGS = (Condition.LT, Condition.LE, Condition.GT, Condition.GE)
_SIZE_KINDS = {
    PayloadKind.LOCAL_SIZE: SymbolKind.LOCAL_SIZE,
    PayloadKind.ENQUEUED_LOCAL_SIZE: SymbolKind.LOCAL_SIZE,
    PayloadKind.GLOBAL_SIZE: SymbolKind.GLOBAL_SIZE,
    PayloadKind.GROUP_COUNT: SymbolKind.GLOBAL_SIZE,
}
_POINTER_KINDS = (
    PayloadKind.BUFFER_ADDRESS,
    PayloadKind.LOCAL_OFFSET,
    PayloadKind.BINDLESS_SURFACE,
)

Registers = dict[int, Sum]  # by the address of each element's first byte


class SymbolicAccess(NamedTuple):
    message: Message
    buffer: int | None  # the parameter, if the code tells which
    address: Sum  # in bytes

    @property
    def is_local(self) -> bool:
        return self.message.surface == LOCAL_MEMORY_INDEX


class SymbolicComparison(NamedTuple):
    sides: tuple[Sum, ...]
    is_ordering: bool


@dataclass
class Dataflow:
    accesses: dict[int, SymbolicAccess] = field(default_factory=dict)  # by position
    comparisons: list[SymbolicComparison] = field(default_factory=list)
    divisors: set[Symbol] = field(default_factory=set)
    data: set[Symbol] = field(default_factory=set)  # stored, or used in any other way
    floats: set[Sum] = field(default_factory=set)  # the values that are read as floats
    integers: set[Sum] = field(default_factory=set)  # those that are computed with as integers


def trace(code: Code, interface: KernelInterface, target: Target) -> Dataflow:
    """A first pass finds what each loop adds in a round, so that a second sees it vary."""
    first = _Tracer(code, interface, target, {})
    first.run()
    if not first.increments:
        return first.flow
    second = _Tracer(code, interface, target, first.increments)
    second.run()
    return second.flow


def _branches(code: Code) -> Iterator[tuple[int, int]]:
    """The position of each branch, and of its farthest target."""
    labels = label_positions(code)
    for position, instruction in enumerate(instructions_of(code)):
        target = instruction.uip or instruction.jip
        is_join = instruction.opcode in (Opcode.ENDIF, Opcode.JOIN)
        if isinstance(target, Label) and target in labels and not is_join:
            yield position, labels[target]


class _Tracer:
    def __init__(
        self, code: Code, interface: KernelInterface, target: Target, known: dict[int, Registers]
    ) -> None:
        self.flow = Dataflow()
        self.increments: dict[int, Registers] = {}  # by the position of the loop's head
        self._code = code
        self._interface = interface
        self._target = target
        self._known_increments = known
        self._registers = _payload(interface, target)
        self._descriptor = 0  # the constant part of what was last put in a0

    def run(self) -> None:
        targets = dict(_branches(self._code))
        heads = {target: Registers() for branch, target in targets.items() if target <= branch}
        waiting: dict[int, Registers] = {}  # by the target of a forward branch
        first = entry_position(self._code, self._interface)
        for position, instruction in enumerate(instructions_of(self._code)[first:], first):
            _merge(self._registers, waiting.pop(position, {}))
            if position in heads:
                heads[position] = dict(self._registers)
                _merge(self._registers, self._known_increments.get(position, {}))
            target = targets.get(position)
            if target is not None and target <= position:
                self._note_increments(target, heads[target])
            elif target is not None:
                _merge(waiting.setdefault(target, {}), self._registers)
            elif instruction.opcode.form is Form.SEND:
                self._send(position, instruction)
            elif instruction.dst and instruction.opcode.form is not Form.BRANCH:
                self._compute(instruction, instruction.dst)

    def _note_increments(self, head: int, before: Registers) -> None:
        increments = self.increments.setdefault(head, {})
        for address, value in self._registers.items():
            old = before.get(address, ZERO)
            if value is not old:
                added = value - old or value  # x + x has the terms of x
                increments[address] = terms.multiply(added, terms.variable(SymbolKind.LOOP_ROUND))

    def _compute(self, instruction: Instruction, dst: Destination) -> None:
        places = self._places(dst, instruction.exec_size)
        source = instruction.sources[0]
        if dst.register == _A0 and isinstance(instruction.sources[-1], Immediate):
            self._descriptor = instruction.sources[-1].bits
        if instruction.opcode is Opcode.MOV and _is_plain_copy(instruction, dst):
            assert isinstance(source, Source)
            origins = self._places(source, instruction.exec_size)
            copied = {
                place + byte: self._registers.get(origin + byte, ZERO)
                for place, origin in zip(places, origins, strict=False)
                for byte in range(0, dst.type.size, _WORD)
            }
            self._registers |= copied
            return
        values = [self._read(each, instruction.exec_size) for each in instruction.sources]
        for each, value in zip(instruction.sources, values, strict=True):
            if each.type.is_float:
                self.flow.floats.add(value)
            elif not _only_moves_bits(instruction, dst):
                self.flow.integers.add(value)
        result = self._result(instruction, values)
        if instruction.condition and instruction.opcode is not Opcode.SEL:
            sides = tuple(values) if instruction.opcode is Opcode.CMP else (result,)
            is_ordering = instruction.condition in _ORDERINGS
            self.flow.comparisons.append(SymbolicComparison(sides, is_ordering))
        for byte in range(_WORD, dst.type.size, _WORD):
            self._registers |= dict.fromkeys((place + byte for place in places), ZERO)
        self._registers |= dict.fromkeys(places, result)
        if instruction.opcode in (Opcode.ADDC, Opcode.SUBB):  # no guess depends on a carry
            carry = replace(dst, register=Register(RegisterFile.ACCUMULATOR), stride=1)
            self._registers |= dict.fromkeys(self._places(carry, instruction.exec_size), ZERO)

    def _result(self, instruction: Instruction, values: list[Sum]) -> Sum:
        last = instruction.sources[-1]
        is_float = any(operand.type.is_float for _, operand in instruction.operands())
        divides_in_floats = MathFunction.IQOT not in self._target.math_functions
        match instruction.opcode:
            case Opcode.CMP:
                return terms.unknown_function(*values)
            case opcode if opcode in _ADDITIONS and not is_float:
                return terms.add(*values)
            case Opcode.MAD if not is_float:
                return terms.add(values[0], terms.multiply(*values[1:]))
            case Opcode.MACH | Opcode.MACL if gives_low_half(instruction, self._target):
                return terms.multiply(*values)
            case Opcode.SEL if instruction.predicate and not is_float:
                return terms.add(*values)
            case Opcode.NOT:
                return _inverted(values[0])
            case Opcode.XOR if terms.constant(-1) in values:
                return _inverted(values[0])
            case Opcode.MUL if not is_float:
                return terms.multiply(*values)
            case Opcode.SHL if isinstance(last, Immediate):
                return terms.multiply(values[0], terms.constant(1 << last.bits % 64))
            case Opcode.MATH if instruction.function in _DIVISIONS:
                self.flow.divisors |= terms.symbols_of(values[-1])
            case Opcode.MATH if instruction.function is MathFunction.INV and divides_in_floats:
                self.flow.divisors |= terms.symbols_of(values[0])
        result = terms.unknown_function(*values)
        self.flow.data |= terms.symbols_of(result)
        return result

    def _read(self, source: Source | Immediate, exec_size: int) -> Sum:
        if isinstance(source, Immediate):
            width = 8 * source.type.size
            is_negative = not source.type.is_vector and source.bits >> width - 1
            return terms.constant(source.bits - (1 << width) if is_negative else source.bits)
        value = self._held(self._places(source, exec_size))
        return terms.multiply(value, terms.constant(-1)) if source.negate else value

    def _places(self, operand: Destination | Source, exec_size: int) -> list[int]:
        register = operand.register
        if not (isinstance(register, Register) and _is_followed(operand)):
            return []
        base = _FILE_STARTS.get(register.file, 0) + register.number * self._target.grf_bytes
        return [base + each for each in lane_offsets(operand, exec_size)]

    def _payload_places(self, send: Instruction, name: str) -> list[int]:
        operand = dict(send.operands()).get(name)
        if (
            operand is None
            or isinstance(operand, Immediate)
            or file_of(operand) is not RegisterFile.GRF
        ):
            return []
        base = base_address(operand, self._target)
        return [base + each for each in extent(send, name, operand, self._target)[::_WORD]]

    def _held(self, places: Sequence[int]) -> Sum:
        values = {self._registers.get(place, ZERO) for place in places}
        return values.pop() if len(values) == 1 else terms.add(*values)

    def _send(self, position: int, send: Instruction) -> None:
        # A pointer into one of several buffers has its descriptor in a0. The surface is not known.
        send = send.with_descriptor(self._descriptor | STATELESS_INDEX)
        message = send.message
        if message and self._loads_payload(message):  # `_payload` has put that in place
            return
        buffer = None
        if message and message.kind.layout not in (Layout.CONTROL, Layout.SCRATCH):
            buffer = self._note_access(position, send, message)
        loaded = terms.variable(SymbolKind.LOADED, ELSEWHERE if buffer is None else buffer)
        self._registers |= dict.fromkeys(self._payload_places(send, "dst"), loaded)

    def _loads_payload(self, message: Message) -> bool:
        is_stateless = message.surface in STATELESS_INDEXES and not message.kind.is_a64
        return is_stateless and message.kind.reads and self._target.loads_own_payload

    def _note_access(self, position: int, instruction: Instruction, message: Message) -> int | None:
        payload = self._payload_places(instruction, "src0")
        if not payload:
            return None
        addresses = self._address_bytes(instruction, message)
        address = self._held([payload[0] + addresses.start]) | terms.constant(message.displacement)
        buffer = parameter_of(message, self._interface)
        symbols = terms.symbols_of(address)
        extended = instruction.descriptors.extended if instruction.descriptors else 0
        if message.surface == BINDLESS_INDEX and isinstance(extended, Source):
            symbols = terms.symbols_of(self._held(self._places(extended, 1)))
        pointers = [each.number for each in symbols if each.kind is SymbolKind.POINTER]
        if buffer is None and len(pointers) == 1:
            buffer = pointers[0]
        self.flow.accesses[position] = SymbolicAccess(message, buffer, address)
        data = [place for place in payload if place - payload[0] >= addresses.stop]
        data += self._payload_places(instruction, "src1")
        self.flow.data |= terms.symbols_of(self._held(data))
        return buffer

    def _address_bytes(self, send: Instruction, message: Message) -> range:
        """Of src0. A send with one payload has its data behind them."""
        grf_bytes = self._target.grf_bytes
        kind = message.kind
        if kind.layout in (Layout.BLOCK, Layout.TRANSPOSED):
            in_header = kind.layout is Layout.BLOCK and not kind.is_a64
            return range(BLOCK_OFFSET_DWORD * _DWORD if in_header else 0, grf_bytes)
        start = grf_bytes if send.descriptors and send.descriptors.has_header else 0
        size = message.lanes * (2 * _DWORD if kind.is_a64 else _DWORD)
        return range(start, start + max(size, grf_bytes))


def _inverted(value: Sum) -> Sum:
    """~x is -x - 1."""
    minus_one = terms.constant(-1)
    return terms.add(terms.multiply(value, minus_one), minus_one)


def _merge(registers: Registers, others: Registers) -> None:
    for address, value in others.items():
        held = registers.setdefault(address, value)
        if held is not value:
            registers[address] = _union(held, value)


# The lanes of a register hold the same sums.
_union = lru_cache(maxsize=256)(terms.add)


def _is_plain_copy(instruction: Instruction, dst: Destination) -> bool:
    """It keeps its lanes apart, as a copy of r0 must."""
    source = instruction.sources[0]
    is_same_type = source.type is dst.type and not instruction.saturate
    return (
        isinstance(source, Source) and is_same_type and _is_followed(source) and not source.negate
    )


def _only_moves_bits(instruction: Instruction, dst: Destination) -> bool:
    """Compilers also move and select floats as integers."""
    if instruction.opcode is Opcode.SEL:
        return instruction.predicate is not None
    source = instruction.sources[0].type
    converts = dst.type.is_float or (source.is_signed and dst.type.size > source.size)
    return instruction.opcode is Opcode.MOV and not converts


def _is_followed(operand: Destination | Source) -> bool:
    return file_of(operand) in (RegisterFile.GRF, *_FILE_STARTS)


def _payload(interface: KernelInterface, target: Target) -> Registers:
    registers: Registers = {}
    for axis, dword in enumerate(target.group_id_dwords):
        registers[dword * _DWORD] = terms.variable(SymbolKind.GROUP_ID, axis)
        if axis < target.local_id_count(interface):
            start = target.local_id_register(interface.simd, axis) * target.grf_bytes
            places = range(start, start + interface.simd * _WORD, _WORD)
            registers |= dict.fromkeys(places, terms.variable(SymbolKind.LOCAL_ID, axis))
    for each in interface.payload:
        start = target.cross_thread_address(interface, each.offset)
        if each.kind in _SIZE_KINDS:
            for axis in range(each.size // _DWORD):
                place = target.cross_thread_address(interface, each.offset + axis * _DWORD)
                registers[place] = terms.variable(_SIZE_KINDS[each.kind], axis)
        elif each.parameter is not None and each.kind is PayloadKind.VALUE:
            registers[start] = terms.variable(SymbolKind.PARAMETER, each.parameter)
        elif each.parameter is not None and each.kind in _POINTER_KINDS:
            registers[start] = terms.variable(SymbolKind.POINTER, each.parameter)
    return registers
