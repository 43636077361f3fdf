"""The message families from Xe-HPG on, in which memory is reached through the load/store cache."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from backend.base.wording import counted
from backend.isa import image_messages
from backend.isa.data_port import DataPort
from backend.isa.messages import (
    BINDLESS_INDEX,
    LOCAL_MEMORY_INDEX,
    SCRATCH_INDEX,
    STATELESS_INDEX,
    AtomicOperation,
    Bits,
    Descriptors,
    Kind,
    Layout,
    Message,
    SendFields,
    SharedFunction,
)
from backend.isa.operands import Register, RegisterFile, Source
from backend.isa.types import Type

OPERATION = Bits(5, 0)
ADDRESS_SIZE = Bits(8, 7)
DATA_SIZE = Bits(11, 9)
ELEMENT_COUNT = Bits(14, 12)
TRANSPOSES = Bits(15, 15)
COMPONENT_MASK = Bits(15, 12)
ADDRESS_TYPE = Bits(30, 29)
FENCE_SCOPE = Bits(11, 9)
FENCE_FLUSH = Bits(14, 12)
BINDING_INDEX = Bits(31, 24)  # these three lie in the extended descriptor
FLAT_OFFSET = Bits(31, 12)
BOUND_OFFSET = Bits(23, 12)
HELD_OFFSET_HIGH = Bits(31, 19)  # these two lie in `SendFields.offset`
HELD_OFFSET_LOW = Bits(15, 12)

_HELD_OFFSET_BITS = 17
HELD_OFFSET_REACH = 1 << _HELD_OFFSET_BITS - 1  # to either side
HELD_SURFACE = Source(Register(RegisterFile.ADDRESS), Type.UD, 2)  # where Xe2's code keeps it

_UNITS = (SharedFunction.UGM, SharedFunction.UGML, SharedFunction.SLM)

_LOAD = 0
_LOAD_BY_MASK = 2
_STORE = 4
_STORE_BY_MASK = 6
_ATOMIC_LOAD = 10
_FENCE = 31
_ATOMICS = {
    8: AtomicOperation.INCREMENT,
    9: AtomicOperation.DECREMENT,
    11: AtomicOperation.EXCHANGE,
    12: AtomicOperation.ADD,
    13: AtomicOperation.SUBTRACT,
    14: AtomicOperation.SIGNED_MIN,
    15: AtomicOperation.SIGNED_MAX,
    16: AtomicOperation.UNSIGNED_MIN,
    17: AtomicOperation.UNSIGNED_MAX,
    18: AtomicOperation.COMPARE_EXCHANGE,
    24: AtomicOperation.AND,
    25: AtomicOperation.OR,
    26: AtomicOperation.XOR,
}
_OPERATION_NAMES = {
    _LOAD: "load",
    _LOAD_BY_MASK: "load by component mask",
    3: "load of a 2D block",
    _STORE: "store",
    _STORE_BY_MASK: "store by component mask",
    7: "store of a 2D block",
    **{n: f"atomic {each.name.lower().replace('_', ' ')}" for n, each in _ATOMICS.items()},
    _ATOMIC_LOAD: "atomic load",
    19: "atomic float add",
    20: "atomic float subtract",
    21: "atomic float min",
    22: "atomic float max",
    23: "atomic float compare exchange",
    _FENCE: "fence",
}

_A32 = 2
_A64 = 3
_ADDRESS_BYTES = {1: 2, _A32: 4, _A64: 8}
_ELEMENT_BYTES = {2: 4, 3: 8, 4: 1, 5: 2}
_ELEMENT_NAMES = {
    1: "bytes, each in a dword",
    2: "words, each in a dword",
    4: "dwords",
    8: "qwords",
}
_ELEMENT_COUNTS = (1, 2, 3, 4, 8, 16, 32, 64)
_MOST_FOR_A_LANE = 8  # elements; only a transposed message moves more

_FLAT = 0
_BINDLESS = 1
_SURFACE_STATE = 2
_BOUND = 3
_ADDRESS_TYPE_NAMES = {
    _FLAT: "flat addresses",
    _BINDLESS: "offsets into a bindless surface",
    _SURFACE_STATE: "offsets into the surface at a given place, such as scratch memory",
    _BOUND: "offsets into a surface of the binding table",
}
_HELD_SURFACES = {_BINDLESS: BINDLESS_INDEX, _SURFACE_STATE: SCRATCH_INDEX}
_SCOPES = ("the work-group", "the slice", "the tile", "the GPU", "all GPUs", "the system")
_FLUSHES = ("no flush", "evict", "invalidate", "discard", "clean", "flush L3", "no flush")
_GROUP_SCOPE = 0
_GPU_SCOPE = 3
_EVICT = 1
_INVALIDATE = 2
_NO_FLUSH_AT_SCOPE = 6  # with plain "no flush", the hardware narrows the scope

# By layout, whether it reads, and whether its addresses have 64 bits.
_KINDS = {
    (Layout.VECTOR, True, False): Kind.LSC_LOAD,
    (Layout.VECTOR, False, False): Kind.LSC_STORE,
    (Layout.VECTOR, True, True): Kind.A64_LSC_LOAD,
    (Layout.VECTOR, False, True): Kind.A64_LSC_STORE,
    (Layout.TRANSPOSED, True, False): Kind.LSC_BLOCK_LOAD,
    (Layout.TRANSPOSED, False, False): Kind.LSC_BLOCK_STORE,
    (Layout.TRANSPOSED, True, True): Kind.A64_LSC_BLOCK_LOAD,
    (Layout.TRANSPOSED, False, True): Kind.A64_LSC_BLOCK_STORE,
    (Layout.ATOMIC, False, False): Kind.LSC_ATOMIC,
    (Layout.ATOMIC, False, True): Kind.A64_LSC_ATOMIC,
}
_CONTROL_KINDS = (Kind.FENCE, Kind.BARRIER, Kind.END_OF_THREAD)
_WITHOUT_PORTS = (*_CONTROL_KINDS, *image_messages.SAMPLER_KINDS, *image_messages.CACHE_KINDS)


@dataclass(frozen=True, slots=True, eq=False)
class LoadStoreCache:
    """A `MessageFamily`. Xe-HPG still has the data ports too. Xe2 has immediate offsets instead.

    Lengths, and the gateway's messages, are laid out as the data ports' family has them.
    """

    ports: DataPort
    has_ports: bool

    @property
    def kinds(self) -> tuple[Kind, ...]:
        others = self.ports.kinds if self.has_ports else _WITHOUT_PORTS
        return (*_KINDS.values(), *others)

    @property
    def _cache_policy(self) -> Bits:
        return Bits(19, 17) if self.has_ports else Bits(19, 16)

    def encode(self, message: Message) -> Descriptors:
        kind = message.kind
        is_local = message.surface == LOCAL_MEMORY_INDEX and not kind.is_a64
        unit = SharedFunction.SLM if is_local else SharedFunction.UGM
        if kind is Kind.FENCE:
            main = OPERATION.place(_FENCE) | ADDRESS_SIZE.place(_A32) | _fence_bits(message)
            return self._sized(self.decode(0, main, SendFields(unit, 0)), 1, 1)
        if not kind.is_lsc:
            made = self.ports.encode(message)
            assert made.fields
            is_end = kind is Kind.END_OF_THREAD
            unit = SharedFunction.GTWY if is_end else made.fields.shared_function
            assert isinstance(made.extended, int)
            extended = made.extended & BINDING_INDEX.mask
            return self.decode(extended, made.main, SendFields(unit, made.lengths["src1"]))
        addresses, data = _registers(message, self.ports.grf_bytes)
        blocks = message.operation.operand_count if message.operation else int(kind.writes)
        address_type, extended = _surface_bits(message)
        main = _access_bits(message) | ADDRESS_TYPE.place(address_type)
        fields = SendFields(unit, data * blocks)
        if address_type in _HELD_SURFACES and not self.has_ports:
            made = self.decode(HELD_SURFACE, main, fields._replace(offset=_held_offset(message)))
        else:
            made = self.decode(extended, main, fields)
        return self._sized(made, addresses, data if kind.reads or message.replies else 0)

    def _sized(self, descriptors: Descriptors, sent: int, returned: int) -> Descriptors:
        return self.with_length(self.with_length(descriptors, "src0", sent), "dst", returned)

    def decode(
        self, extended: int | Source, main: int | Source, fields: SendFields | None = None
    ) -> Descriptors:
        return _decode(self, extended, main, fields)

    def with_length(self, descriptors: Descriptors, operand: str, length: int) -> Descriptors:
        return self.ports.with_length(descriptors, operand, length)

    def with_end_of_thread(self, descriptors: Descriptors) -> Descriptors:
        return descriptors

    def has_stray_bits(self, descriptors: Descriptors, payloads: int) -> bool:
        return self.ports.has_stray_bits(descriptors, payloads)

    def unit_of(self, kind: Kind) -> str:
        if kind is Kind.FENCE or kind.is_lsc:
            return "the load/store cache"
        return SharedFunction.GTWY.title if kind in _CONTROL_KINDS else self.ports.unit_of(kind)

    def describe_unknown(self, descriptors: Descriptors) -> str:
        if not _is_for_cache(descriptors):
            return self.ports.describe_unknown(descriptors)
        assert isinstance(descriptors.main, int)
        return f"{_operation_name(descriptors.main)} to {descriptors.unit}"

    def explain_main(self, descriptors: Descriptors) -> Iterator[tuple[Bits, str]]:
        main = descriptors.main
        if isinstance(main, Source) or not _is_for_cache(descriptors):
            yield from self.ports.explain_main(descriptors)
            return
        yield ADDRESS_TYPE, _ADDRESS_TYPE_NAMES[ADDRESS_TYPE.read(main)]
        yield from self.ports.explain_lengths(descriptors)
        if OPERATION.read(main) == _FENCE:
            yield FENCE_FLUSH, _named(_FLUSHES, FENCE_FLUSH.read(main), "flush")
            yield FENCE_SCOPE, f"seen by {_named(_SCOPES, FENCE_SCOPE.read(main), 'scope')}"
        elif message := descriptors.meaning:
            policy = self._cache_policy.read(main)
            yield self._cache_policy, f"cache policy {policy}" if policy else "the usual caching"
            yield from _explain_elements(main, message)
        yield OPERATION, _operation_name(main)

    def explain_extended(self, descriptors: Descriptors) -> Iterator[tuple[Bits, str]]:
        main = descriptors.main
        message = descriptors.meaning
        if not (message and isinstance(main, int) and _is_for_cache(descriptors)):
            yield from self.ports.explain_extended(descriptors)
            return
        is_bound = ADDRESS_TYPE.read(main) == _BOUND
        if is_bound:
            yield BINDING_INDEX, f"binding table index {message.surface}"
        if message.displacement:
            added = f"{message.displacement} is added to each address"
            yield BOUND_OFFSET if is_bound else FLAT_OFFSET, added


def with_data_ports(grf_bytes: int) -> LoadStoreCache:
    return LoadStoreCache(DataPort(grf_bytes, names_unit=True), has_ports=True)


def without_data_ports(grf_bytes: int) -> LoadStoreCache:
    return LoadStoreCache(DataPort(grf_bytes, names_unit=True), has_ports=False)


def displacements(is_flat: bool) -> range:
    """Those that Xe2's extended descriptor holds. They count whole dwords."""
    reach = 1 << (FLAT_OFFSET if is_flat else BOUND_OFFSET).mask.bit_count() - 1
    return range(-reach, reach, 4)


