"""From the words of a SPIR-V file to its instructions."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from backend.base.errors import Error, Location, UnsupportedError
from backend.base.limits import MAX_SPIRV_BYTES
from backend.base.sources import SPIRV_MAGICS
from backend.frontend.spirv import grammar

HEADER_LINES = 3  # of the listing, in which each instruction then has one line
OPENCL_STD = "OpenCL.std"
UNKNOWN = "OpUnknown"  # its operands are the opcode and the other words

_HEADER_WORDS = 5


class Id(int):
    """An operand that names another instruction's result."""


class Keyword(str):
    """An operand that is an enumerant, the bits of a mask between `|`, or an instruction's name."""


@dataclass(slots=True, eq=False)
class SpirvInstruction:
    opcode: str
    line: int
    type: int = 0  # 0 if it has none, and likewise the result
    result: int = 0
    operands: list[int | str] = field(default_factory=list)

    @property
    def ids(self) -> list[Id]:
        return [each for each in self.operands if isinstance(each, Id)]

    @property
    def numbers(self) -> list[int]:
        return [each for each in self.operands if type(each) is int]

    @property
    def keywords(self) -> list[str]:
        """Each bit of a mask is one."""
        masks = (each for each in self.operands if isinstance(each, Keyword))
        return [word for mask in masks for word in mask.split("|")]

    @property
    def text(self) -> str:
        """Its first string."""
        return next((each for each in self.operands if type(each) is str), "")


class Decoded(NamedTuple):
    version: tuple[int, int]
    generator: int  # Khronos's number for the tool that wrote it
    instructions: list[SpirvInstruction]  # as far as the error, if there is one
    error: Error | None


def decode(data: bytes, path: str) -> Decoded:
    """Raises only for a fault of the whole file. It may have either byte order."""
    place = Location(path)
    if len(data) > MAX_SPIRV_BYTES:
        raise Error(f"the SPIR-V is larger than the limit of {MAX_SPIRV_BYTES >> 20} MiB", place)
    if len(data) < 4 * _HEADER_WORDS:
        raise Error("the SPIR-V ends within its header", place)
    if len(data) % 4:
        raise Error(f"SPIR-V is made of 4-byte words, but the file has {len(data):,} bytes", place)
    if not data.startswith(SPIRV_MAGICS):
        raise Error("this is not SPIR-V: it lacks the magic number", place)
    order = "<" if data.startswith(SPIRV_MAGICS[0]) else ">"
    words = struct.unpack(f"{order}{len(data) // 4}I", data)
    version = (words[1] >> 16, words[1] >> 8 & 0xFF)
    if not (1, 0) <= version <= grammar.NEWEST_VERSION:
        found, newest = (f"{major}.{minor}" for major, minor in (version, grammar.NEWEST_VERSION))
        raise UnsupportedError(f"SPIR-V {found} is not supported; the newest is {newest}", place)
    decoder = _Decoder()
    error = None
    try:
        decoder.read(words)
    except _MalformedError as problem:
        line = HEADER_LINES + len(decoder.instructions)
        error = Error(f"invalid SPIR-V: the next instruction {problem}", Location(path, line))
    return Decoded(version, words[2] >> 16, decoder.instructions, error)


class _MalformedError(Exception):
    """The message continues "the next instruction"."""


def _split(words: Sequence[int]) -> Iterator[tuple[int, Sequence[int]]]:
    start = _HEADER_WORDS
    while start < len(words):
        length, opcode = divmod(words[start], 1 << 16)
        if length == 0:
            raise _MalformedError(f"has a length of 0, at byte {4 * start:,}")
        if start + length > len(words):
            raise _MalformedError(f"runs past the end of the file, from byte {4 * start:,}")
        yield opcode, words[start + 1 : start + length]
        start += length


