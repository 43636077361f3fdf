"""All that a program is built from, and the binaries that hold it.

The binary of a program that was compiled here is its recipe. So a host that keeps binaries, as
pyopencl does, still gets source lines and checks, and for any target.
"""

import base64
import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from backend.base.errors import Error
from backend.base.sources import Includes, Language, SourceFile

_MAGIC = b"gbetui program\n"
_VERSION = 1
_SUFFIXES = {Language.OPENCL: "cl", Language.SPIRV: "spv"}


class BinaryType(IntEnum):
    NONE = 0
    OBJECT = 1
    LIBRARY = 2
    EXECUTABLE = 4


@dataclass(frozen=True, slots=True)
class Recipe:
    type: BinaryType
    sources: tuple[SourceFile, ...] = ()  # each with its own options and all of its headers
    link_options: tuple[str, ...] = ()
    gen_binary: bytes = b""  # or else a zebin, or one of Intel's older binaries
    # Of what the preprocessor made. It also depends on which files exist, and on the date.
    expansion: str = ""

    def to_binary(self) -> bytes:
        if self.gen_binary:
            return self.gen_binary
        fields = {
            "version": _VERSION,
            "type": self.type.name,
            "sources": [*map(_source_fields, self.sources)],
            "link_options": self.link_options,
            "expansion": self.expansion,
        }
        return _MAGIC + json.dumps(fields).encode()


def program_name(content: bytes, suffix: str, options: Sequence[str] = ()) -> str:
    """A host's source has no file. This name is the same in every run."""
    digest = hashlib.sha256(content + ascii(tuple(options)).encode())
    return f"program-{digest.hexdigest()[:8]}.{suffix}"


def source_file(
    content: str | bytes, options: Sequence[str], includes: Includes = ()
) -> SourceFile:
    """Text is OpenCL C, and bytes are SPIR-V."""
    language = Language.OPENCL if isinstance(content, str) else Language.SPIRV
    name = program_name(os.fsencode(content), _SUFFIXES[language], options)
    return SourceFile(name, language, content, tuple(options), includes)


def read_binary(data: bytes) -> Recipe:
    """Raises Error. Whatever is not one of our own is taken for Gen code."""
    if not data.startswith(_MAGIC):
        return Recipe(BinaryType.EXECUTABLE, gen_binary=data)
    try:
        fields = json.loads(data.removeprefix(_MAGIC).rstrip(b"\0"))
        if fields["version"] != _VERSION:
            raise Error(f"it is of version {fields['version']}, and this gbetui reads {_VERSION}")
        first, *others = map(_read_source, fields["sources"])
        options = tuple(map(str, fields["link_options"]))
        type = BinaryType[fields["type"]]
        return Recipe(type, (first, *others), options, expansion=str(fields["expansion"]))
    except (ValueError, LookupError, TypeError, RecursionError):
        raise Error("it is damaged") from None


def _source_fields(source: SourceFile) -> dict[str, object]:
    content = source.content
    is_text = isinstance(content, str)
    stored = content if isinstance(content, str) else base64.b64encode(content).decode()
    key = "text" if is_text else "spirv"
    return {key: stored, "options": source.options, "includes": source.includes}


def _read_source(fields: Any) -> SourceFile:
    content = str(fields["text"]) if "text" in fields else base64.b64decode(fields["spirv"])
    includes = tuple((str(name), str(text)) for name, text in fields["includes"])
    return source_file(content, [*map(str, fields["options"])], includes)