def contradictions(unit: SharedFunction, main: int) -> Iterator[str]:
    """The fields of a descriptor that cannot go together."""
    operation = OPERATION.read(main)
    is_atomic = min(_ATOMICS) <= operation <= max(_ATOMICS)
    if unit not in _UNITS or not (is_atomic or operation in (_LOAD, _STORE)):
        return
    count = _ELEMENT_COUNTS[ELEMENT_COUNT.read(main)]
    transposes = TRANSPOSES.read(main)
    if is_atomic and (transposes or count > 1):
        yield "an atomic message moves one element for each lane, and is not transposed"
    elif transposes and _ELEMENT_BYTES.get(DATA_SIZE.read(main), 0) < 4:
        yield "a transposed message moves only dwords or qwords"
    elif not transposes and count > _MOST_FOR_A_LANE:
        yield f"{count} elements from one address need a transposed message"
    if unit is SharedFunction.SLM and ADDRESS_SIZE.read(main) == _A64:
        yield "local memory has no 64-bit addresses"


def _is_for_cache(descriptors: Descriptors) -> bool:
    """Of the messages for images, only the fence is laid out like the others."""
    fields = descriptors.fields
    main = descriptors.main
    if fields is None or isinstance(main, Source):
        return False
    is_image_fence = fields.shared_function is SharedFunction.TGM and OPERATION.read(main) == _FENCE
    return fields.shared_function in _UNITS or is_image_fence


