"""The message family of Gen7.5 to Gen9, in which memory is reached through two data ports."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from backend.base.wording import counted
from backend.isa import image_messages
from backend.isa.messages import (
    OWORD_BYTES,
    SAMPLER,
    SRC1_LENGTH,
    AtomicOperation,
    Bits,
    Descriptors,
    Kind,
    Layout,
    Message,
    SendFields,
    SharedFunction,
)
from backend.isa.operands import Source

PAYLOAD_LENGTH = Bits(28, 25)
RESPONSE_LENGTH = Bits(24, 20)
HAS_HEADER = Bits(19, 19)
MESSAGE_TYPE = Bits(18, 14)
SURFACE = Bits(7, 0)
SHARED_FUNCTION = Bits(3, 0)  # these three lie in the extended descriptor
END_OF_THREAD = Bits(5, 5)
SECOND_PAYLOAD_LENGTH = Bits(9, 6)
_LENGTHS = {"src0": PAYLOAD_LENGTH, "dst": RESPONSE_LENGTH}

_GATEWAY = 0x3
_SPAWNER = 0x7
_PORT_0 = 0xA
_PORT_1 = 0xC
_UNIT_NAMES = {
    0x0: "the null function",
    0x2: SAMPLER,
    _GATEWAY: "the gateway",
    0x4: "the sampler cache",
    0x5: "the render cache",
    0x6: "the unified return buffer",
    _SPAWNER: "the thread spawner",
    0x8: "the motion estimator",
    0x9: "the constant cache",
    _PORT_0: "data port 0",
    0xB: "the pixel interpolator",
    _PORT_1: "data port 1",
    0xD: "the check and refinement engine",
}

# A scratch message has only the two high bits of its type: the others are control bits.
_SCRATCH = 0x10
_SCRATCH_WRITE = 0x18
# The shared function and the message type.
_NUMBERS = {
    Kind.UNTYPED_READ: (_PORT_1, 0x01),
    Kind.UNTYPED_WRITE: (_PORT_1, 0x09),
    Kind.UNTYPED_ATOMIC: (_PORT_1, 0x02),
    Kind.BYTE_READ: (_PORT_0, 0x04),
    Kind.BYTE_WRITE: (_PORT_0, 0x0C),
    Kind.BLOCK_READ: (_PORT_0, 0x00),
    Kind.BLOCK_WRITE: (_PORT_0, 0x08),
    Kind.UNALIGNED_BLOCK_READ: (_PORT_0, 0x01),
    Kind.SCRATCH_READ: (_PORT_0, _SCRATCH),
    Kind.SCRATCH_WRITE: (_PORT_0, _SCRATCH_WRITE),
    Kind.A64_SCATTERED_READ: (_PORT_1, 0x10),
    Kind.A64_SCATTERED_WRITE: (_PORT_1, 0x1A),
    Kind.A64_UNTYPED_READ: (_PORT_1, 0x11),
    Kind.A64_UNTYPED_WRITE: (_PORT_1, 0x19),
    Kind.A64_ATOMIC: (_PORT_1, 0x12),
    Kind.A64_BLOCK_READ: (_PORT_1, 0x14),
    Kind.A64_BLOCK_WRITE: (_PORT_1, 0x15),
    Kind.FENCE: (_PORT_0, 0x07),
    Kind.BARRIER: (_GATEWAY, 0),
    Kind.END_OF_THREAD: (_SPAWNER, 0),
}
_KINDS = {numbers: kind for kind, numbers in _NUMBERS.items()}
_BLOCK_OWORDS = {0: 1, 2: 2, 3: 4, 4: 8}
_FIXED_DESCRIPTORS = {Kind.BARRIER: 4, Kind.END_OF_THREAD: 0x10}


@dataclass(frozen=True, slots=True, eq=False)
class DataPort:
    """A `MessageFamily`."""

    grf_bytes: int
    names_unit: bool = False  # a send has `SendFields`, as from Xe on

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return (*_NUMBERS, *image_messages.SAMPLER_KINDS, *image_messages.PORT_KINDS)

    def encode(self, message: Message) -> Descriptors:
        kind = message.kind
        if kind in image_messages.UNITS:
            return self._encode_for_image(message)
        has_header = kind.layout in (Layout.BLOCK, Layout.SCRATCH) or kind is Kind.FENCE
        if kind.layout is Layout.CONTROL:
            addresses = 1
            data = 1
        elif has_header:
            addresses = 1
            data = max(message.element_size // self.grf_bytes, 1)
        else:
            addresses = message.lanes * (8 if kind.is_a64 else 4) // self.grf_bytes
            lane_block = message.lanes * max(message.element_size, 4) // self.grf_bytes
            data = lane_block * len(message.components)
        data_blocks = message.operation.operand_count if message.operation else int(kind.writes)
        function, type = _NUMBERS[kind]
        main = (
            PAYLOAD_LENGTH.place(addresses)
            | RESPONSE_LENGTH.place(data if kind.reads or message.replies else 0)
            | HAS_HEADER.place(has_header)
            | MESSAGE_TYPE.place(type)
            | SURFACE.place(message.surface)
            | _control_bits(message, self.grf_bytes)
        )
        if self.names_unit:
            unit = next(each for each in SharedFunction if each.number == function)
            return self.decode(SRC1_LENGTH.place(data * data_blocks), main, SendFields(unit))
        extended = (
            SHARED_FUNCTION.place(function)
            | END_OF_THREAD.place(kind is Kind.END_OF_THREAD)
            | SECOND_PAYLOAD_LENGTH.place(data * data_blocks)
        )
        return self.decode(extended, main)

    def _encode_for_image(self, message: Message) -> Descriptors:
        unit, main, extended, lengths = image_messages.encode(message, self.grf_bytes)
        main |= PAYLOAD_LENGTH.place(lengths["src0"]) | RESPONSE_LENGTH.place(lengths["dst"])
        if self.names_unit:
            extended |= SRC1_LENGTH.place(lengths["src1"])
            return self.decode(extended, main, SendFields(unit))
        extended = SHARED_FUNCTION.place(unit.number) | SECOND_PAYLOAD_LENGTH.place(lengths["src1"])
        return self.decode(extended, main)

    def decode(
        self, extended: int | Source, main: int | Source, fields: SendFields | None = None
    ) -> Descriptors:
        return _decode(self, extended, main, fields)

    def with_length(self, descriptors: Descriptors, operand: str, length: int) -> Descriptors:
        main = descriptors.main
        assert isinstance(main, int)
        bits = _LENGTHS[operand]
        return descriptors.with_main(main & ~bits.mask | bits.place(length))

    def with_end_of_thread(self, descriptors: Descriptors) -> Descriptors:
        if isinstance(descriptors.extended, Source) or descriptors.fields:
            return descriptors
        return self.decode(descriptors.extended | END_OF_THREAD.place(1), descriptors.main)

    def has_stray_bits(self, descriptors: Descriptors, payloads: int) -> bool:
        extended = descriptors.extended
        if isinstance(descriptors.main, int) and descriptors.main >> 31:
            return True  # that bit of the instruction is EOT
        if isinstance(extended, Source):
            return False
        if descriptors.fields:
            return bool(extended & (1 << SRC1_LENGTH.low) - 1)
        known = SHARED_FUNCTION.mask | END_OF_THREAD.mask
        if payloads == 2:
            known |= SECOND_PAYLOAD_LENGTH.mask
        return bool(extended & 0xFFFF & ~known)

    def unit_of(self, kind: Kind) -> str:
        if kind in image_messages.UNITS:
            return image_messages.UNITS[kind].title
        function, _ = _NUMBERS[kind]
        return _UNIT_NAMES[function]

    def describe_unknown(self, descriptors: Descriptors) -> str:
        main = descriptors.main
        assert isinstance(main, int)
        has_type = descriptors.unit in (_UNIT_NAMES[_PORT_0], _UNIT_NAMES[_PORT_1])
        type = f" of type 0x{MESSAGE_TYPE.read(main):02X}" if has_type else ""
        return f"message{type} to {descriptors.unit}"

    def explain_lengths(self, descriptors: Descriptors) -> Iterator[tuple[Bits, str]]:
        yield PAYLOAD_LENGTH, f"{counted(descriptors.lengths['src0'], 'register')} sent from src0"
        yield RESPONSE_LENGTH, f"{counted(descriptors.lengths['dst'], 'register')} returned to dst"

    def explain_main(self, descriptors: Descriptors) -> Iterator[tuple[Bits, str]]:
        main = descriptors.main
        if isinstance(main, Source):
            return
        yield from self.explain_lengths(descriptors)
        message = descriptors.meaning
        if message and message.kind in image_messages.UNITS:
            yield from image_messages.explain(message)
            return
        yield HAS_HEADER, "a header" if descriptors.has_header else "no header"
        if message and message.kind.layout not in (Layout.CONTROL, Layout.SCRATCH):
            yield MESSAGE_TYPE, f"message type 0x{MESSAGE_TYPE.read(main):02X}"
            if not message.kind.is_a64:
                yield SURFACE, f"binding table index {message.surface}"

    def explain_extended(self, descriptors: Descriptors) -> Iterator[tuple[Bits, str]]:
        fields = descriptors.fields
        if descriptors.unit and not fields:
            yield SHARED_FUNCTION, descriptors.unit
        if descriptors.ends_thread:
            yield END_OF_THREAD, "the thread ends"
        length = descriptors.lengths.get("src1")
        if length and (fields is None or fields.src1_length is None):
            bits = SRC1_LENGTH if fields else SECOND_PAYLOAD_LENGTH
            yield bits, f"{counted(length, 'register')} sent from src1"


def in_one_payload(descriptors: Descriptors) -> Descriptors:
    """For a send whose data follows its addresses in src0, as on Gen8."""
    extended = descriptors.extended
    main = descriptors.main
    assert isinstance(extended, int)
    if isinstance(main, int):
        main += PAYLOAD_LENGTH.place(SECOND_PAYLOAD_LENGTH.read(extended))
    return descriptors.family.decode(extended & ~SECOND_PAYLOAD_LENGTH.mask, main)


def _log2(value: int) -> int:
    return value.bit_length() - 1


def _control_bits(message: Message, grf_bytes: int) -> int:
    kind = message.kind
    size = message.element_size
    wide = message.lanes == 16
    match kind.layout:
        case Layout.UNTYPED:
            disabled = 0xF ^ sum(1 << component for component in message.components)
            return (1 if wide else 2) << 12 | disabled << 8
        case Layout.BYTE_SCATTERED:
            return _log2(size) << 10 | wide << 8
        case Layout.SCATTERED if (size < 8 or message.is_bytewise) and len(message.components) == 1:
            return wide << 12 | _log2(size) << 10  # as bytes, which need no alignment
        case Layout.SCATTERED:
            return wide << 12 | _log2(len(message.components)) << 10 | size // 4 << 8
        case Layout.ATOMIC:
            variant = size == 8 if kind.is_a64 else not wide
            return message.replies << 13 | variant << 12 | (message.operation or 0) << 8
        case Layout.BLOCK:
            code = next(code for code, n in _BLOCK_OWORDS.items() if n * OWORD_BYTES == size)
            from_any_dword = kind is Kind.A64_BLOCK_READ
            return from_any_dword << 11 | code << 8
        case Layout.SCRATCH:
            dword_lanes = kind.writes << 16  # Intel's compiler and Mesa both read in owords
            position = message.scratch_offset // grf_bytes
            return dword_lanes | _log2(size // grf_bytes) << 12 | position
        case Layout.CONTROL:
            return _FIXED_DESCRIPTORS.get(kind, message.replies << 13 | message.flushes << 8)
    raise ValueError(f"the data ports have no {kind.title}")


@lru_cache(maxsize=1 << 12)
def _decode(
    family: DataPort, extended: int | Source, main: int | Source, fields: SendFields | None
) -> Descriptors:
    meaning = None
    lengths = {}
    has_header = False
    ends_thread = False
    unit = None
    if isinstance(main, int):
        lengths["dst"] = RESPONSE_LENGTH.read(main)
        lengths["src0"] = PAYLOAD_LENGTH.read(main)
        has_header = bool(HAS_HEADER.read(main))
    if fields:
        if fields.src1_length is not None:
            lengths["src1"] = fields.src1_length
        elif isinstance(extended, int):
            lengths["src1"] = SRC1_LENGTH.read(extended)
        unit = fields.shared_function.title
        if isinstance(main, int) and isinstance(extended, int):
            meaning = _meaning(fields.shared_function.number, main, lengths, family.grf_bytes)
        elif isinstance(main, int) and "src1" in lengths:  # a0 may name a bindless image
            function = fields.shared_function.number
            meaning = image_messages.port_meaning(function, main, lengths, family.grf_bytes)
    elif isinstance(extended, int):
        lengths["src1"] = SECOND_PAYLOAD_LENGTH.read(extended)
        ends_thread = bool(END_OF_THREAD.read(extended))
        function = SHARED_FUNCTION.read(extended)
        unit = _UNIT_NAMES.get(function, f"the reserved function {function}")
        if isinstance(main, int):
            meaning = _meaning(function, main, lengths, family.grf_bytes)
    return Descriptors(
        extended, main, family, meaning, lengths, has_header, ends_thread, unit, fields
    )


def _meaning(
    function: int, descriptor: int, lengths: Mapping[str, int], grf_bytes: int
) -> Message | None:
    def bits(high: int, low: int) -> int:
        return Bits(high, low).read(descriptor)

    type = MESSAGE_TYPE.read(descriptor)
    if function == _PORT_0 and type & _SCRATCH:
        type &= _SCRATCH_WRITE
    kind = _KINDS.get((function, type))
    if kind is None:
        return image_messages.port_meaning(function, descriptor, lengths, grf_bytes)
    surface = SURFACE.read(descriptor)
    match kind.layout:
        case Layout.UNTYPED if bits(13, 12) in (1, 2) and bits(11, 8) != 0xF:
            enabled = tuple(n for n in range(4) if not bits(8 + n, 8 + n))
            return Message(kind, surface, 16 if bits(13, 12) == 1 else 8, 4, enabled)
        case Layout.BYTE_SCATTERED if bits(11, 10) < 3:
            return Message(kind, surface, 8 << bits(8, 8), 1 << bits(11, 10))
        case Layout.SCATTERED if bits(9, 8) == 0:
            size = 1 << bits(11, 10)
            return Message(kind, surface, 8 << bits(12, 12), size, is_bytewise=size == 8)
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
            size = grf_bytes << bits(13, 12)
            offset = bits(11, 0) * grf_bytes
            return Message(kind, element_size=size, scratch_offset=offset)
        case Layout.CONTROL if kind is Kind.FENCE:
            return Message(kind, surface, replies=bool(bits(13, 13)), flushes=bool(bits(8, 8)))
        case Layout.CONTROL if kind is Kind.END_OF_THREAD or bits(2, 0) == _FIXED_DESCRIPTORS[kind]:
            return Message(kind)
    return None
