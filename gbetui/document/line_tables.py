"""The source line of each instruction, from the DWARF that ocloc writes with `-g`."""

import io
import os
import struct
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cache

from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import SymbolTableSection

from backend.base.errors import Error, Location

_DEBUG_SECTION = "Intel(R) OpenCL Device Debug"
_PROGRAM_HEADER = struct.Struct("<24xI")  # it ends in the number of kernels
_KERNEL_HEADER = struct.Struct("<3I")  # the sizes of its name, its ELF file and what follows that
_CODE_PREFIX = ".text."
_RELOCATED = {1: struct.Struct("<Q"), 2: struct.Struct("<I")}  # by the type of relocation
_KERNEL_SHIFT = 32  # the kernels are placed this many bits apart, so that an address tells which

LineTable = list[tuple[int, Location | None]]  # each holds from that offset on
Naming = Callable[[str], str | None]  # our name for a file that the DWARF names


def line_tables(data: bytes, name_of: Naming) -> dict[str, LineTable]:
    """By kernel. `data` is a zebin, or patch tokens in their ELF file."""
    name_of = cache(name_of)
    try:
        debug = ELFFile(io.BytesIO(data)).get_section_by_name(_DEBUG_SECTION)
        tables = _from_debug_file(debug.data(), name_of) if debug else _from_zebin(data, name_of)
        return {name: sorted(rows, key=lambda row: row[0]) for name, rows in tables}
    except Exception as problem:  # pyelftools raises many kinds for a damaged file
        raise Error(f"its debug information cannot be read: {problem!s:.80}") from None


def _from_debug_file(data: bytes, name_of: Naming) -> Iterator[tuple[str, LineTable]]:
    """It has an ELF file for each kernel, whose addresses count from that kernel."""
    stream = io.BytesIO(data)
    (count,) = _PROGRAM_HEADER.unpack(stream.read(_PROGRAM_HEADER.size))
    for _ in range(count):
        name_size, elf_size, rest = _KERNEL_HEADER.unpack(stream.read(_KERNEL_HEADER.size))
        name = stream.read(name_size + -name_size % 4).rstrip(b"\0").decode(errors="replace")
        yield name, [*_rows(stream.read(elf_size), name_of)]
        stream.read(rest)


def _from_zebin(data: bytes, name_of: Naming) -> Iterator[tuple[str, LineTable]]:
    elf = ELFFile(io.BytesIO(data))
    if not elf.get_section_by_name(".debug_line"):
        return
    kernels = [each.name for each in elf.iter_sections() if each.name.startswith(_CODE_PREFIX)]
    starts = {name: number << _KERNEL_SHIFT for number, name in enumerate(kernels, 1)}
    tables: dict[int, LineTable] = defaultdict(list)
    for address, location in _rows(_relocated(elf, data, starts), name_of):
        offset = address % (1 << _KERNEL_SHIFT)
        tables[address - offset].append((offset, location))
    # ocloc leaves one kernel's symbol without a name, so its rows stay at address 0.
    unnamed = [name for name, start in starts.items() if start not in tables]
    if len(unnamed) == 1:
        starts[unnamed[0]] = 0
    for name, start in starts.items():
        yield name.removeprefix(_CODE_PREFIX), tables[start]


def _relocated(elf: ELFFile, data: bytes, starts: Mapping[str, int]) -> bytes:
    """Without its relocations, every kernel points at the first one's table."""
    patched = bytearray(data)
    for section in elf.iter_sections():
        if not (isinstance(section, RelocationSection) and section.name.startswith(".rela.debug")):
            continue
        start = elf.get_section(section["sh_info"])["sh_offset"]
        symbols = elf.get_section(section["sh_link"])
        assert isinstance(symbols, SymbolTableSection)
        for relocation in section.iter_relocations():
            symbol = symbols.get_symbol(relocation["r_info_sym"])
            value = starts.get(symbol.name, 0) + symbol["st_value"] + relocation["r_addend"]
            if field := _RELOCATED.get(relocation["r_info_type"]):
                value %= 1 << 8 * field.size
                field.pack_into(patched, start + relocation["r_offset"], value)
    return bytes(patched)


def _rows(elf: bytes, name_of: Naming) -> Iterator[tuple[int, Location | None]]:
    # pyelftools knows no relocations of this machine.
    dwarf = ELFFile(io.BytesIO(elf)).get_dwarf_info(relocate_dwarf_sections=False)
    for compile_unit in dwarf.iter_CUs():
        if (program := dwarf.line_program_for_CU(compile_unit)) is None:
            continue
        unused = [None] if program["version"] < 5 else []  # until then, entries count from 1
        folders = [b""] * len(unused) + [*program["include_directory"]]
        home = compile_unit.get_top_DIE().attributes.get("DW_AT_comp_dir")
        paths = [
            os.fsdecode(
                os.path.join(home.value if home else b"", folders[file.dir_index], file.name)
            )
            for file in program["file_entry"]
        ]
        by_number = dict(enumerate(paths, len(unused)))
        for state in (entry.state for entry in program.get_entries() if entry.state):
            is_known = state.file in by_number and state.line > 0 and not state.end_sequence
            name = name_of(by_number[state.file]) if is_known else None
            yield state.address, Location(name, state.line, state.column) if name else None
