"""What must hold of an interface that comes from a file or goes into one.

Intel's driver aborts on some of these faults, and a launcher would index or allocate by the rest.
"""

import re
from collections.abc import Iterator, Mapping

from backend.abi.interface import (
    IMAGE_FIELDS,
    SAMPLER_FIELDS,
    SEGMENT_BASES,
    DataPointer,
    KernelInterface,
    PayloadField,
    PayloadKind,
    Segment,
)
from backend.abi.signature import SCALAR_TYPES, Parameter, ParameterKind, vector_size
from backend.base.wording import one_of
from backend.isa.messages import STATELESS_INDEXES
from backend.isa.targets import Target

MAX_PARAMETERS = 2048
MAX_PRIVATE_MEMORY = 16 << 20
_MAX_VALUE_BYTES = 64 << 10
_MAX_POINTEE_BYTES = 1 << 31
INLINE_DATA_BYTES = 32
SKIP_ALIGNMENT = 64  # that of any kernel's start

_NAME = re.compile(r"[\w.$]{1,1024}")
_SCALAR_SIZES = dict(SCALAR_TYPES.values())
_BUFFERS = (ParameterKind.GLOBAL, ParameterKind.CONSTANT)
_SURFACES = (*_BUFFERS, ParameterKind.IMAGE)
_SAMPLER_INDEXES = range(64)
_INDEXES = range(min(STATELESS_INDEXES))
_DWORDS = (4, 8, 12)

# The sizes that each kind of field can have, and the kinds of parameter that it can belong to.
_FIELD_SHAPES: Mapping[PayloadKind, tuple[tuple[int, ...] | range, tuple[ParameterKind, ...]]] = {
    PayloadKind.GLOBAL_OFFSET: (_DWORDS, ()),
    PayloadKind.GLOBAL_SIZE: (_DWORDS, ()),
    PayloadKind.GROUP_COUNT: (_DWORDS, ()),
    PayloadKind.LOCAL_SIZE: (_DWORDS, ()),
    PayloadKind.ENQUEUED_LOCAL_SIZE: (_DWORDS, ()),
    PayloadKind.WORK_DIMENSIONS: ((4,), ()),
    PayloadKind.VALUE: (range(1, _MAX_VALUE_BYTES), (ParameterKind.VALUE,)),
    PayloadKind.BUFFER_ADDRESS: ((4, 8), _BUFFERS),
    PayloadKind.BUFFER_OFFSET: ((4,), _BUFFERS),
    PayloadKind.LOCAL_OFFSET: ((4, 8), (ParameterKind.LOCAL,)),
    PayloadKind.PRIVATE_BASE: ((4, 8), ()),
    PayloadKind.PRINTF_BUFFER: ((4, 8), ()),
    PayloadKind.CONSTANTS_BASE: ((4, 8), ()),
    PayloadKind.GLOBALS_BASE: ((4, 8), ()),
    PayloadKind.BINDLESS_SURFACE: ((4, 8), _SURFACES),
    PayloadKind.CONSTANTS_SURFACE: ((4,), ()),
    PayloadKind.GLOBALS_SURFACE: ((4,), ()),
    PayloadKind.BINDLESS_SAMPLER: ((4, 8), ()),
    **dict.fromkeys(IMAGE_FIELDS, ((4,), (ParameterKind.IMAGE,))),
    **dict.fromkeys(SAMPLER_FIELDS, ((4,), (ParameterKind.SAMPLER,))),
}


def is_kernel_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def interface_problems(interface: KernelInterface, target: Target) -> Iterator[str]:
    if not is_kernel_name(interface.name):
        yield f"{interface.name[:40]!r} is no name for a kernel"
    if interface.simd not in target.simd_widths:
        yield f"the SIMD width is {one_of(target.simd_widths)}, not {interface.simd}"
    for what, amount, limit in (
        ("the number of parameters", len(interface.parameters), MAX_PARAMETERS),
        ("local memory", interface.local_memory, target.max_local_memory),
        ("scratch memory", interface.scratch_memory, target.max_scratch_memory),
        ("private memory", interface.private_memory, MAX_PRIVATE_MEMORY),
    ):
        if not 0 <= amount <= limit:
            yield f"{what} is {amount}, and must be 0 to {limit}"
    group = interface.required_group_size
    if group is not None and (len(group) != 3 or not all(0 < size < 1 << 32 for size in group)):
        yield "a required group size is three positive numbers"
    yield from _start_problems(interface, target)
    for parameter in interface.parameters:
        yield from parameter_problems(parameter)
    for field in interface.payload:
        yield from field_problems(field, interface, target)
    yield from binding_problems(interface)
    yield from sampler_problems(interface)


