"""Kernels to a zebin, the ELF file that Intel's driver loads."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count

from backend.abi.interface import (
    SEGMENT_BASES,
    SEGMENT_SURFACES,
    KernelInterface,
    PayloadField,
    PayloadKind,
    Relocation,
    Segment,
)
from backend.abi.signature import Parameter, ParameterKind
from backend.base.errors import Error
from backend.encode.containers import elf, ze_images, zebin
from backend.encode.containers.devices import core_of
from backend.encode.containers.elf import Section
from backend.encode.containers.kernel import cleared
from backend.encode.containers.zebin import format_signatures
from backend.encode.encoder import PlacedRelocation, encode
from backend.isa.consistency import interface_problems, pointer_problems
from backend.isa.executable import Executable
from backend.isa.targets import Target

_DATA_ALIGNMENT = 128  # that of the widest type, double16
_BINDLESS = (PayloadKind.BINDLESS_SURFACE, PayloadKind.BINDLESS_SAMPLER, *SEGMENT_SURFACES)


class _ProgramData:
    """The program has one copy of each segment. Kernels whose data differ lie side by side."""

    def __init__(self) -> None:
        self.segments: dict[Segment, bytes] = {}
        self.pointers: dict[Segment, dict[int, Relocation]] = {}  # by offset
        self._starts: dict[object, int] = {}

    def add(self, executable: Executable) -> dict[Segment, int]:
        """Where each of the kernel's segments starts in the program's."""
        starts = {}
        for segment, data in cleared(executable.segments, executable.pointers).items():
            key = segment, data, tuple(p for p in executable.pointers if p.segment is segment)
            if key not in self._starts:
                self._starts[key] = self._append(segment, data)
            starts[segment] = self._starts[key]
        for pointer in executable.pointers:
            placed = self.pointers.setdefault(pointer.segment, {})
            target = _moved(pointer.target, starts)
            if placed.setdefault(starts[pointer.segment] + pointer.offset, target) != target:
                raise Error(
                    "these kernels share a variable that points to constant data, "
                    "and their constant data differ: write one kernel at a time"
                )
        return starts

    def _append(self, segment: Segment, data: bytes) -> int:
        before = elf.padded(self.segments.get(segment, b""), _DATA_ALIGNMENT)
        self.segments[segment] = before + data
        return len(before)


def write_zebin(executables: Sequence[Executable]) -> bytes:
    """For any device of their target. Raises Error for what a driver would refuse or crash on."""
    if not executables:
        raise Error("there is no kernel to write")
    target = executables[0].target
    if any(executable.target is not target for executable in executables):
        raise Error("the kernels of one zebin must have one target")
    interfaces = [_checked_interface(executable) for executable in executables]
    if len({interface.name for interface in interfaces}) < len(interfaces):
        raise Error("two kernels have the same name")
    data = _ProgramData()
    contents: list[tuple[Section, list[PlacedRelocation]]] = []
    for interface, executable in zip(interfaces, executables, strict=True):
        starts = data.add(executable)
        encoded = encode(executable.code, target)
        moved = [PlacedRelocation(at, _moved(to, starts)) for at, to in encoded.relocations]
        name = zebin.TEXT_PREFIX + interface.name
        contents.append((Section(name, elf.PROGRAM_BITS, encoded.data, elf.CODE_FLAGS), moved))
    for segment, content in data.segments.items():
        flags = elf.WRITABLE_FLAGS if segment is Segment.GLOBALS else elf.READ_ONLY_FLAGS
        section = Section(segment, elf.PROGRAM_BITS, content, flags)
        pointers = data.pointers.get(segment, {}).items()
        contents.append((section, [PlacedRelocation(*each) for each in pointers]))
    writer = elf.Writer(zebin.ELF_TYPE, zebin.ELF_MACHINE)
    _add_relocated(writer, contents)
    writer.add(Section(zebin.INFO, zebin.INFO_TYPE, _format_ze_info(interfaces, target).encode()))
    note = elf.pack_note(zebin.NOTE_OWNER, zebin.CORE_NOTE, core_of(target).to_bytes(4, "little"))
    writer.add(Section(zebin.DEVICE_NOTES, elf.NOTES, note))
    signatures = format_signatures(interfaces, target.name)
    writer.add(Section(zebin.SIGNATURES, zebin.MISC_TYPE, signatures.encode()))
    if not any(interface.has_uniform_groups for interface in interfaces):
        writer.add(Section(zebin.BUILD_OPTIONS, zebin.MISC_TYPE, b"-cl-std=CL2.0"))
    return writer.finish()


def _checked_interface(executable: Executable) -> KernelInterface:
    if executable.interface is None:
        raise Error("bare code has no kernel interface to write")
    interface = _with_all_local_offsets(executable.interface)
    problems = list(interface_problems(interface, executable.target))
    for pointer in executable.pointers:
        problems += pointer_problems(pointer, executable.segments)
    if any(field.kind in SEGMENT_BASES for field in interface.payload):
        problems.append("its payload holds the address of program data, which drivers may not fill")
    if any(field.kind in _BINDLESS for field in interface.payload):
        problems.append("it reaches a buffer without the binding table")
    if problems:
        raise Error(f"cannot write the kernel {interface.name[:40]!r}: {problems[0]}")
    return interface


def _moved(relocation: Relocation, starts: dict[Segment, int]) -> Relocation:
    if relocation.segment not in starts:
        raise Error(f"the code refers to {relocation.segment}, and the kernel has no such data")
    addend = relocation.addend + starts[relocation.segment]
    if abs(addend) >= 1 << 63:
        raise Error(f"an offset into {relocation.segment} does not fit 64 bits")
    return replace(relocation, addend=addend)


def _add_relocated(
    writer: elf.Writer, contents: Iterable[tuple[Section, list[PlacedRelocation]]]
) -> None:
    """Each segment gets one symbol at its start, from which every relocation counts."""
    placed = [(writer.add(section), section, relocations) for section, relocations in contents]
    segments = [(index, each) for index, each, _ in placed if each.name in list(Segment)]
    table = writer.add_symbols(
        [elf.Symbol(each.name, index, 0, len(each.data)) for index, each in segments]
    )
    symbols = {each.name: number for number, (_, each) in enumerate(segments, 1)}
    for index, _, relocations in placed:
        if relocations:
            entries = [
                elf.RelocationEntry(offset, target.part, symbols[target.segment], target.addend)
                for offset, target in relocations
            ]
            writer.add_relocations(index, table, entries)


# Interfaces to the text of `.ze_info`. The driver reads a subset of YAML, so it is spelt out.

_VERSION = "1.8"
_MAX_LOCAL_ALIGNMENT = 128  # the driver keeps it in a byte

_Entry = Mapping[str, object]


def _format_ze_info(interfaces: Sequence[KernelInterface], target: Target) -> str:
    kernels = [_kernel(interface, target) for interface in interfaces]
    return "".join(f"{line}\n" for line in _lines({"version": f"'{_VERSION}'", "kernels": kernels}))


def _with_all_local_offsets(interface: KernelInterface) -> KernelInterface:
    """The driver writes every local argument's offset, used or not. Give each a place."""
    payload = list(interface.payload)
    placed = {field.parameter for field in payload}
    end = max((field.offset + field.size for field in payload), default=0)
    offsets = count(end + -end % 4, 4)
    for index, parameter in enumerate(interface.parameters):
        if parameter.kind is ParameterKind.LOCAL and index not in placed:
            payload.append(PayloadField(PayloadKind.LOCAL_OFFSET, next(offsets), 4, index))
    return replace(interface, payload=tuple(payload))