class _Decoder:
    def __init__(self) -> None:
        self.instructions: list[SpirvInstruction] = []
        self._by_result: dict[int, SpirvInstruction] = {}
        self._words: list[int] = []  # what is left of an instruction, last first

    def read(self, words: Sequence[int]) -> None:
        for opcode, rest in _split(words):
            entry = grammar.INSTRUCTIONS.get(opcode)
            line = HEADER_LINES + len(self.instructions) + 1
            i = SpirvInstruction(entry.name if entry else UNKNOWN, line)
            if entry is None:
                i.operands = [opcode, *rest]
            else:
                self._words = [*reversed(rest)]
                self._read_operands(i, entry.operands)
            self.instructions.append(i)
            self._by_result[i.result] = i
        for i in self.instructions:  # a selector may be defined after its switch
            if i.opcode == "OpSwitch":
                self._pair_cases(i)

    def _read_operands(self, i: SpirvInstruction, kinds: Sequence[str]) -> None:
        if i.opcode.startswith("OpExtInst") and "T" in kinds:
            self._read(i, kinds[:-1])
            self._read_named(i, self._extended_entry(i))
        elif i.opcode == "OpSpecConstantOp":
            self._read(i, kinds)
            self._read_named(i, grammar.INSTRUCTIONS.get(i.numbers[0]))
        else:
            self._read(i, kinds)
        if self._words:
            raise _MalformedError(f"is an {i.opcode} with too many operands")

    def _extended_entry(self, i: SpirvInstruction) -> grammar.Entry | None:
        source = self._by_result.get(i.ids[0])
        is_opencl = source is not None and source.text == OPENCL_STD
        return grammar.OPENCL_STD.get(i.numbers[0]) if is_opencl else None

    def _read_named(self, i: SpirvInstruction, entry: grammar.Entry | None) -> None:
        """The operand just read is the number of an instruction, whose own operands follow."""
        if entry is None:
            self._read(i, ["n*"])
        else:
            i.operands[-1] = Keyword(entry.name.removeprefix("Op"))
            self._read(i, [kind for kind in entry.operands if kind not in ("T", "R")])

    def _read(self, i: SpirvInstruction, kinds: Sequence[str]) -> None:
        for kind in kinds:
            if kind[-1] == "*":
                while self._words:
                    self._read_one(i, kind[:-1])
            elif self._words:
                self._read_one(i, kind.removesuffix("?"))
            elif kind[-1] != "?":
                raise _MalformedError(f"is an {i.opcode} with too few operands")

    def _read_one(self, i: SpirvInstruction, kind: str) -> None:
        if kind == "s":
            i.operands.append(self._string(i))
            return
        word = self._words.pop()
        if word == 0 and kind in ("T", "R"):
            raise _MalformedError(f"is an {i.opcode} with the id 0")
        if kind == "T":
            i.type = word
        elif kind == "R":
            i.result = word
        elif kind in ("i", "n"):
            i.operands.append(Id(word) if kind == "i" else word)
        elif kind in grammar.MASKS:
            table = grammar.MASKS[kind]
            bits = (bit for bit in range(word.bit_length()) if word >> bit & 1)
            entries = [table.get(bit) or _unknown(hex(1 << bit), table) for bit in bits]
            self._add_keyword(i, entries or [grammar.Entry("None", ())])
        else:
            table = grammar.ENUMERATIONS[kind]
            self._add_keyword(i, [table.get(word) or _unknown(str(word), table)])

    def _add_keyword(self, i: SpirvInstruction, entries: Sequence[grammar.Entry]) -> None:
        i.operands.append(Keyword("|".join(entry.name for entry in entries)))
        self._read(i, [kind for entry in entries for kind in entry.operands])

    def _string(self, i: SpirvInstruction) -> str:
        data = bytearray()
        while self._words:
            piece = self._words.pop().to_bytes(4, "little")
            data += piece
            if 0 in piece:
                return data.partition(b"\0")[0].decode(errors="replace")
        raise _MalformedError(f"is an {i.opcode} whose string has no end")

    def _pair_cases(self, switch: SpirvInstruction) -> None:
        """Words that make no whole case stay as numbers, for the translator to refuse."""
        selector = self._by_result.get(switch.ids[0])
        type = self._by_result.get(selector.type) if selector else None
        is_wide = type is not None and type.opcode == "OpTypeInt" and type.numbers[0] > 32
        size = 3 if is_wide else 2
        words = switch.numbers
        if len(words) % size == 0:
            del switch.operands[2:]
            for start in range(0, len(words), size):
                *value, label = words[start : start + size]
                switch.operands += [joined(value), Id(label)]


def _unknown(name: str, others: dict[int, grammar.Entry]) -> grammar.Entry:
    """If others of its kind have operands, whatever follows may be its own."""
    return grammar.Entry(name, ("n*",) if any(each.operands for each in others.values()) else ())


def joined(words: Sequence[int]) -> int:
    """A number of several words, of which the lowest comes first."""
    return int.from_bytes(struct.pack(f"<{len(words)}I", *words), "little")
