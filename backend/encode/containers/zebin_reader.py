"""A zebin, ours or Intel's, to its kernels."""

from collections import defaultdict
from dataclasses import dataclass, field

from backend.abi.interface import (
    PLAIN_ENVIRONMENT,
    SAFE_ENVIRONMENT,
    AddressPart,
    DataPointer,
    Relocation,
    Segment,
)
from backend.base.errors import Error
from backend.encode.containers import devices, elf, zebin
from backend.encode.containers.cursor import corrupt, text_of
from backend.encode.containers.elf import ElfFile
from backend.encode.containers.kernel import BinaryKernel
from backend.encode.containers.pointers import check_addend, program_data
from backend.encode.containers.signatures import parse_signatures
from backend.encode.containers.ze_info_reader import parse_ze_info
from backend.encode.encoder import PlacedRelocation
from backend.isa.targets import Target

_DEVICE_NOTES = {  # the most exact first
    zebin.PRODUCT_NOTE: devices.by_product,
    zebin.CORE_NOTE: devices.by_core,
    zebin.IP_VERSION_NOTE: devices.by_ip_version,
}


@dataclass
class _Links:
    """The relocations of one section."""

    resolved: list[PlacedRelocation] = field(default_factory=list)
    obstacles: list[str] = field(default_factory=list)


def read_zebin(file: ElfFile) -> list[BinaryKernel]:
    place = file.place
    if file.machine != zebin.ELF_MACHINE and file.type != zebin.OLDER_ELF_TYPE:
        raise Error(f"this ELF file is not for an Intel GPU: its machine is {file.machine}", place)
    target = _target(file)
    contents = {section.name: section.data for section in file.sections}
    if zebin.INFO not in contents:
        raise corrupt(f"it has no {zebin.INFO} section to describe its kernels", place)
    signatures = {}
    if zebin.SIGNATURES in contents:
        signatures = parse_signatures(text_of(contents[zebin.SIGNATURES]), place)
    links = _links(file)
    segments = {segment: contents[segment] for segment in Segment if segment in contents}
    pointers = (DataPointer(each, *placed) for each in segments for placed in links[each].resolved)
    data = program_data(segments, pointers, place)
    has_unstored_data = any(section.type == elf.NO_BITS for section in file.sections)
    kernels: dict[str, BinaryKernel] = {}
    # Code that gbetui wrote needs the safe environment, even if its file does not ask for it.
    default = SAFE_ENVIRONMENT if zebin.SIGNATURES in contents else PLAIN_ENVIRONMENT
    for draft in parse_ze_info(text_of(contents[zebin.INFO]), target, place, default):
        name = draft.interface.name
        text = zebin.TEXT_PREFIX + name
        if name in kernels or text not in contents:
            raise draft.corrupt("the name is used twice" if name in kernels else "there is no code")
        for section in (text, *segments):
            draft.obstacles += links[section].obstacles[:1]
        if has_unstored_data:
            draft.obstacles.append("it has zeroed data that the file does not store")
        kernels[name] = draft.finish(
            contents[text], data, links[text].resolved, signatures.get(name)
        )
    return list(kernels.values())


def _target(file: ElfFile) -> Target:
    section = file.find(zebin.DEVICE_NOTES)
    numbers = {
        type: int.from_bytes(content[:4], "little")
        for owner, type, content in (file.notes(section) if section else ())
        if owner == zebin.NOTE_OWNER
    }
    if file.type == zebin.OLDER_ELF_TYPE and file.machine != zebin.ELF_MACHINE:
        numbers.setdefault(zebin.PRODUCT_NOTE, file.machine)
    for type, identify in _DEVICE_NOTES.items():
        if numbers.get(type):
            return devices.target_of(identify(numbers[type]), file.place)
    raise corrupt("it does not say which device it is for", file.place)


def _links(file: ElfFile) -> defaultdict[str, _Links]:
    """By the name of the section that they change."""
    links: defaultdict[str, _Links] = defaultdict(_Links)
    for table in file.sections:
        if table.type not in (elf.RELOCATIONS, elf.RELOCATIONS_WITH_ADDENDS):
            continue
        changed = file.section(table.info, "what a relocation changes").name
        if not changed.startswith((zebin.TEXT_PREFIX, *Segment)):
            continue  # debug information
        for entry, symbol in file.relocations(table):
            is_defined = symbol.section < len(file.sections)
            home = file.sections[symbol.section].name if is_defined else ""
            if entry.type not in list(AddressPart):
                links[changed].obstacles.append(f"it has a relocation of type {entry.type}")
            elif home.startswith(zebin.TEXT_PREFIX):
                obstacle = f"it calls {symbol.name[:80]!r}, which lies outside its own code"
                advice = "give ocloc one kernel at a time, or let it inline the function"
                links[changed].obstacles.append(f"{obstacle}; {advice}")
            elif home not in list(Segment):
                obstacle = f"it needs the address of {symbol.name[:80]!r}, which is not in its data"
                links[changed].obstacles.append(obstacle)
            else:
                addend = symbol.value + entry.addend
                check_addend(addend, file.place)
                target = Relocation(Segment(home), addend, AddressPart(entry.type))
                links[changed].resolved.append(PlacedRelocation(entry.offset, target))
    return links
