"""As much of 64-bit little-endian ELF as GPU binaries use, both ways.

Reading and writing share these layouts, and the reader checks every size against the file's.
"""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from backend.base.errors import Error, Location, UnsupportedError
from backend.encode.containers.cursor import Cursor, corrupt, text_of

MAGIC = b"\x7fELF"

# Section types and flags.
PROGRAM_BITS = 1
SYMBOLS = 2
STRINGS = 3
RELOCATIONS_WITH_ADDENDS = 4
NOTES = 7
NO_BITS = 8
RELOCATIONS = 9
READ_ONLY_FLAGS = 0b010
WRITABLE_FLAGS = 0b011
CODE_FLAGS = 0b110

_IDENTITY = MAGIC + bytes([2, 1, 1])  # 64 bits, little-endian, version 1
_HEADER = struct.Struct("<16sHHIQQQIHHHHHH")
_SECTION = struct.Struct("<IIQQQQIIQQ")
_SYMBOL = struct.Struct("<IBBHQQ")
_RELOCATION = {
    RELOCATIONS: struct.Struct("<QII"),
    RELOCATIONS_WITH_ADDENDS: struct.Struct("<QIIq"),
}
_NOTE = struct.Struct("<III")
_GLOBAL_OBJECT = 0x11  # the driver cannot resolve a local symbol
_MAX_NAME_BYTES = 2048
_ALIGNMENT = 16


class Section(NamedTuple):
    name: str
    type: int
    data: bytes
    flags: int = 0
    link: int = 0
    info: int = 0
    entry_size: int = 0
    zero_bytes: int = 0  # the size of a section that stores nothing


class Symbol(NamedTuple):
    name: str
    section: int
    value: int
    size: int


class RelocationEntry(NamedTuple):
    offset: int
    type: int
    symbol: int
    addend: int = 0


@dataclass(frozen=True, slots=True)
class ElfFile:
    type: int
    machine: int
    sections: Sequence[Section]
    place: Location

    def find(self, name: str) -> Section | None:
        return next((section for section in self.sections if section.name == name), None)

    def section(self, index: int, what: str) -> Section:
        if index >= len(self.sections):
            raise corrupt(f"{what} is section {index}, which does not exist", self.place)
        return self.sections[index]

    def relocations(self, table: Section) -> Iterator[tuple[RelocationEntry, Symbol]]:
        cursor = Cursor(table.data, self.place)
        symbols = self.section(table.link, "a symbol table")
        names = self.section(symbols.link, "a string table").data
        while cursor.remaining:
            entry = RelocationEntry(*cursor.unpack(_RELOCATION[table.type], "a relocation"))
            at_symbol = Cursor(symbols.data, self.place, entry.symbol * _SYMBOL.size)
            name, _, _, section, value, size = at_symbol.unpack(_SYMBOL, "a symbol")
            yield entry, Symbol(_name_at(names, name), section, value, size)

    def notes(self, section: Section) -> Iterator[tuple[bytes, int, bytes]]:
        """The owner, the type and the content of each."""
        cursor = Cursor(section.data, self.place)
        while cursor.remaining:
            owner_size, size, type = cursor.unpack(_NOTE, "a note")
            owner = cursor.take(owner_size, "a note's owner")
            cursor.position += -owner_size % 4
            yield owner, type, cursor.take(size, "a note")
            cursor.position += -size % 4


def read_elf(data: bytes, place: Location) -> ElfFile:
    if not data.startswith(MAGIC):
        raise Error("this is no GPU binary: it starts like neither ELF nor patch tokens", place)
    header = Cursor(data, place).unpack(_HEADER, "the ELF header")
    identity, type, machine, *_, start, _, _, _, _, entry_size, count, names_index = header
    if not identity.startswith(_IDENTITY):
        raise UnsupportedError("this ELF file is not of the 64-bit, little-endian kind", place)
    if entry_size != _SECTION.size or names_index >= count:
        raise corrupt("the ELF header describes no table of sections", place)
    table = Cursor(data, place, start).take(count * _SECTION.size, "the table of sections")
    headers = list(_SECTION.iter_unpack(table))
    contents = []
    total = 0
    for number, (_, kind, _, _, offset, size, *_) in enumerate(headers):
        stored = 0 if kind == NO_BITS else size
        contents.append(Cursor(data, place, offset).take(stored, f"section {number}"))
        total += stored
        if total > len(data):
            raise corrupt("its sections overlap", place)
    sections = []
    for content, (start, kind, flags, _, _, size, link, info, *_) in zip(
        contents, headers, strict=True
    ):
        name = _name_at(contents[names_index], start)
        zeros = size - len(content)
        sections.append(Section(name, kind, content, flags, link, info, zero_bytes=zeros))
    return ElfFile(type, machine, sections, place)


def _name_at(names: bytes, offset: int) -> str:
    return text_of(names[offset : offset + _MAX_NAME_BYTES])


def padded(data: bytes, alignment: int) -> bytes:
    return data + bytes(-len(data) % alignment)


def pack_note(owner: bytes, type: int, content: bytes) -> bytes:
    return _NOTE.pack(len(owner), len(content), type) + padded(owner, 4) + padded(content, 4)


class Writer:
    """One string table serves sections and symbols, since that is where the driver looks."""

    _NAMES_INDEX = 1

    def __init__(self, type: int, machine: int) -> None:
        self._type = type
        self._machine = machine
        self._sections = [Section("", 0, b""), Section(".strtab", STRINGS, b"")]
        self._names = bytearray(1)

    def add(self, section: Section) -> int:
        """Gives the section's index."""
        self._sections.append(section)
        return len(self._sections) - 1

    def add_symbols(self, symbols: Sequence[Symbol]) -> int:
        """They are numbered from 1."""
        data = bytes(_SYMBOL.size) + b"".join(
            _SYMBOL.pack(self._store(name), _GLOBAL_OBJECT, 0, section, value, size)
            for name, section, value, size in symbols
        )
        return self.add(Section(".symtab", SYMBOLS, data, 0, self._NAMES_INDEX, 1, _SYMBOL.size))

    def add_relocations(
        self, section: int, symbols: int, entries: Sequence[RelocationEntry]
    ) -> None:
        layout = _RELOCATION[RELOCATIONS_WITH_ADDENDS]
        name = ".rela" + self._sections[section].name
        data = b"".join(layout.pack(*entry) for entry in entries)
        self.add(Section(name, RELOCATIONS_WITH_ADDENDS, data, 0, symbols, section, layout.size))

    def _store(self, name: str) -> int:
        offset = len(self._names)
        self._names += name.encode() + b"\0"
        return offset

    def finish(self) -> bytes:
        sections = self._sections[1:]
        names = [self._store(section.name) for section in sections]
        sections[0] = sections[0]._replace(data=bytes(self._names))
        body = bytearray()
        table = bytearray(_SECTION.size)
        for name, section in zip(names, sections, strict=True):
            _, type, data, flags, link, info, entry_size, _ = section
            place = (_HEADER.size + len(body), len(data))
            table += _SECTION.pack(name, type, flags, 0, *place, link, info, 4, entry_size)
            body += padded(data, _ALIGNMENT)
        start = (_IDENTITY, self._type, self._machine, 1, 0, 0, _HEADER.size + len(body), 0)
        sizes = (_HEADER.size, 0, 0, _SECTION.size, len(self._sections), self._NAMES_INDEX)
        return _HEADER.pack(*start, *sizes) + body + table