def _start_problems(interface: KernelInterface, target: Target) -> Iterator[str]:
    """Of how a thread gets its payload."""
    if interface.walk_order is not None and sorted(interface.walk_order) != [0, 1, 2]:
        yield "a walk order has each of 0, 1 and 2 once"
    if interface.local_id_count not in (1, 2, 3):
        yield f"local ids have 1 to 3 dimensions, not {interface.local_id_count}"
    if interface.inline_data not in (0, INLINE_DATA_BYTES):
        yield f"inline data has {INLINE_DATA_BYTES} bytes, not {interface.inline_data}"
    if interface.skip_offset < 0 or interface.skip_offset % SKIP_ALIGNMENT:
        yield f"the skip offset is a multiple of {SKIP_ALIGNMENT}, not {interface.skip_offset}"
    is_loaded = interface.inline_data or interface.skip_offset or interface.local_id_count != 3
    if is_loaded and not target.loads_own_payload:
        yield f"{target.name} has no inline data and no skip offset, and sends all three local ids"


def parameter_problems(parameter: Parameter) -> Iterator[str]:
    name = parameter.name
    size = parameter.size
    if not (name + parameter.type_name).isprintable():
        yield f"the parameter {name[:40]!r} has a control character in its name or type"
    limit = _MAX_VALUE_BYTES if parameter.kind is ParameterKind.VALUE else _MAX_POINTEE_BYTES
    if not 0 <= size <= limit:
        yield f"the size of {name} is {size}, and must be 0 to {limit}"
    if not 0 < parameter.alignment <= _MAX_POINTEE_BYTES or parameter.alignment.bit_count() > 1:
        yield f"the alignment of {name} is {parameter.alignment}, not a power of two"
    if parameter.components not in (1, 2, 3, 4, 8, 16):
        yield f"{name} cannot be a vector of {parameter.components}"
    if parameter.dtype is None:
        return
    if parameter.dtype not in _SCALAR_SIZES:
        yield f"the dtype of {name} is one of {', '.join(_SCALAR_SIZES)}"
    elif size != vector_size(_SCALAR_SIZES[parameter.dtype], parameter.components):
        yield f"the size of {name}, {size}, does not fit its dtype and components"


def field_problems(
    field: PayloadField, interface: KernelInterface, target: Target
) -> Iterator[str]:
    what = f"the payload's {field.kind} at byte {field.offset}"
    sizes, owners = _FIELD_SHAPES[field.kind]
    room = (target.grf_count - target.cross_thread_register(interface)) * target.grf_bytes
    if field.size not in sizes:
        yield f"{what} cannot have {field.size} bytes"
    if not 0 <= field.offset <= room - field.size:
        yield f"{what} lies outside the register file"
    if not 0 <= field.source_offset <= _MAX_VALUE_BYTES:
        yield f"{what} cannot come from byte {field.source_offset} of an argument"
    can_be_bound = field.kind in SEGMENT_BASES and field.binding in _INDEXES
    if field.kind is PayloadKind.BINDLESS_SAMPLER:
        if field.binding not in [each.index for each in interface.samplers]:
            yield f"{what} is for the sampler {field.binding}, which the kernel lacks"
    elif field.binding is not None and not can_be_bound:
        yield f"{what} cannot have the binding table index {field.binding}"
    if not owners and field.parameter is not None:
        yield f"{what} belongs to no parameter"
    if owners and _kind_of(field.parameter, interface) not in owners:
        yield f"{what} needs a {' or '.join(owners)} parameter, which {field.parameter} is not"


def binding_problems(interface: KernelInterface) -> Iterator[str]:
    for binding in interface.bindings:
        if binding.index not in _INDEXES:
            yield f"a binding table index is 0 to {_INDEXES[-1]}, not {binding.index}"
        if _kind_of(binding.parameter, interface) not in _SURFACES:
            needed = "a buffer or an image"
            yield f"binding {binding.index} needs {needed}, which {binding.parameter} is not"
    if len({binding.index for binding in interface.bindings}) < len(interface.bindings):
        yield "a binding table index is given twice"


def sampler_problems(interface: KernelInterface) -> Iterator[str]:
    for sampler in interface.samplers:
        source = sampler.source
        if sampler.index not in _SAMPLER_INDEXES:
            yield f"a sampler's index is 0 to {_SAMPLER_INDEXES[-1]}, not {sampler.index}"
        if isinstance(source, int) and _kind_of(source, interface) is not ParameterKind.SAMPLER:
            yield f"sampler {sampler.index} needs a sampler parameter, which {source} is not"
    if len({sampler.index for sampler in interface.samplers}) < len(interface.samplers):
        yield "a sampler's index is given twice"


def _kind_of(index: int | None, interface: KernelInterface) -> ParameterKind | None:
    if index is None or not 0 <= index < len(interface.parameters):
        return None
    return interface.parameters[index].kind


def pointer_problems(pointer: DataPointer, segments: Mapping[Segment, bytes]) -> Iterator[str]:
    what = f"the pointer at byte {pointer.offset} of {pointer.segment}"
    if not 0 <= pointer.offset <= len(segments.get(pointer.segment, b"")) - pointer.target.size:
        yield f"{what} lies outside that data"
    if pointer.target.segment not in segments:
        yield f"{what} points into {pointer.target.segment}, which is missing"
