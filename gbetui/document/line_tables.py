"""The source line of each instruction, from the DWARF that ocloc writes with `-g`."""

import io
import os
import struct
from collections.abc import Callable, Iterator
from functools import cache

from elftools.dwarf.compileunit import CompileUnit
from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import SymbolTableSection

from backend.base.errors import Error, Location

_DEBUG_SECTION = "Intel(R) OpenCL Device Debug"
_PROGRAM_HEADER = struct.Struct("<24xI")  # it ends in the number of kernels
_KERNEL_HEADER = struct.Struct("<3I")  # the sizes of its name, its ELF file and what follows that
_CODE_PREFIX = ".text."
_RELOCATED = {1: struct.Struct("<Q"), 2: struct.Struct("<I")}  # by the type of relocation
_NAMES = ("DW_AT_linkage_name", "DW_AT_name")
_REFERENCES = ("DW_AT_abstract_origin", "DW_AT_specification")  # to an entry with the names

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
        compile_units = _compile_units(stream.read(elf_size))
        yield name, [row for each in compile_units for row in _rows(each, name_of)]
        stream.read(rest)


def _from_zebin(data: bytes, name_of: Naming) -> Iterator[tuple[str, LineTable]]:
    """It has a compile unit for each kernel.

    The symbols should say which, but ocloc 26.27 leaves some without a name, and not the same
    ones each time.
    """
    elf = ELFFile(io.BytesIO(data))
    if not elf.get_section_by_name(".debug_line"):
        return
    sections = (each.name for each in elf.iter_sections())
    kernels = {
        name.removeprefix(_CODE_PREFIX) for name in sections if name.startswith(_CODE_PREFIX)
    }
    for compile_unit in _compile_units(_relocated(elf, data)):
        if kernel := next(filter(kernels.__contains__, _functions_with_code(compile_unit)), None):
            yield kernel, [*_rows(compile_unit, name_of)]


def _functions_with_code(compile_unit: CompileUnit) -> Iterator[str]:
    for entry in compile_unit.iter_DIEs():
        if entry.tag == "DW_TAG_subprogram" and "DW_AT_low_pc" in entry.attributes:
            references = (key for key in _REFERENCES if key in entry.attributes)
            for each in (entry, *map(entry.get_DIE_from_attribute, references)):
                names = (each.attributes[key] for key in _NAMES if key in each.attributes)
                yield from (name.value.decode(errors="replace") for name in names)


def _relocated(elf: ELFFile, data: bytes) -> bytes:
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
            value = symbol["st_value"] + relocation["r_addend"]
            if field := _RELOCATED.get(relocation["r_info_type"]):
                value %= 1 << 8 * field.size
                field.pack_into(patched, start + relocation["r_offset"], value)
    return bytes(patched)


def _compile_units(elf: bytes) -> Iterator[CompileUnit]:
    # pyelftools knows no relocations of this machine.
    return ELFFile(io.BytesIO(elf)).get_dwarf_info(relocate_dwarf_sections=False).iter_CUs()


def _rows(compile_unit: CompileUnit, name_of: Naming) -> Iterator[tuple[int, Location | None]]:
    if (program := compile_unit.dwarfinfo.line_program_for_CU(compile_unit)) is None:
        return
    first = 1 if program["version"] < 5 else 0  # the number of the first file and folder
    home = compile_unit.get_top_DIE().attributes.get("DW_AT_comp_dir")
    folders = [b""] * first + [*program["include_directory"]]
    paths = {
        number: os.path.join(home.value if home else b"", folders[file.dir_index], file.name)
        for number, file in enumerate(program["file_entry"], first)
    }
    for state in (entry.state for entry in program.get_entries() if entry.state):
        is_known = state.file in paths and state.line > 0 and not state.end_sequence
        name = name_of(os.fsdecode(paths[state.file])) if is_known else None
        yield state.address, Location(name, state.line, state.column) if name else None
