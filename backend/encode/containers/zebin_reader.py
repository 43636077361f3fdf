"""A zebin, ours or Intel's, to its kernels."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from backend.abi.interface import (
    PLAIN_ENVIRONMENT,
    SAFE_ENVIRONMENT,
    AddressPart,
    DataPointer,
    Relocation,
    Segment,
)
from backend.base.errors import Error, UnsupportedError
from backend.encode.containers import devices, elf, spirv, zebin
from backend.encode.containers.cursor import corrupt, text_of
from backend.encode.containers.devices import Part
from backend.encode.containers.elf import ElfFile
from backend.encode.containers.kernel import BinaryKernel, check_addend, program_data
from backend.encode.containers.ze_info import parse_ze_info
from backend.encode.containers.zebin import parse_signatures
from backend.encode.encoder import PlacedRelocation
from backend.isa.targets import Target

_MAX_ZERO_BYTES = 256 << 20


class _DataPlace(NamedTuple):
    """Where a section of program data starts."""

    segment: Segment
    offset: int


@dataclass
class _Links:
    """The relocations of one section."""

    resolved: list[PlacedRelocation] = field(default_factory=list)
    obstacles: list[str] = field(default_factory=list)


def part_of(file: ElfFile) -> Part:
    place = file.place
    if file.machine != zebin.ELF_MACHINE and file.type != zebin.OLDER_ELF_TYPE:
        raise Error(f"this ELF file is not for an Intel GPU: its machine is {file.machine}", place)
    section = file.find(zebin.DEVICE_NOTES)
    numbers = {
        type: int.from_bytes(content[:4], "little")
        for owner, type, content in (file.notes(section) if section else ())
        if owner == zebin.NOTE_OWNER
    }
    if file.machine != zebin.ELF_MACHINE:
        numbers.setdefault(zebin.PRODUCT_NOTE, file.machine)
    types = (zebin.CORE_NOTE, zebin.PRODUCT_NOTE, zebin.IP_VERSION_NOTE)
    if part := devices.identify(*(numbers.get(type, 0) for type in types)):
        return _as_built(part, file)
    raise corrupt("it does not say which device it is for", place)


def _as_built(part: Part, file: ElfFile) -> Part:
    """Of two targets that share a number, the one that our own section names."""
    other = part.other_target
    section = file.find(zebin.SIGNATURES)
    if (
        other
        and section
        and parse_signatures(text_of(section.data), file.place).target == other.name
    ):
        return Part(other.products, other)
    return part


def read_zebin(file: ElfFile, target: Target) -> list[BinaryKernel]:
    place = file.place
    contents = {section.name: section.data for section in file.sections}
    if zebin.INFO not in contents:
        raise corrupt(f"it has no {zebin.INFO} section to describe its kernels", place)
    signatures = {}
    is_ours = zebin.SIGNATURES in contents
    if is_ours:
        signatures = parse_signatures(text_of(contents[zebin.SIGNATURES]), place).parameters
    segments, starts = _segments(file)
    links = _links(file, starts)
    pointers = (DataPointer(each, *placed) for each in segments for placed in links[each].resolved)
    data = program_data(segments, pointers, place)
    kernels: dict[str, BinaryKernel] = {}
    # Code that gbetui wrote needs the safe environment, even if its file does not ask for it.
    default = SAFE_ENVIRONMENT if is_ours else PLAIN_ENVIRONMENT
    barrier_free = spirv.kernels_without_sub_group_barrier(file)
    for draft in parse_ze_info(text_of(contents[zebin.INFO]), target, place, default):
        name = draft.interface.name
        text = zebin.TEXT_PREFIX + name
        if name in kernels or text not in contents:
            raise draft.corrupt("the name is used twice" if name in kernels else "there is no code")
        for section in (text, *segments):
            draft.obstacles += links[section].obstacles[:1]
        draft.interface = replace(
            draft.interface, is_foreign=not is_ours, lacks_sub_group_barrier=name in barrier_free
        )
        kernels[name] = draft.finish(
            contents[text], data, links[text].resolved, signatures.get(name)
        )
    return list(kernels.values())


def _segments(file: ElfFile) -> tuple[dict[Segment, bytes], dict[str, _DataPlace]]:
    """The program's data, and where each of its sections lies in that."""
    segments = {each: section.data for each in Segment if (section := file.find(each))}
    starts: dict[str, _DataPlace] = {each: _DataPlace(each, 0) for each in segments}
    for name, segment in zebin.ZEROED.items():
        if section := file.find(name):
            if section.zero_bytes > _MAX_ZERO_BYTES:
                limit = f"the limit is {_MAX_ZERO_BYTES >> 20} MiB"
                raise UnsupportedError(
                    f"{name} has {section.zero_bytes} bytes; {limit}", file.place
                )
            stored = segments.get(segment, b"")
            starts[name] = _DataPlace(segment, len(stored))
            segments[segment] = stored + bytes(section.zero_bytes)
    return segments, starts


def _links(file: ElfFile, starts: dict[str, _DataPlace]) -> defaultdict[str, _Links]:
    """By the name of the section that they change."""
    links: defaultdict[str, _Links] = defaultdict(_Links)
    for table in file.sections:
        if table.type not in (elf.RELOCATIONS, elf.RELOCATIONS_WITH_ADDENDS):
            continue
        changed = file.section(table.info, "what a relocation changes").name
        if not changed.startswith((zebin.TEXT_PREFIX, *Segment)):
            continue  # debug information
        for entry, symbol in file.relocations(table):
            if symbol.name == zebin.CROSS_THREAD_OFFSET:
                continue
            is_defined = symbol.section < len(file.sections)
            owner = file.sections[symbol.section].name if is_defined else ""
            if entry.type not in list(AddressPart):
                links[changed].obstacles.append(f"it has a relocation of type {entry.type}")
            elif owner.startswith(zebin.TEXT_PREFIX):
                obstacle = f"it calls {symbol.name[:80]!r}, which lies outside its own code"
                advice = "give ocloc one kernel at a time, or let it inline the function"
                links[changed].obstacles.append(f"{obstacle}; {advice}")
            elif owner not in starts:
                obstacle = f"it needs the address of {symbol.name[:80]!r}, which is not in its data"
                links[changed].obstacles.append(obstacle)
            else:
                segment, start = starts[owner]
                addend = start + symbol.value + entry.addend
                check_addend(addend, file.place)
                target = Relocation(segment, addend, AddressPart(entry.type))
                links[changed].resolved.append(PlacedRelocation(entry.offset, target))
    return links
