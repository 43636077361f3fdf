"""Send messages: descriptor bits on one side, their meaning on the other."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from backend.base.enums import KeyEnum
from backend.isa.instruction import Descriptors, Instruction
from backend.isa.targets import GRF_BYTES

LOCAL_MEMORY_INDEX = 254  # binding table indexes with a fixed meaning
STATELESS_INDEX = 255
STATELESS_INDEXES = (253, STATELESS_INDEX)
OWORD_BYTES = 16
BLOCK_OFFSET_DWORD = 2  # of a block message's header
BARRIER_ID_MASK = 0x8F00_0000  # the bits of r0.2 that a barrier message repeats


class Bits(NamedTuple):
    high: int
    low: int

    def read(self, word: int) -> int:
        return word >> self.low & (1 << self.high - self.low + 1) - 1

    def place(self, value: int) -> int:
        return value << self.low


PAYLOAD_LENGTH = Bits(28, 25)
RESPONSE_LENGTH = Bits(24, 20)
HAS_HEADER = Bits(19, 19)
MESSAGE_TYPE = Bits(18, 14)
SURFACE = Bits(7, 0)
SHARED_FUNCTION = Bits(3, 0)  # these three lie in the extended descriptor
END_OF_THREAD = Bits(5, 5)
SECOND_PAYLOAD_LENGTH = Bits(9, 6)


class SharedFunction(IntEnum):
    SAMPLER = 0x2
    GATEWAY = 0x3
    THREAD_SPAWNER = 0x7
    DATA_PORT_0 = 0xA
    DATA_PORT_1 = 0xC


class Layout(KeyEnum):
    """Messages of one layout share their control bits and the shape of their payload."""

    UNTYPED = "untyped"
    BYTE_SCATTERED = "byte scattered"
    SCATTERED = "scattered"
    ATOMIC = "atomic"
    BLOCK = "block"
    SCRATCH = "scratch"
    CONTROL = "control"


_PORT_0 = SharedFunction.DATA_PORT_0
_PORT_1 = SharedFunction.DATA_PORT_1


class Kind(KeyEnum):
    """The shared function, the message type, the layout and the direction of the data."""

    UNTYPED_READ = _PORT_1, 0x01, Layout.UNTYPED, "read"
    UNTYPED_WRITE = _PORT_1, 0x09, Layout.UNTYPED, "write"
    UNTYPED_ATOMIC = _PORT_1, 0x02, Layout.ATOMIC, "write"
    BYTE_READ = _PORT_0, 0x04, Layout.BYTE_SCATTERED, "read"
    BYTE_WRITE = _PORT_0, 0x0C, Layout.BYTE_SCATTERED, "write"
    BLOCK_READ = _PORT_0, 0x00, Layout.BLOCK, "read"  # its offset counts owords
    BLOCK_WRITE = _PORT_0, 0x08, Layout.BLOCK, "write"  # likewise
    UNALIGNED_BLOCK_READ = _PORT_0, 0x01, Layout.BLOCK, "read"
    SCRATCH_READ = _PORT_0, 0x10, Layout.SCRATCH, "read"  # the low type bits are control
    SCRATCH_WRITE = _PORT_0, 0x18, Layout.SCRATCH, "write"
    A64_SCATTERED_READ = _PORT_1, 0x10, Layout.SCATTERED, "read"
    A64_SCATTERED_WRITE = _PORT_1, 0x1A, Layout.SCATTERED, "write"
    A64_UNTYPED_READ = _PORT_1, 0x11, Layout.UNTYPED, "read"
    A64_UNTYPED_WRITE = _PORT_1, 0x19, Layout.UNTYPED, "write"
    A64_ATOMIC = _PORT_1, 0x12, Layout.ATOMIC, "write"
    A64_BLOCK_READ = _PORT_1, 0x14, Layout.BLOCK, "read"
    A64_BLOCK_WRITE = _PORT_1, 0x15, Layout.BLOCK, "write"
    FENCE = _PORT_0, 0x07, Layout.CONTROL, ""
    BARRIER = SharedFunction.GATEWAY, 0, Layout.CONTROL, ""
    END_OF_THREAD = SharedFunction.THREAD_SPAWNER, 0, Layout.CONTROL, ""

    def __init__(self, function: SharedFunction, type: int, layout: Layout, direction: str) -> None:
        self.function = function
        self.type = type
        self.layout = layout
        self.reads = direction == "read"
        self.writes = direction == "write"
        self.is_a64 = self.name.startswith("A64")


class AtomicOperation(IntEnum):
    AND = 1
    OR = 2
    XOR = 3
    EXCHANGE = 4
    INCREMENT = 5
    DECREMENT = 6
    ADD = 7
    SUBTRACT = 8
    REVERSE_SUBTRACT = 9
    SIGNED_MAX = 10
    SIGNED_MIN = 11
    UNSIGNED_MAX = 12
    UNSIGNED_MIN = 13
    COMPARE_EXCHANGE = 14
    PREDECREMENT = 15

    @property
    def operand_count(self) -> int:
        if self is AtomicOperation.COMPARE_EXCHANGE:
            return 2
        return 0 if self.name.endswith("CREMENT") else 1


@dataclass(frozen=True, slots=True)
class Message:
    kind: Kind
    surface: int = 0  # the binding table index
    lanes: int = 8  # 8 or 16, whatever the execution size; it sets the size of each block
    element_size: int = 4  # bytes for each lane and component; for a block, all its bytes
    components: tuple[int, ...] = (0,)  # which elements after each address are moved
    operation: AtomicOperation | None = None
    replies: bool = False  # an atomic returns the old value, a fence one register
    scratch_offset: int = 0  # bytes


_BLOCK_OWORDS = {0: 1, 2: 2, 3: 4, 4: 8}
_FIXED_DESCRIPTORS = {Kind.BARRIER: 4, Kind.END_OF_THREAD: 0x10}


def encode_message(message: Message) -> Descriptors:
    """Descriptors for a message whose addresses or header are src0, and whose data is src1."""
    kind = message.kind
    lane_block = message.lanes * max(message.element_size, 4) // GRF_BYTES
    has_header = kind.layout in (Layout.BLOCK, Layout.SCRATCH) or kind is Kind.FENCE
    if kind.layout is Layout.CONTROL:
        addresses = 1
        data = 1
    elif has_header:
        addresses = 1
        data = max(message.element_size // GRF_BYTES, 1)
    else:
        addresses = message.lanes * (8 if kind.is_a64 else 4) // GRF_BYTES
        data = lane_block * len(message.components)
    sent = data * message.operation.operand_count if message.operation else data * kind.writes
    descriptor = (
        PAYLOAD_LENGTH.place(addresses)
        | RESPONSE_LENGTH.place(data if kind.reads or message.replies else 0)
        | HAS_HEADER.place(has_header)
        | MESSAGE_TYPE.place(kind.type)
        | SURFACE.place(message.surface)
        | _control_bits(message)
    )
    extended = (
        SHARED_FUNCTION.place(kind.function)
        | END_OF_THREAD.place(kind is Kind.END_OF_THREAD)
        | SECOND_PAYLOAD_LENGTH.place(sent)
    )
    return Descriptors(extended, descriptor)


def _log2(value: int) -> int:
    return value.bit_length() - 1


def _control_bits(message: Message) -> int:
    kind = message.kind
    size = message.element_size
    wide = message.lanes == 16
    match kind.layout:
        case Layout.UNTYPED:
            disabled = 0xF ^ sum(1 << component for component in message.components)
            return (1 if wide else 2) << 12 | disabled << 8
        case Layout.BYTE_SCATTERED:
            return _log2(size) << 10 | wide << 8
        case Layout.SCATTERED if size < 8 and len(message.components) == 1:
            return wide << 12 | _log2(size) << 10  # as bytes, which need no alignment
        case Layout.SCATTERED:
            return wide << 12 | _log2(len(message.components)) << 10 | size // 4 << 8
        case Layout.ATOMIC:
            variant = size == 8 if kind.is_a64 else not wide
            return message.replies << 13 | variant << 12 | (message.operation or 0) << 8
        case Layout.BLOCK:
            return next(code for code, n in _BLOCK_OWORDS.items() if n * OWORD_BYTES == size) << 8
        case Layout.SCRATCH:
            dword_lanes = kind.writes << 16  # Intel's compiler and Mesa both read in owords
            position = message.scratch_offset // GRF_BYTES
            return dword_lanes | _log2(size // GRF_BYTES) << 12 | position
        case Layout.CONTROL:
            return _FIXED_DESCRIPTORS.get(kind, message.replies << 13)


_KINDS = {(kind.function.value, kind.type): kind for kind in Kind}


def message_of(instruction: Instruction) -> Message | None:
    found = instruction.descriptors
    if found and isinstance(found.extended, int) and isinstance(found.message, int):
        return decode_message(found.extended, found.message)
    return None


def decode_message(extended: int, descriptor: int) -> Message | None:
    """What the descriptors ask for, or None for a message that gbetui does not model."""

    def bits(high: int, low: int) -> int:
        return Bits(high, low).read(descriptor)

    function = SHARED_FUNCTION.read(extended)
    type = MESSAGE_TYPE.read(descriptor)
    if function == _PORT_0 and type & Kind.SCRATCH_READ.type:
        type &= Kind.SCRATCH_WRITE.type
    kind = _KINDS.get((function, type))
    if kind is None:
        return None
    surface = SURFACE.read(descriptor)
    match kind.layout:
        case Layout.UNTYPED if bits(13, 12) in (1, 2) and bits(11, 8) != 0xF:
            enabled = tuple(n for n in range(4) if not bits(8 + n, 8 + n))
            return Message(kind, surface, 16 if bits(13, 12) == 1 else 8, 4, enabled)
        case Layout.BYTE_SCATTERED if bits(11, 10) < 3:
            return Message(kind, surface, 8 << bits(8, 8), 1 << bits(11, 10))
        case Layout.SCATTERED if bits(9, 8) == 0 and bits(11, 10) < 3:
            return Message(kind, surface, 8 << bits(12, 12), 1 << bits(11, 10))
        case Layout.SCATTERED if bits(9, 8) in (1, 2):
            components = tuple(range(1 << bits(11, 10)))
            return Message(kind, surface, 8 << bits(12, 12), 4 * bits(9, 8), components)
        case Layout.ATOMIC if bits(11, 8):
            lanes = 8 if kind.is_a64 or bits(12, 12) else 16
            size = 8 if kind.is_a64 and bits(12, 12) else 4
            operation = AtomicOperation(bits(11, 8))
            return Message(kind, surface, lanes, size, (0,), operation, bool(bits(13, 13)))
        case Layout.BLOCK if bits(10, 8) in _BLOCK_OWORDS:
            return Message(kind, surface, element_size=_BLOCK_OWORDS[bits(10, 8)] * OWORD_BYTES)
        case Layout.SCRATCH:
            size = GRF_BYTES << bits(13, 12)
            offset = bits(11, 0) * GRF_BYTES
            return Message(kind, element_size=size, scratch_offset=offset)
        case Layout.CONTROL if kind is Kind.FENCE:
            return Message(kind, surface, replies=bool(bits(13, 13)))
        case Layout.CONTROL if kind is Kind.END_OF_THREAD or bits(2, 0) == _FIXED_DESCRIPTORS[kind]:
            return Message(kind)
    return None


def message_lengths(descriptors: Descriptors) -> dict[str, int]:
    """The registers that each operand covers, where the descriptors are immediates."""
    lengths = {}
    if isinstance(descriptors.message, int):
        lengths["dst"] = RESPONSE_LENGTH.read(descriptors.message)
        lengths["src0"] = PAYLOAD_LENGTH.read(descriptors.message)
    if isinstance(descriptors.extended, int):
        lengths["src1"] = SECOND_PAYLOAD_LENGTH.read(descriptors.extended)
    return lengths
