"""A source of a program, as the compiler takes it."""

from enum import Enum, auto
from typing import NamedTuple

BITCODE_MAGIC = b"BC\xc0\xde"
SPIRV_MAGICS = (b"\x03\x02\x23\x07", b"\x07\x23\x02\x03")  # in both byte orders

# Headers with their texts, by the names that locations give them. They hide the files on disk.
Includes = tuple[tuple[str, str], ...]


class Language(Enum):
    OPENCL = auto()  # C or C++
    LLVM = auto()
    SPIRV = auto()


class SourceFile(NamedTuple):
    path: str
    language: Language
    content: str | bytes  # bytes for bitcode and SPIR-V
    options: tuple[str, ...] | None = None  # if it is compiled with others than the program's
    includes: Includes = ()
