"""The messages that reach images: those of the sampler, typed ones, and media blocks.

A payload is an optional header, then a block of dwords for each coordinate, and then one for each
component that is written. A response has a block for each component. A media block has its place
and size in its header, and its data in rows.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from backend.abi.samplers import AddressingMode, FilterMode, Sampler
from backend.base.wording import counted, listed
from backend.isa.messages import BINDLESS_INDEX, Bits, Kind, Layout, Message, SharedFunction

_SURFACE = Bits(7, 0)
_HAS_HEADER = Bits(19, 19)
_SAMPLER_INDEX = Bits(11, 8)
_SAMPLER_TYPE = Bits(16, 12)
_SAMPLER_WIDTH = Bits(18, 17)  # the registers that a block of dwords takes
_HALF_COORDINATES = Bits(29, 29)
_HALF_RESULTS = Bits(30, 30)
_PORT_TYPE = Bits(18, 14)
_PORT_CONTROL = Bits(13, 8)
_DISABLED = Bits(11, 8)  # the components that a typed message leaves out
_SLOT_GROUP = Bits(13, 12)
_OPERATION = Bits(5, 0)  # from here on, of a message to the load/store cache
_SIZES = Bits(11, 7)
_ENABLED = Bits(15, 12)
_ADDRESS_TYPE = Bits(30, 29)
_BINDING_INDEX = Bits(31, 24)  # of its extended descriptor

_LOW_SLOTS = 1
_FLUSH_WIDTH = 3
_DWORDS_AT_DWORDS = 0b010_10
_BINDLESS = 1
_BOUND = 3
TYPED_LANES = 8

# The dwords of a header.
SAMPLE_MASK_DWORD = 7  # of a typed or untyped message: a bit for each lane
SAMPLER_CONTROL_DWORD = 2
SAMPLER_STATES_DWORD = 3  # their offset, over other bits
HEADER_DISABLED = Bits(15, 12)  # of the control dword
SAMPLER_STATE_BYTES = 16
SAMPLER_STATES_MASK = ~0x1F
MAX_SAMPLERS = 16  # that a descriptor can name

COMPONENTS = "RGBA"
_SIZE_NAMES = ("width", "height", "depth", "levels")

_SAMPLER_TYPES = {
    Kind.SAMPLE: 0x18,
    Kind.SAMPLE_LEVEL: 0x02,
    Kind.TEXEL_LOAD: 0x1A,
    Kind.TEXEL_LOAD_LEVEL: 0x07,
    Kind.IMAGE_SIZE: 0x0A,
    Kind.SAMPLER_FLUSH: 0x1F,
}
_PORT_TYPES = {
    Kind.TYPED_READ: 0x05,
    Kind.TYPED_WRITE: 0x0D,
    Kind.MEDIA_BLOCK_READ: 0x04,
    Kind.MEDIA_BLOCK_WRITE: 0x0A,
}
_CACHE_OPERATIONS = {
    Kind.TYPED_LOAD: 2,
    Kind.TYPED_STORE: 6,
    Kind.TYPED_BLOCK_LOAD: 3,
    Kind.TYPED_BLOCK_STORE: 7,
}
_INTEL_NAMES = {
    Kind.SAMPLE: "sample_lz",
    Kind.SAMPLE_LEVEL: "sample_l",
    Kind.TEXEL_LOAD: "ld_lz",
    Kind.TEXEL_LOAD_LEVEL: "ld",
    Kind.IMAGE_SIZE: "resinfo",
}

SAMPLER_KINDS = tuple(_SAMPLER_TYPES)
PORT_KINDS = tuple(_PORT_TYPES)
CACHE_KINDS = tuple(_CACHE_OPERATIONS)
FILTERING_KINDS = (Kind.SAMPLE, Kind.SAMPLE_LEVEL)
UNITS = {
    **dict.fromkeys(SAMPLER_KINDS, SharedFunction.SMPL),
    **dict.fromkeys(PORT_KINDS, SharedFunction.DC1),
    **dict.fromkeys(CACHE_KINDS, SharedFunction.TGM),
}


class BlockHeader(NamedTuple):
    """Where the header of a media block has its fields. x counts bytes."""

    x_dword: int
    y_dword: int
    size_dword: int
    last_byte: Bits  # of a row
    last_row: Bits


_PORT_BLOCK = BlockHeader(0, 1, 2, Bits(5, 0), Bits(21, 16))
_CACHE_BLOCK = BlockHeader(5, 6, 7, Bits(7, 0), Bits(15, 8))
MAX_BLOCK_BYTES = 256
MAX_BLOCK_WIDTH = 64


# A sampler's state. NONE has no mode of its own.
_STATE_FILTER = Bits(19, 17)  # of dword 0
_STATE_MODE = Bits(8, 6)  # for x; this and the next lie in dword 3
_STATE_IS_UNNORMALIZED = Bits(10, 10)
_STATE_MODES = {
    0: AddressingMode.REPEAT,
    1: AddressingMode.MIRRORED_REPEAT,
    2: AddressingMode.CLAMP_TO_EDGE,
    4: AddressingMode.CLAMP,
}


def sampler_in_state(dwords: Sequence[int]) -> Sampler | None:
    addressing = _STATE_MODES.get(_STATE_MODE.read(dwords[3]))
    filter = FilterMode.LINEAR if _STATE_FILTER.read(dwords[0]) else FilterMode.NEAREST
    is_normalized = not _STATE_IS_UNNORMALIZED.read(dwords[3])
    return Sampler(addressing, filter, is_normalized) if addressing else None


def block_header(kind: Kind) -> BlockHeader:
    return _CACHE_BLOCK if kind in CACHE_KINDS else _PORT_BLOCK


def block_pitch(width: int) -> int:
    """In the registers, a row is padded to a power of two."""
    return max(1 << (width - 1).bit_length(), 4)


def level_position(kind: Kind, has_level_zero_messages: bool) -> int | None:
    """Where the mipmap level stands among the coordinates. Gen9 moved it in `ld`."""
    if kind is Kind.TEXEL_LOAD_LEVEL:
        return 2 if has_level_zero_messages else 1
    if kind.layout is Layout.TYPED:
        return 3
    return 0 if kind in (Kind.SAMPLE_LEVEL, Kind.IMAGE_SIZE) else None


class Encoded(NamedTuple):
    """The bits of both descriptors but for the lengths, and those lengths."""

    unit: SharedFunction
    main: int
    extended: int
    lengths: Mapping[str, int]


def encode(message: Message, grf_bytes: int) -> Encoded:
    """A sampler's src0 is its header if it has one, and otherwise all its coordinates."""
    kind = message.kind
    block = max(message.lanes * 4 // grf_bytes, 1)
    sent = message.has_header + block * message.coordinates
    data = max(message.lanes * message.element_size // grf_bytes, 1) * len(message.components)
    if kind.layout is Layout.MEDIA:
        sent = 1
        data = -(-message.element_size // grf_bytes)
    lengths = {"src0": sent, "src1": data * kind.writes, "dst": data * kind.reads}
    if kind is Kind.SAMPLER_FLUSH:
        lengths = {"src0": 1, "src1": 0, "dst": 1}
    elif kind.layout is Layout.SAMPLER and message.has_header:
        lengths |= {"src0": 1, "src1": sent - 1}
    if kind not in CACHE_KINDS:
        bits = _sampler_bits(message, block) if kind in SAMPLER_KINDS else _port_bits(message)
        return Encoded(UNITS[kind], bits | _SURFACE.place(message.surface), 0, lengths)
    is_bindless = message.surface == BINDLESS_INDEX
    main = _OPERATION.place(_CACHE_OPERATIONS[kind])
    main |= _ADDRESS_TYPE.place(_BINDLESS if is_bindless else _BOUND)
    if kind.layout is Layout.TYPED:
        main |= _SIZES.place(_DWORDS_AT_DWORDS) | _ENABLED.place(_mask_of(message.components))
    extended = 0 if is_bindless else _BINDING_INDEX.place(message.surface)
    return Encoded(UNITS[kind], main, extended, lengths)


def _sampler_bits(message: Message, block: int) -> int:
    is_flush = message.kind is Kind.SAMPLER_FLUSH
    return (
        _HALF_RESULTS.place(message.element_size == 2)
        | _HAS_HEADER.place(message.has_header or is_flush)
        | _SAMPLER_WIDTH.place(_FLUSH_WIDTH if is_flush else block)
        | _SAMPLER_TYPE.place(_SAMPLER_TYPES[message.kind])
        | _SAMPLER_INDEX.place(message.sampler)
    )


def _port_bits(message: Message) -> int:
    type = _PORT_TYPE.place(_PORT_TYPES[message.kind])
    if message.kind.layout is Layout.MEDIA:
        return type | _HAS_HEADER.place(1)
    disabled = _DISABLED.place(0xF ^ _mask_of(message.components))
    return type | _HAS_HEADER.place(message.has_header) | _SLOT_GROUP.place(_LOW_SLOTS) | disabled


def _mask_of(components: tuple[int, ...]) -> int:
    return sum(1 << each for each in components)


def components_in(mask: int) -> tuple[int, ...]:
    return tuple(each for each in range(len(COMPONENTS)) if mask >> each & 1)


def _kind_numbered(numbers: Mapping[Kind, int], number: int) -> Kind | None:
    return next((kind for kind, each in numbers.items() if each == number), None)


def port_meaning(
    function: int, main: int, lengths: Mapping[str, int], grf_bytes: int
) -> Message | None:
    """Of a message to the sampler or to a data port, if it is for an image."""
    if function == SharedFunction.SMPL.number:
        return _sampler_meaning(main, lengths, grf_bytes)
    kind = _kind_numbered(_PORT_TYPES, _PORT_TYPE.read(main))
    if function != SharedFunction.DC1.number or kind is None:
        return None
    surface = _SURFACE.read(main)
    has_header = bool(_HAS_HEADER.read(main))
    if kind.layout is Layout.MEDIA:
        is_plain = has_header and not _PORT_CONTROL.read(main)
        return _block_meaning(kind, surface, lengths, grf_bytes) if is_plain else None
    components = components_in(~_DISABLED.read(main))
    coordinates = _sent(lengths) - has_header - kind.writes * len(components)
    if _SLOT_GROUP.read(main) != _LOW_SLOTS or not components or coordinates < 1:
        return None
    return Message(
        kind, surface, TYPED_LANES, 4, components, coordinates=coordinates, has_header=has_header
    )


def _sent(lengths: Mapping[str, int]) -> int:
    return lengths["src0"] + lengths.get("src1", 0)


def _sampler_meaning(main: int, lengths: Mapping[str, int], grf_bytes: int) -> Message | None:
    """The components are the first that fit the response. A header may pick others."""
    kind = _kind_numbered(_SAMPLER_TYPES, _SAMPLER_TYPE.read(main))
    block = _SAMPLER_WIDTH.read(main)
    if kind is Kind.SAMPLER_FLUSH:
        return Message(kind)
    if kind is None or block not in (1, 2) or _HALF_COORDINATES.read(main):
        return None
    has_header = bool(_HAS_HEADER.read(main))
    is_half = _HALF_RESULTS.read(main)
    count = min(lengths["dst"] // (1 if is_half else block), len(COMPONENTS))
    coordinates = (_sent(lengths) - has_header) // block
    if not count or coordinates < 1:
        return None
    return Message(
        kind,
        _SURFACE.read(main),
        block * grf_bytes // 4,
        2 if is_half else 4,
        tuple(range(count)),
        sampler=_SAMPLER_INDEX.read(main),
        coordinates=coordinates,
        has_header=has_header,
    )


def _block_meaning(kind: Kind, surface: int, lengths: Mapping[str, int], grf_bytes: int) -> Message:
    registers = lengths["dst"] if kind.reads else _sent(lengths) - 1
    return Message(kind, surface, element_size=max(registers, 0) * grf_bytes)


def cache_meaning(
    main: int, extended: int | None, lengths: Mapping[str, int], grf_bytes: int
) -> Message | None:
    """Of a message to `tgm`. `extended` is None if it is in a0."""
    kind = _kind_numbered(_CACHE_OPERATIONS, _OPERATION.read(main))
    surface = None
    if _ADDRESS_TYPE.read(main) == _BINDLESS:
        surface = BINDLESS_INDEX
    elif _ADDRESS_TYPE.read(main) == _BOUND and extended is not None:
        surface = _BINDING_INDEX.read(extended)
    if kind is None or surface is None:
        return None
    if kind.layout is Layout.MEDIA:
        return _block_meaning(kind, surface, lengths, grf_bytes)
    components = components_in(_ENABLED.read(main))
    data = lengths["dst"] if kind.reads else lengths.get("src1", 0)
    block = data // max(len(components), 1)
    is_known = components and _SIZES.read(main) == _DWORDS_AT_DWORDS and block in (1, 2)
    if not is_known or lengths["src0"] < block:
        return None
    lanes = block * grf_bytes // 4
    return Message(kind, surface, lanes, 4, components, coordinates=lengths["src0"] // block)


def explain(message: Message) -> Iterator[tuple[Bits, str]]:
    """The fields of the main descriptor below the lengths."""
    kind = message.kind
    surface = f"binding table index {message.surface}"
    if message.surface == BINDLESS_INDEX:
        surface = "a bindless image, which the extended descriptor names"
    if kind in CACHE_KINDS:
        yield _ADDRESS_TYPE, surface
        if kind.layout is Layout.TYPED:
            yield _ENABLED, f"moves {_component_names(message)}"
        yield _OPERATION, kind.title
        return
    has_header = message.has_header or kind.layout in (Layout.MEDIA, Layout.CONTROL)
    yield _HAS_HEADER, "a header" if has_header else "no header"
    if kind is Kind.SAMPLER_FLUSH:
        yield _SAMPLER_TYPE, kind.title
        return
    if kind.layout is Layout.SAMPLER:
        yield _SAMPLER_WIDTH, counted(message.lanes, "lane")
        yield _SAMPLER_TYPE, f"{kind.title}, which Intel calls {_INTEL_NAMES[kind]}"
    else:
        yield _PORT_TYPE, kind.title
    if kind in FILTERING_KINDS:
        yield _SAMPLER_INDEX, f"sampler {message.sampler}"
    elif kind.layout is Layout.TYPED:
        yield _DISABLED, f"moves {_component_names(message)}"
    yield _SURFACE, surface


def coordinate_names(message: Message, has_level_zero_messages: bool) -> list[str]:
    """Intel's. What follows an array's last coordinate is its layer."""
    names = ["u", "v", "r"]
    position = level_position(message.kind, has_level_zero_messages)
    if position is not None:
        names.insert(position, "level")
    return (names + ["unused"] * message.coordinates)[: message.coordinates]


def _is_chosen_by_header(message: Message) -> bool:
    is_partial = len(message.components) < len(COMPONENTS)
    return message.kind.layout is Layout.SAMPLER and message.has_header and is_partial


def data_names(message: Message) -> list[str]:
    if _is_chosen_by_header(message):
        return [f"component {number}" for number in message.components]
    names = _SIZE_NAMES if message.kind is Kind.IMAGE_SIZE else COMPONENTS
    return [names[each] for each in message.components]


def _component_names(message: Message) -> str:
    return listed((COMPONENTS[each] for each in message.components), "and")


def describe_image_access(message: Message, image: str, sampler: str) -> str:
    """`image` and `sampler` are the names of those that it uses."""
    kind = message.kind
    target = f"{'from' if kind.reads else 'to'} {image}"
    if kind.layout is Layout.MEDIA:
        return f"{kind.title} of up to {message.element_size} bytes {target}"
    if kind is Kind.IMAGE_SIZE:
        return f"query of the size of {image}"
    moved = _component_names(message)
    if _is_chosen_by_header(message):
        moved = counted(len(message.components), "component")
    if message.element_size == 2:
        moved += " as halves"
    lanes = counted(message.lanes, "lane")
    if kind in FILTERING_KINDS:
        return f"sample of {moved} {target}, by {sampler}, {lanes}"
    title = Kind.TEXEL_LOAD.title if kind.layout is Layout.SAMPLER else kind.title
    return f"{title} of {moved} {target}, {lanes}"
