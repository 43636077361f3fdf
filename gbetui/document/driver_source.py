"""A document's OpenCL C as another compiler is given it: a driver's, or ocloc."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from backend.base.errors import Error
from backend.base.reading import decode_text, read_bytes
from backend.device.records import SourceProgram
from gbetui.document.model import Document

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)', re.MULTILINE)


def driver_name(document: Document) -> str:
    """What a driver's messages call the file."""
    return re.sub(r"[^\w.-]", "_", os.path.basename(document.path))


def driver_source(document: Document) -> SourceProgram:
    """Drivers split their options in different ways, so macros go into the text."""
    directives = []
    options = []
    folders = [os.path.dirname(document.path)]
    words = iter(document.settings.options)
    for word in words:
        if not word.startswith(("-D", "-U", "-I")):
            options.append(word)
            continue
        value = word[2:] or next(words, "")
        name, has_body, body = value.partition("=")
        if word.startswith("-I"):
            folders.append(value)
        elif word.startswith("-D"):
            directives.append(f"#define {name} {body if has_body else 1}")
        else:
            directives.append(f"#undef {name}")
    if not any(option.startswith("-cl-std=") for option in options):
        is_cpp = document.path.lower().endswith(".clcpp")
        options.append("-cl-std=CLC++" if is_cpp else "-cl-std=CL1.2")
    name = driver_name(document)
    text = "\n".join([*directives, f'#line 1 "{name}"', document.sources[document.path]])
    return SourceProgram(text, tuple(options), tuple(folders))


def with_includes(path: str, text: str, folders: Sequence[str]) -> dict[str, str]:
    """The file, then those that it may include, by name. Conditions are not evaluated."""
    sources = {path: text}
    seen = {os.path.realpath(path)}
    waiting = [path]
    while waiting:
        file = waiting.pop(0)
        for name in _INCLUDE.findall(sources[file]):
            places = (os.path.join(folder, name) for folder in (os.path.dirname(file), *folders))
            found = next(filter(os.path.isfile, places), None)
            if found is None or os.path.realpath(found) in seen:
                continue
            seen.add(os.path.realpath(found))
            with suppress(Error):  # the compiler says so, if it needs the file
                sources[found] = decode_text(read_bytes(Path(found))) or ""
                waiting.append(found)
    return sources
