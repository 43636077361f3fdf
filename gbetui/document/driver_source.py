"""A document's OpenCL C as another compiler is given it: a driver's, or ocloc."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from backend.base.errors import Error
from backend.base.reading import decode_text, read_bytes
from backend.base.sources import Includes
from backend.device.records import SourceProgram

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)', re.MULTILINE)


def driver_name(path: str) -> str:
    """What a driver's messages call the file."""
    return re.sub(r"[^\w.-]", "_", os.path.basename(path))


def driver_source(
    path: str, text: str, options: Sequence[str], name: str | None = None
) -> SourceProgram:
    """Drivers split their options in different ways, so macros go into the text."""
    directives = []
    others = []
    folders = [os.path.dirname(path)]
    words = iter(options)
    for word in words:
        if not word.startswith(("-D", "-U", "-I")):
            others.append(word)
            continue
        value = word[2:] or next(words, "")
        macro, has_body, body = value.partition("=")
        if word.startswith("-I"):
            folders.append(value)
        elif word.startswith("-D"):
            directives.append(f"#define {macro} {body if has_body else 1}")
        else:
            directives.append(f"#undef {macro}")
    if not any(option.startswith("-cl-std=") for option in others):
        is_cpp = path.lower().endswith(".clcpp")
        others.append("-cl-std=CLC++" if is_cpp else "-cl-std=CL1.2")
    whole = "\n".join([*directives, f'#line 1 "{name or driver_name(path)}"', text])
    return SourceProgram(whole, tuple(others), tuple(folders))


def headers_of(path: str, text: str, folders: Sequence[str], given: Includes) -> dict[str, str]:
    """Those that a file may include, by name. Conditions are not evaluated."""
    hiding = {os.path.abspath(name): header for name, header in given}
    seen = {os.path.realpath(path)}
    headers = {}
    waiting = [(path, text)]
    while waiting:
        file, content = waiting.pop(0)
        for name in _INCLUDE.findall(content):
            places = (os.path.join(folder, name) for folder in (os.path.dirname(file), *folders))
            there = (at for at in places if os.path.abspath(at) in hiding or os.path.isfile(at))
            found = next(there, None)
            if found is None or os.path.realpath(found) in seen:
                continue
            seen.add(os.path.realpath(found))
            with suppress(Error):  # the compiler says so, if it needs the file
                header = hiding.get(os.path.abspath(found))
                if header is None:
                    header = decode_text(read_bytes(Path(found))) or ""
                headers[found] = header
                waiting.append((found, header))
    return headers
