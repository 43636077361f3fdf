"""ocloc's default format: each kernel's code, and a list of tokens that say how to launch it."""

import struct
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from enum import IntEnum

from backend.abi.interface import (
    PLAIN_ENVIRONMENT,
    Binding,
    DataPointer,
    Environment,
    KernelInterface,
    PayloadField,
    PayloadKind,
    Relocation,
    SamplerBinding,
    Segment,
)
from backend.abi.signature import ImageAccess, ImageKind, ImageType, ParameterKind
from backend.base.errors import Error, Location
from backend.encode.containers import devices
from backend.encode.containers.cursor import Cursor, corrupt, text_of
from backend.encode.containers.devices import Part
from backend.encode.containers.elf import ElfFile
from backend.encode.containers.kernel import (
    SYMBOL_TABLE_KERNEL,
    BinaryKernel,
    KernelDraft,
    ProgramData,
    StoredParameter,
    program_data,
)
from backend.isa.image_messages import SAMPLER_STATE_BYTES, sampler_in_state
from backend.isa.targets import Target

MAGIC = b"CTNI"
ELF_TYPE = 0xFF04

BUILD_OPTIONS = "BuildOptions"  # a section of the ELF file around the tokens
_DEVICE_BINARY_SECTION = 0xFF000005
_PROGRAM_HEADER = struct.Struct("<4s4x3I4xI")  # without its version and its stepping
_KERNEL_HEADER = struct.Struct("<12x7I")  # after a checksum and a hash
_TOKEN_HEADER_BYTES = 8


class _Token(IntEnum):
    SAMPLER_STATES = 5
    BINDING_TABLE = 8
    IMAGE_ARGUMENT = 12
    LOCAL_MEMORY = 15
    SAMPLER_ARGUMENT = 16
    PAYLOAD_FIELD = 17
    SCRATCH = 18
    THREAD_PAYLOAD = 22
    ENVIRONMENT = 23
    DECLARATION = 26
    GLOBAL_ARGUMENT = 30
    CONSTANT_ARGUMENT = 31
    PRIVATE_MEMORY = 38


# Tokens that only the driver's own set-up needs, or that repeat what others say.
_IGNORED_TOKENS = frozenset({2, 10, 19, 21, 25, 27, 28, 51, 52, 53})
_OBSTACLES = {
    33: "it calls printf",
    54: "its code has relocations",
    55: "it has a second scratch space",
}
_ADVICE = "compile it with `ocloc --format zebin`"

_POINTER_ARGUMENTS: dict[int, ParameterKind] = {
    _Token.GLOBAL_ARGUMENT: ParameterKind.GLOBAL,
    _Token.CONSTANT_ARGUMENT: ParameterKind.CONSTANT,
}

# By the type in an IMAGE_ARGUMENT, each with whether it holds depths. The last two are for blocks.
_IMAGE_TYPES = {
    1: (ImageKind.BUFFER, False),
    2: (ImageKind.ONE_D, False),
    3: (ImageKind.ONE_D_ARRAY, False),
    4: (ImageKind.TWO_D, False),
    5: (ImageKind.TWO_D_ARRAY, False),
    6: (ImageKind.THREE_D, False),
    9: (ImageKind.TWO_D, True),
    10: (ImageKind.TWO_D_ARRAY, True),
    15: (ImageKind.TWO_D, False),
    16: (ImageKind.TWO_D, False),
}

# The dwords of ENVIRONMENT that are flags, with their keys in a zebin.
_FLAGS = {
    6: "disable_mid_thread_preemption",
    18: "subgroup_independent_forward_progress",
    19: "has_4gb_buffers",
    22: "has_global_atomics",
}

_GRF_COUNT_DWORD = 20  # of ENVIRONMENT
_SKIP_OFFSET_DWORD = 12  # of THREAD_PAYLOAD
_INLINE_DATA_DWORD = 14

_BASES = {43: PayloadKind.GLOBALS_BASE, 44: PayloadKind.CONSTANTS_BASE}

# The program's own tokens. Data follows its token, whose size does not count it.
_DATA_TOKENS = {41: Segment.GLOBALS, 42: Segment.CONSTANTS}
_POINTER_TOKENS = {47: Segment.GLOBALS, 48: Segment.CONSTANTS}
_POINTER = struct.Struct("<4xQ?")  # its offset, and whether it points to constants

