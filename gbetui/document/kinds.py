"""Telling what a file holds, from its name and its content."""

import re
from pathlib import PurePath

from backend.base.errors import Error, Location
from backend.base.reading import decode_text
from backend.base.sources import BITCODE_MAGIC, SPIRV_MAGICS
from backend.encode.binaries import is_container
from gbetui.document.model import FileKind

_TEXT_SUFFIXES = {
    ".cl": FileKind.OPENCL,
    ".clcpp": FileKind.OPENCL,
    ".ocl": FileKind.OPENCL,
    ".c": FileKind.OPENCL,
    ".h": FileKind.OPENCL,
    ".ll": FileKind.LLVM,
    ".gbe": FileKind.GBE,
    ".asm": FileKind.ASSEMBLY,
    ".s": FileKind.ASSEMBLY,
}
_BINARY_SUFFIXES = (".bin", ".dat", ".gen", ".krn", ".raw")
_CONTAINER_SUFFIXES = (".zebin", ".elf")
_SPIRV_TEXT = re.compile(rb"(\s*;.*\n)*+\s*OpCapability\s")

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1f]")
_WORD = re.compile(r"[a-zA-Z]{3}")
_SIGNS = {  # for text whose name says nothing; the first that fits
    FileKind.GBE: r"(?m)^\.decl_function\b",
    FileKind.LLVM: r"(?m)^(target triple =|define [^\n@]*@)",
    FileKind.OPENCL: r"(?m)^[^/\n]*\b(__)?kernel\b",
    FileKind.ASSEMBLY: r"\(\d+(\|M\d+)?\)[ \t]+(\(|r[\d\[]|null|acc|a0|f\d)",
}


def is_source_name(path: str) -> bool:
    return PurePath(path).suffix.lower() in (*_TEXT_SUFFIXES, ".spv")


def identify(path: str, data: bytes) -> tuple[FileKind, str]:
    """The kind of file, and its text if it is a text file."""
    place = Location(path)
    suffix = PurePath(path).suffix.lower()
    if not data:
        raise Error("the file is empty", place)
    if data.startswith(SPIRV_MAGICS):
        return FileKind.SPIRV, ""
    if suffix == ".spv" or _SPIRV_TEXT.match(data):
        raise _not_spirv(data, place)
    if data.startswith(BITCODE_MAGIC):
        return FileKind.LLVM, ""
    if suffix == ".bc":
        raise Error("this is not LLVM bitcode, though its name says so", place)
    text = None if is_container(data) or suffix in _BINARY_SUFFIXES else _text_of(data)
    named = _TEXT_SUFFIXES.get(suffix)
    if text is None and named:
        raise Error(f"this is a binary file, though its name says {named.description}", place)
    if is_container(data) or suffix in _CONTAINER_SUFFIXES:
        return FileKind.BINARY, ""
    if text is None:
        return FileKind.RAW, ""
    if not text.strip():
        raise Error("the file is empty", place)
    guesses = (kind for kind, sign in _SIGNS.items() if re.search(sign, text))
    return named or next(guesses, FileKind.OPENCL), text


def _not_spirv(data: bytes, place: Location) -> Error:
    if _SPIRV_TEXT.match(data):
        return Error("this is SPIR-V as text; make a binary of it with spirv-as", place)
    return Error("this is not SPIR-V, though its name says so", place)


def _text_of(data: bytes) -> str | None:
    if data.find(b"\0") == len(data) - 1 > 1:  # Intel's tools dump a source with its C string's end
        data = data[:-1]
    text = decode_text(data)
    if text is None:
        return None
    if b"\0" in data and text.strip() and not _WORD.search(text):  # much can be read as UTF-16
        return None
    # A tenth of random bytes are control characters. Real text holds a stray one at most.
    start = text[:4096]
    return None if len(_CONTROL_CHARACTER.findall(start)) > max(4, len(start) // 20) else text