def _named(names: tuple[str, ...], number: int, what: str) -> str:
    return names[number] if number < len(names) else f"{what} {number}"


def _operation_name(main: int) -> str:
    number = OPERATION.read(main)
    return _OPERATION_NAMES.get(number, f"operation {number}")


def _explain_elements(main: int, message: Message) -> Iterator[tuple[Bits, str]]:
    if OPERATION.read(main) in (_LOAD_BY_MASK, _STORE_BY_MASK):
        yield COMPONENT_MASK, f"the components {''.join('xyzw'[n] for n in message.components)}"
    else:
        transposes = TRANSPOSES.read(main)
        yield TRANSPOSES, "one address for the thread" if transposes else "an address a lane"
        count = _ELEMENT_COUNTS[ELEMENT_COUNT.read(main)]
        yield ELEMENT_COUNT, f"{counted(count, 'element')} from each address"
    yield DATA_SIZE, _ELEMENT_NAMES[_ELEMENT_BYTES[DATA_SIZE.read(main)]]
    yield ADDRESS_SIZE, f"{8 * _ADDRESS_BYTES[ADDRESS_SIZE.read(main)]}-bit addresses"


def _key_of(table: dict[int, int] | dict[int, AtomicOperation], value: int) -> int:
    return next(key for key, each in table.items() if each == value)