# The types of PAYLOAD_FIELD. Those of a triple come as three tokens, a dword each.
_VALUE = 1
_WORK_DIMENSIONS = 5
_LOCAL_OFFSET = 8
_BUFFER_OFFSET = 42
_IS_STATEFUL = 43
_DESCRIPTIONS = {
    9: PayloadKind.IMAGE_WIDTH,
    10: PayloadKind.IMAGE_HEIGHT,
    11: PayloadKind.IMAGE_DEPTH,
    12: PayloadKind.IMAGE_TYPE,
    13: PayloadKind.IMAGE_ORDER,
    14: PayloadKind.SAMPLER_ADDRESS,
    15: PayloadKind.SAMPLER_NORMALIZED,
    18: PayloadKind.IMAGE_LAYERS,
    21: PayloadKind.SAMPLER_SNAP,
}
_TRIPLES = {
    2: PayloadKind.LOCAL_SIZE,
    3: PayloadKind.GLOBAL_SIZE,
    4: PayloadKind.GROUP_COUNT,
    16: PayloadKind.GLOBAL_OFFSET,
    28: PayloadKind.ENQUEUED_LOCAL_SIZE,
}


def unwrap(file: ElfFile) -> bytes:
    for section in file.sections:
        if section.type == _DEVICE_BINARY_SECTION:
            return section.data
    raise Error("this file holds no GPU code, only its source or SPIR-V", file.place)


def part_of(data: bytes, place: Location) -> Part:
    magic, core, *_ = Cursor(data, place).unpack(_PROGRAM_HEADER, "the program's header")
    if magic != MAGIC:
        raise corrupt("the program's header is missing", place)
    if part := devices.identify(core):
        return part
    raise corrupt("it does not say which device it is for", place)


def read_patch_tokens(
    data: bytes, place: Location, target: Target, barrier_free: Collection[str] = ()
) -> list[BinaryKernel]:
    """`barrier_free` names the kernels that are known to have no sub-group barrier."""
    cursor = Cursor(data, place)
    *_, pointer_size, count, token_bytes = cursor.unpack(_PROGRAM_HEADER, "the program's header")
    program = _read_program_data(Cursor(cursor.take(token_bytes, "the program's tokens"), place))
    kernels: dict[str, BinaryKernel] = {}
    for _ in range(count):
        kernel = _read_kernel(cursor, program, target, pointer_size, barrier_free)
        if kernels.setdefault(kernel.name, kernel) is not kernel:
            raise corrupt(f"two kernels are named {kernel.name}", place)
    return [kernel for name, kernel in kernels.items() if name != SYMBOL_TABLE_KERNEL]


def _read_program_data(cursor: Cursor) -> ProgramData:
    segments = {}
    pointers = []
    for token, body in _tokens(cursor):
        if token in _DATA_TOKENS:
            body.position = max(body.remaining - 4, 0)
            (size,) = body.dwords(1, "the size of the program's data")
            segments[_DATA_TOKENS[token]] = cursor.take(size, "the program's data")
        elif token in _POINTER_TOKENS:
            offset, to_constants = body.unpack(_POINTER, "a pointer")
            target = Relocation(Segment.CONSTANTS if to_constants else Segment.GLOBALS)
            pointers.append(DataPointer(_POINTER_TOKENS[token], offset, target))
    return program_data(segments, pointers, cursor.place)


def _read_kernel(
    cursor: Cursor,
    program: ProgramData,
    target: Target,
    pointer_size: int,
    barrier_free: Collection[str],
) -> BinaryKernel:
    name_bytes, token_bytes, code_bytes, general, dynamic, surface_bytes, _ = cursor.unpack(
        _KERNEL_HEADER, "a kernel's header"
    )
    name = text_of(cursor.take(name_bytes, "a kernel's name"))
    code = cursor.take(code_bytes, "a kernel's code")
    state = cursor.take(general + dynamic, "a kernel's state")
    surfaces = cursor.take(surface_bytes, "a kernel's surfaces")
    draft = KernelDraft(KernelInterface(name, simd=0, has_local_ids=False), target, cursor.place)
    if pointer_size != 8:
        draft.obstacles.append(f"its pointers have {pointer_size} bytes")
    reader = _TokenReader(draft, surfaces)
    for token, body in _tokens(Cursor(cursor.take(token_bytes, "a kernel's tokens"), cursor.place)):
        reader.read(token, body)
    reader.bind()
    reader.bind_samplers(state[general:])
    draft.interface = replace(
        draft.interface, is_foreign=True, lacks_sub_group_barrier=name in barrier_free
    )
    return draft.finish(code, program)


