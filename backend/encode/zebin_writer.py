"""Kernels to a zebin, the ELF file that Intel's driver loads."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from backend.abi.interface import SEGMENT_BASES, KernelInterface, Relocation, Segment
from backend.base.errors import Error
from backend.encode.containers import elf, zebin
from backend.encode.containers.devices import GEN9_CORE
from backend.encode.containers.elf import Section
from backend.encode.containers.pointers import cleared
from backend.encode.containers.signatures import format_signatures
from backend.encode.containers.ze_info_writer import format_ze_info, with_all_local_offsets
from backend.encode.encoder import PlacedRelocation, encode
from backend.isa.consistency import interface_problems, pointer_problems
from backend.isa.executable import Executable

_DATA_ALIGNMENT = 128  # that of the widest type, double16


class _ProgramData:
    """The program has one copy of each segment. Kernels whose data differ lie side by side."""

    def __init__(self) -> None:
        self.segments: dict[Segment, bytes] = {}
        self.pointers: dict[Segment, list[PlacedRelocation]] = {}
        self._known: dict[object, dict[Segment, int]] = {}

    def add(self, executable: Executable) -> dict[Segment, int]:
        """Where each of the kernel's segments starts in the program's."""
        key = (frozenset(executable.segments.items()), executable.pointers)
        if key not in self._known:
            segments = cleared(executable.segments, executable.pointers)
            starts = {each: self._append(each, data) for each, data in segments.items()}
            for pointer in executable.pointers:
                offset = starts[pointer.segment] + pointer.offset
                target = pointer.target
                placed = PlacedRelocation(offset, _moved(target, starts))
                self.pointers.setdefault(pointer.segment, []).append(placed)
            self._known[key] = starts
        return self._known[key]

    def _append(self, segment: Segment, data: bytes) -> int:
        before = elf.padded(self.segments.get(segment, b""), _DATA_ALIGNMENT)
        self.segments[segment] = before + data
        return len(before)


def write_zebin(executables: Sequence[Executable]) -> bytes:
    """For any Gen9 device. Raises Error for what the driver would refuse, or crash on."""
    interfaces = [_checked_interface(executable) for executable in executables]
    if len({interface.name for interface in interfaces}) < len(interfaces):
        raise Error("two kernels have the same name")
    data = _ProgramData()
    contents: list[tuple[Section, list[PlacedRelocation]]] = []
    for interface, executable in zip(interfaces, executables, strict=True):
        starts = data.add(executable)
        encoded = encode(executable.code)
        moved = [PlacedRelocation(at, _moved(to, starts)) for at, to in encoded.relocations]
        name = zebin.TEXT_PREFIX + interface.name
        contents.append((Section(name, elf.PROGRAM_BITS, encoded.data, elf.CODE_FLAGS), moved))
    for segment, content in data.segments.items():
        flags = elf.WRITABLE_FLAGS if segment is Segment.GLOBALS else elf.READ_ONLY_FLAGS
        section = Section(segment, elf.PROGRAM_BITS, content, flags)
        contents.append((section, data.pointers.get(segment, [])))
    writer = elf.Writer(zebin.ELF_TYPE, zebin.ELF_MACHINE)
    _add_relocated(writer, contents)
    for section in _descriptions(interfaces):
        writer.add(section)
    return writer.finish()


def _checked_interface(executable: Executable) -> KernelInterface:
    if executable.interface is None:
        raise Error("bare code has no kernel interface to write")
    interface = with_all_local_offsets(executable.interface)
    problems = list(interface_problems(interface))
    for pointer in executable.pointers:
        problems += pointer_problems(pointer, executable.segments)
    if any(field.kind in SEGMENT_BASES for field in interface.payload):
        problems.append("its payload holds the address of program data, which drivers may not fill")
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


def _descriptions(interfaces: Sequence[KernelInterface]) -> Iterator[Section]:
    yield Section(zebin.INFO, zebin.INFO_TYPE, format_ze_info(interfaces).encode())
    note = elf.pack_note(zebin.NOTE_OWNER, zebin.CORE_NOTE, GEN9_CORE.to_bytes(4, "little"))
    yield Section(zebin.DEVICE_NOTES, elf.NOTES, note)
    yield Section(zebin.SIGNATURES, zebin.MISC_TYPE, format_signatures(interfaces).encode())
