"""Telling what a file holds, from its name and its content."""

import re
from pathlib import PurePath

from backend.base.errors import Error, UnsupportedError
from backend.base.files import decode_text
from backend.base.location import Location
from backend.encode.binaries import is_container
from gbetui.document.model import Kind

_TEXT_SUFFIXES = {
    ".cl": Kind.OPENCL,
    ".ocl": Kind.OPENCL,
    ".c": Kind.OPENCL,
    ".h": Kind.OPENCL,
    ".asm": Kind.ASSEMBLY,
    ".s": Kind.ASSEMBLY,
}
_BINARY_SUFFIXES = (".bin", ".dat", ".gen", ".krn", ".raw")
_CONTAINER_SUFFIXES = (".zebin", ".elf")
_UNSUPPORTED_SUFFIXES = {".ll": "LLVM IR", ".bc": "LLVM bitcode", ".gbe": "GBE IR"}
_UNSUPPORTED_MAGIC = {b"BC\xc0\xde": "LLVM bitcode", b"\x03\x02\x23\x07": "SPIR-V"}

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1f]")
_KERNEL_KEYWORD = re.compile(r"^[^/\n]*\b(__)?kernel\b", re.MULTILINE)
_GEN_INSTRUCTION = re.compile(r"\(\d+(\|M\d+)?\)[ \t]+(\(|r[\d\[]|null|acc|a0|f\d)")


def is_source_name(path: str) -> bool:
    return PurePath(path).suffix.lower() in _TEXT_SUFFIXES


def identify(path: str, data: bytes) -> tuple[Kind, str]:
    """The kind of file, and its text if it is a text file."""
    place, suffix = Location(path), PurePath(path).suffix.lower()
    if name := _UNSUPPORTED_SUFFIXES.get(suffix) or _UNSUPPORTED_MAGIC.get(data[:4]):
        raise UnsupportedError(
            f"{name} is not supported as input; give OpenCL C, Gen assembly or a GPU binary", place
        )
    if not data:
        raise Error("the file is empty", place)
    text = None if is_container(data) or suffix in _BINARY_SUFFIXES else _text_of(data)
    named = _TEXT_SUFFIXES.get(suffix)
    if text is None and named:
        raise Error(f"this is a binary file, though its name says {named.description}", place)
    if is_container(data) or suffix in _CONTAINER_SUFFIXES:
        return Kind.BINARY, ""
    if text is None:
        return Kind.RAW, ""
    if not text.strip():
        raise Error("the file is empty", place)
    looks_assembled = _GEN_INSTRUCTION.search(text) and not _KERNEL_KEYWORD.search(text)
    return named or (Kind.ASSEMBLY if looks_assembled else Kind.OPENCL), text


def _text_of(data: bytes) -> str | None:
    text = decode_text(data)
    if text is None:
        return None
    # A tenth of random bytes are control characters. Real text holds a stray one at most.
    start = text[:4096]
    return None if len(_CONTROL_CHARACTER.findall(start)) > max(4, len(start) // 20) else text