def _tokens(cursor: Cursor) -> Iterator[tuple[int, Cursor]]:
    while cursor.remaining:
        token, size = cursor.dwords(2, "a token")
        if size < _TOKEN_HEADER_BYTES:
            raise corrupt(f"a token has {size} bytes", cursor.place)
        yield token, Cursor(cursor.take(size - _TOKEN_HEADER_BYTES, "a token"), cursor.place)


def _environment(dwords: Sequence[int]) -> Environment:
    flags = (key for index, key in _FLAGS.items() if _optional(dwords, index))
    return tuple((key, "true") for key in sorted(flags)) or PLAIN_ENVIRONMENT


def _optional(dwords: Sequence[int], index: int) -> int:
    """Tokens have grown over the years. What an old one lacks is 0."""
    return dwords[index] if index < len(dwords) else 0


class _TokenReader:
    def __init__(self, draft: KernelDraft, surfaces: bytes) -> None:
        self._draft = draft
        self._surfaces = surfaces
        self._binding_table: tuple[int, ...] = ()  # the offset of each index's surface
        self._owners: dict[int, int] = {}  # the parameter of the surface at each offset
        self._bases: list[tuple[int, PayloadField]] = []  # each with its surface's offset
        self._sampler_states = range(0)  # their offsets
        self._sampler_owners: dict[int, int] = {}

    def read(self, token: int, body: Cursor) -> None:
        draft = self._draft
        what = f"token {token}"
        if token == _Token.PAYLOAD_FIELD:
            self._payload_field(*body.dwords(5, what))
        elif token in _POINTER_ARGUMENTS:
            index, surface, offset, size = body.dwords(4, what)
            draft.use_parameter(index, _POINTER_ARGUMENTS[token])
            draft.payload.append(PayloadField(PayloadKind.BUFFER_ADDRESS, offset, size, index))
            self._owners[surface] = index
        elif token == _Token.IMAGE_ARGUMENT:
            index, type, surface, _, _, is_writable = body.dwords(6, what)
            self._image(index, type, bool(is_writable))
            self._owners[surface] = index
        elif token == _Token.SAMPLER_ARGUMENT:
            index, _, offset = body.dwords(3, what)
            self._sampler_owners[offset] = index
            draft.use_sampler(index, None)
        elif token == _Token.SAMPLER_STATES:
            offset, count = body.dwords(2, what)
            end = offset + count * SAMPLER_STATE_BYTES
            self._sampler_states = range(offset, end, SAMPLER_STATE_BYTES)
        elif token in _BASES:
            _, surface, offset, size = body.dwords(4, what)
            self._bases.append((surface, PayloadField(_BASES[token], offset, size)))
        elif token == _Token.BINDING_TABLE:
            offset, count = body.dwords(2, what)
            table = Cursor(self._surfaces, body.place, offset)
            self._binding_table = table.dwords(count, "the binding table")
        elif token == _Token.DECLARATION:
            index, *sizes = body.dwords(6, what)
            texts = [text_of(body.take(size, what)) for size in sizes]
            _, access, name, type_name, qualifiers = texts
            draft.declarations[index] = StoredParameter(name, type_name, qualifiers, access)
        elif token == _Token.THREAD_PAYLOAD:
            self._thread_payload(body.dwords(max(body.remaining // 4, 4), what))
        elif token in list(_Token):
            draft.interface = self._with_setting(draft.interface, _Token(token), body)
        elif token not in _IGNORED_TOKENS:
            obstacle = _OBSTACLES.get(token, f"it has the patch token {token}")
            draft.obstacles.append(f"{obstacle}; {_ADVICE}")

    def bind(self) -> None:
        indexes = {surface: index for index, surface in enumerate(self._binding_table)}
        self._draft.payload += (
            replace(field, binding=indexes.get(surface)) for surface, field in self._bases
        )
        self._draft.bindings += (
            Binding(index, self._owners[surface])
            for index, surface in enumerate(self._binding_table)
            if surface in self._owners
        )

    def bind_samplers(self, dynamic_state: bytes) -> None:
        """A state that belongs to no parameter is that of a constant."""
        for index, offset in enumerate(self._sampler_states):
            state = Cursor(dynamic_state, self._draft.place, offset).dwords(4, "a sampler")
            source = self._sampler_owners.get(offset, sampler_in_state(state))
            if source is None:
                raise self._draft.corrupt(f"sampler {index} has an unknown mode")
            self._draft.samplers.append(SamplerBinding(index, source))

    def _image(self, index: int, type: int, is_writable: bool) -> None:
        if type not in _IMAGE_TYPES:
            self._draft.obstacles.append(f"it has an image of type {type}")
        kind, is_depth = _IMAGE_TYPES.get(type, (ImageKind.TWO_D, False))
        access = ImageAccess.READ_WRITE if is_writable else ImageAccess.READ_ONLY
        self._draft.use_image(index, ImageType(kind, access, is_depth))

    def _with_setting(
        self, interface: KernelInterface, token: _Token, body: Cursor
    ) -> KernelInterface:
        what = f"token {token}"
        if token is _Token.LOCAL_MEMORY:
            return replace(interface, local_memory=body.dwords(2, what)[1])
        if token is _Token.SCRATCH:
            return replace(interface, scratch_memory=body.dwords(2, what)[1])
        if token is _Token.PRIVATE_MEMORY:
            _, offset, size, lane_bytes = body.dwords(4, what)
            self._draft.payload.append(PayloadField(PayloadKind.PRIVATE_BASE, offset, size))
            return replace(interface, private_memory=lane_bytes)
        dwords = body.dwords(max(body.remaining // 4, 6), what)
        self._draft.use_registers(_optional(dwords, _GRF_COUNT_DWORD))
        x, y, z, simd, _, barriers = dwords[:6]
        group_size = (x, y, z) if x else None
        return replace(
            interface,
            simd=simd,
            has_barrier=barriers > 0,
            required_group_size=group_size,
            environment=_environment(dwords),
        )

    def _thread_payload(self, dwords: Sequence[int]) -> None:
        draft = self._draft
        has_ids = [bool(each) for each in dwords[1:4]]
        if any(has_ids):
            starts_at_x = has_ids == sorted(has_ids, reverse=True)
            draft.use_local_ids(sum(has_ids) if starts_at_x else 0)
        inline_data = draft.target.grf_bytes if _optional(dwords, _INLINE_DATA_DWORD) else 0
        skip_offset = _optional(dwords, _SKIP_OFFSET_DWORD)
        draft.interface = replace(draft.interface, inline_data=inline_data, skip_offset=skip_offset)

    def _payload_field(self, type: int, index: int, offset: int, size: int, source: int) -> None:
        draft = self._draft
        payload = draft.payload
        last = payload[-1:]  # which a triple's second or third dword extends
        if type == _VALUE:
            draft.use_parameter(index, ParameterKind.VALUE)
            payload.append(PayloadField(PayloadKind.VALUE, offset, size, index, source))
        elif type == _LOCAL_OFFSET:
            draft.use_parameter(index, ParameterKind.LOCAL, alignment=source)
            payload.append(PayloadField(PayloadKind.LOCAL_OFFSET, offset, size, index))
        elif type == _BUFFER_OFFSET:
            payload.append(PayloadField(PayloadKind.BUFFER_OFFSET, offset, size, index))
        elif type in _DESCRIPTIONS:
            payload.append(PayloadField(_DESCRIPTIONS[type], offset, size, index))
        elif type == _WORK_DIMENSIONS:
            payload.append(PayloadField(PayloadKind.WORK_DIMENSIONS, offset, size))
        elif type in _TRIPLES and source == 0:
            payload.append(PayloadField(_TRIPLES[type], offset, size))
        elif type in _TRIPLES and PayloadField(_TRIPLES[type], offset - source, source) in last:
            payload[-1] = replace(payload[-1], size=source + size)
        elif type != _IS_STATEFUL:
            draft.obstacles.append(f"its payload has a field of type {type}; {_ADVICE}")