def _lines(entry: _Entry) -> Iterator[str]:
    """Keys whose value is None or an empty list are left out."""
    for key, value in entry.items():
        if isinstance(value, dict):
            yield f"{key}:"
            yield from (f"  {line}" for line in _lines(value))
        elif isinstance(value, list) and value:
            yield f"{key}:"
            for item in value:
                yield from (f"  {' ' if n else '-'} {line}" for n, line in enumerate(_lines(item)))
        elif value not in (None, []):
            yield f"{key}: {value}"


def _kernel(interface: KernelInterface, target: Target) -> _Entry:
    group_size = interface.required_group_size
    order = interface.walk_order
    id_bytes = target.local_id_bytes(interface.simd) // 3 * target.local_id_count(interface)
    local_ids = {"arg_type": "local_id", "offset": 0, "size": id_bytes}
    return {
        "name": f"'{interface.name}'",
        "user_attributes": {"intel_reqd_workgroup_walk_order": str([*order])} if order else None,
        "execution_env": {
            "simd_size": interface.simd,
            "grf_count": target.grf_count,
            "slm_size": interface.local_memory or None,
            "barrier_count": 1 if interface.has_barrier else None,
            "inline_data_payload_size": interface.inline_data or None,
            "offset_to_skip_per_thread_data_load": interface.skip_offset or None,
            "required_work_group_size": str(list(group_size)) if group_size else None,
            **{key: _as_yaml(value) for key, value in interface.environment},
        },
        "payload_arguments": list(_arguments(interface)),
        "per_thread_payload_arguments": [local_ids] if interface.has_local_ids else [],
        "binding_table_indices": [
            {"bti_value": each.index, "arg_index": each.parameter} for each in interface.bindings
        ],
        "inline_samplers": list(ze_images.inline_sampler_entries(interface)),
        "per_thread_memory_buffers": list(_memory_buffers(interface)),
    }