def _registers(message: Message, grf_bytes: int) -> tuple[int, int]:
    """Those that hold the addresses, and those that hold the data."""
    if message.kind.layout is Layout.TRANSPOSED:
        return 1, -(-message.element_size // grf_bytes)
    addresses = message.lanes * (8 if message.kind.is_a64 else 4) // grf_bytes
    block = message.lanes * max(message.element_size, 4) // grf_bytes
    return addresses, block * len(message.components)


def _access_bits(message: Message) -> int:
    kind = message.kind
    size = message.element_size
    components = message.components
    operation = _LOAD if kind.reads else _STORE
    if kind.layout is Layout.TRANSPOSED:
        unit = 4 if size // 4 in _ELEMENT_COUNTS else 8
        shape = TRANSPOSES.place(1) | ELEMENT_COUNT.place(_ELEMENT_COUNTS.index(size // unit))
        size = unit
    elif components == tuple(range(len(components))):
        shape = ELEMENT_COUNT.place(_ELEMENT_COUNTS.index(len(components)))
    else:
        operation = _LOAD_BY_MASK if kind.reads else _STORE_BY_MASK
        shape = COMPONENT_MASK.place(sum(1 << each for each in components))
    if message.operation:
        operation = _key_of(_ATOMICS, message.operation)
    elif message.is_atomic_load:
        operation = _ATOMIC_LOAD
    address_size = ADDRESS_SIZE.place(_A64 if kind.is_a64 else _A32)
    data_size = DATA_SIZE.place(_key_of(_ELEMENT_BYTES, size))
    return OPERATION.place(operation) | address_size | data_size | shape


def _fence_bits(fence: Message) -> int:
    if fence.surface == LOCAL_MEMORY_INDEX:
        return FENCE_SCOPE.place(_GROUP_SCOPE)
    flush = _EVICT if fence.flushes else _NO_FLUSH_AT_SCOPE
    return FENCE_SCOPE.place(_GPU_SCOPE) | FENCE_FLUSH.place(flush)


def _held_offset(message: Message) -> int:
    high, low = divmod(message.displacement % (1 << _HELD_OFFSET_BITS), 16)
    return HELD_OFFSET_HIGH.place(high) | HELD_OFFSET_LOW.place(low)


def _surface_bits(message: Message) -> tuple[int, int]:
    """The address type, and the extended descriptor. That of a held surface belongs in a0."""
    if message.kind.is_a64 or message.surface == LOCAL_MEMORY_INDEX:
        return _FLAT, FLAT_OFFSET.place(message.displacement) & FLAT_OFFSET.mask
    if message.surface in _HELD_SURFACES.values():
        return _key_of(_HELD_SURFACES, message.surface), 0
    offset = BOUND_OFFSET.place(message.displacement) & BOUND_OFFSET.mask
    return _BOUND, BINDING_INDEX.place(message.surface) | offset


@lru_cache(maxsize=1 << 12)
def _decode(
    family: LoadStoreCache, extended: int | Source, main: int | Source, fields: SendFields | None
) -> Descriptors:
    plain = replace(family.ports.decode(extended, main, fields), family=family)
    if fields is None or isinstance(main, Source):
        return plain
    unit = fields.shared_function
    if _is_for_cache(plain):
        return replace(plain, meaning=_meaning(family, unit, plain, main), has_header=False)
    if unit is SharedFunction.GTWY:  # it also ends the thread
        return plain if main & 0b111 else replace(plain, meaning=Message(Kind.END_OF_THREAD))
    if unit is SharedFunction.TGM:
        known = extended if isinstance(extended, int) else None
        meaning = image_messages.cache_meaning(main, known, plain.lengths, family.ports.grf_bytes)
        return replace(plain, meaning=meaning, has_header=False)
    if unit is SharedFunction.SMPL:
        return plain
    is_data_port = unit in (SharedFunction.DC0, SharedFunction.DC1) and family.has_ports
    return plain if is_data_port else replace(plain, meaning=None)


def _meaning(
    family: LoadStoreCache, unit: SharedFunction, descriptors: Descriptors, main: int
) -> Message | None:
    lengths = descriptors.lengths
    if OPERATION.read(main) == _FENCE:
        surface = LOCAL_MEMORY_INDEX if unit is SharedFunction.SLM else 0
        flushes = FENCE_FLUSH.read(main) in (_EVICT, _INVALIDATE)
        return Message(Kind.FENCE, surface, replies=lengths["dst"] > 0, flushes=flushes)
    message = _access(main, lengths["src0"] * family.ports.grf_bytes)
    place = _place(family, descriptors, main)
    if message is None or place is None:
        return None
    surface, displacement = place
    replies = message.operation is not None and lengths["dst"] > 0
    return replace(message, surface=surface, displacement=displacement, replies=replies)


def _access(main: int, address_bytes: int) -> Message | None:
    """No bit tells how many lanes there are, but the length of their addresses does."""
    operation = OPERATION.read(main)
    size = _ELEMENT_BYTES.get(DATA_SIZE.read(main))
    if size is None or ADDRESS_SIZE.read(main) not in (_A32, _A64):
        return None
    is_a64 = ADDRESS_SIZE.read(main) == _A64
    lanes = address_bytes // (8 if is_a64 else 4)
    count = _ELEMENT_COUNTS[ELEMENT_COUNT.read(main)]
    reads = operation in (_LOAD, _LOAD_BY_MASK, _ATOMIC_LOAD)
    kind = _KINDS[Layout.VECTOR, reads, is_a64]
    if operation in (_LOAD_BY_MASK, _STORE_BY_MASK):
        enabled = tuple(n for n in range(4) if COMPONENT_MASK.read(main) >> n & 1)
        return Message(kind, 0, lanes, size, enabled) if enabled and size == 4 else None
    is_plain = count == 1 and size >= 4 and not TRANSPOSES.read(main)
    if operation == _ATOMIC_LOAD:
        return Message(kind, 0, lanes, size, is_atomic_load=True) if is_plain else None
    if operation in _ATOMICS:
        kind = _KINDS[Layout.ATOMIC, False, is_a64]
        return Message(kind, 0, lanes, size, (0,), _ATOMICS[operation]) if is_plain else None
    if operation not in (_LOAD, _STORE):
        return None
    if TRANSPOSES.read(main):
        kind = _KINDS[Layout.TRANSPOSED, reads, is_a64]
        return Message(kind, element_size=size * count) if size >= 4 else None
    is_known = count <= _MOST_FOR_A_LANE and (size >= 4 or count == 1)
    return Message(kind, 0, lanes, size, tuple(range(count))) if is_known else None


def _signed(number: int, bits: int) -> int:
    sign = 1 << bits - 1
    return (number ^ sign) - sign


def _place(family: LoadStoreCache, descriptors: Descriptors, main: int) -> tuple[int, int] | None:
    """The surface, and what is added to each address."""
    extended = descriptors.extended
    fields = descriptors.fields
    assert fields
    address_type = ADDRESS_TYPE.read(main)
    is_a64 = ADDRESS_SIZE.read(main) == _A64
    is_local = fields.shared_function is SharedFunction.SLM
    if (address_type != _FLAT and (is_a64 or is_local)) or (is_a64 and is_local):
        return None
    if address_type in _HELD_SURFACES:
        offset = HELD_OFFSET_HIGH.read(fields.offset) << 4 | HELD_OFFSET_LOW.read(fields.offset)
        return _HELD_SURFACES[address_type], _signed(offset, _HELD_OFFSET_BITS)
    if isinstance(extended, Source) or fields.offset:
        return None
    bits = BOUND_OFFSET if address_type == _BOUND else FLAT_OFFSET
    displacement = _signed(bits.read(extended), bits.mask.bit_count())
    if displacement and family.has_ports:
        return None
    if address_type == _BOUND:
        return BINDING_INDEX.read(extended), displacement
    return LOCAL_MEMORY_INDEX if is_local else STATELESS_INDEX, displacement