def _as_yaml(value: str) -> str:
    return f"[{value.replace(',', ', ')}]" if "," in value else value


def _memory_buffers(interface: KernelInterface) -> Iterator[_Entry]:
    if size := interface.scratch_memory:
        yield {"type": "scratch", "usage": "spill_fill_space", "size": size}
    if size := interface.private_memory:
        yield {"type": "global", "usage": "private_space", "size": size, "is_simt_thread": "true"}


def _arguments(interface: KernelInterface) -> Iterator[_Entry]:
    """The driver aborts on a parameter that has no entry, so an unused one gets an empty entry."""
    parameters = interface.parameters
    bound = sorted({binding.parameter for binding in interface.bindings})
    for index in bound:
        if parameters[index].is_buffer:
            yield _pointer(0, 0, index, parameters[index], "stateful")
    yield from ze_images.argument_entries(interface)
    for field in interface.payload:
        yield _argument(field, parameters)
    described = {f.parameter for f in interface.payload if f.kind is not PayloadKind.BUFFER_OFFSET}
    for index, parameter in enumerate(parameters):
        if index in described or index in bound or parameter.kind in ze_images.SPACES:
            continue
        if parameter.is_buffer:
            yield _pointer(0, 0, index, parameter, "stateless")
        else:
            yield _argument(PayloadField(PayloadKind.VALUE, 0, 0, index), parameters)


def _argument(field: PayloadField, parameters: Sequence[Parameter]) -> _Entry:
    index = field.parameter
    if index is not None and field.kind in (PayloadKind.BUFFER_ADDRESS, PayloadKind.LOCAL_OFFSET):
        mode = "slm" if field.kind is PayloadKind.LOCAL_OFFSET else "stateless"
        return _pointer(field.offset, field.size, index, parameters[index], mode)
    return {
        "arg_type": field.kind,
        "offset": field.offset,
        "size": field.size,
        "arg_index": index,
        "source_offset": field.source_offset if field.kind is PayloadKind.VALUE else None,
    }


def _pointer(offset: int, size: int, index: int, parameter: Parameter, mode: str) -> _Entry:
    is_local = parameter.kind is ParameterKind.LOCAL
    if is_local and parameter.alignment > _MAX_LOCAL_ALIGNMENT:
        limit = f"the driver aligns a local argument to at most {_MAX_LOCAL_ALIGNMENT} bytes"
        raise Error(f"{parameter.name} asks for {parameter.alignment}, and {limit}")
    is_read_only = parameter.kind is ParameterKind.CONSTANT  # a cast can take `const` away
    return {
        "arg_type": "arg_bypointer",
        "offset": offset,
        "size": size,
        "arg_index": index,
        "addrmode": mode,
        "addrspace": parameter.kind,
        "access_type": "readonly" if is_read_only else "readwrite",
        "slm_alignment": parameter.alignment if is_local else None,
    }
