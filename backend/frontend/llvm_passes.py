"""A kernel after each of LLVM's passes. clang runs again for this, and prints what changes."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from backend.base.errors import Location
from backend.base.provenance import Line, Origin
from backend.frontend.clang import KERNEL_BODY_PREFIX, compile_opencl, user_file
from backend.frontend.llvm.module import without_metadata
from backend.frontend.options import BuildOptions

_PRINTING = ("-print-changed", "-print-inst-debug-locs", "-print-loop-func-scope")
_HEADING = re.compile(
    r"^\*\*\* IR (?:Dump (?:At Start|After (\S+) on (.*))|.*) \*\*\*$", re.MULTILINE
)
_PLACE = re.compile(r" ; (.+?):(\d+)(?::(\d+))?(?: @\[.*\])?$")
_LABEL_COMMENT = re.compile(r"\s+; preds = .*")


class LlvmPass(NamedTuple):
    name: str
    lines: tuple[Line, ...]


def llvm_passes(text: str, path: str, options: BuildOptions, kernel: str) -> Iterator[LlvmPass]:
    """First what clang emits, then every pass that ran on the kernel, with or without effect."""
    body = KERNEL_BODY_PREFIX + kernel
    flags = [*_PRINTING, f"-filter-print-funcs={kernel},{body}"]
    arguments = (*options.clang_arguments, "-w", *(w for flag in flags for w in ("-mllvm", flag)))
    log = compile_opencl(text, path, replace(options, clang_arguments=arguments)).warnings
    _, *parts = _HEADING.split(log)
    shown = body
    lines = tuple[Line, ...]()
    for name, subject, dump in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        own = _function(dump, kernel)
        if own and not any(f"@{body}(" in line for line in own):
            shown = kernel
        if found := _function(dump, shown):
            lines = tuple(_line(each, path) for each in found if "#dbg_" not in each)
            yield LlvmPass(name.removesuffix("Pass") if name else "clang", lines)
        elif name and re.search(rf"(\b{re.escape(shown)}\b|module]).* no change", subject):
            yield LlvmPass(name.removesuffix("Pass"), lines)


def _function(dump: str, name: str) -> list[str]:
    """Its lines, without the header."""
    found = re.search(rf"^define [^\n]*@{re.escape(name)}\([^\n]*\n(.*?)^}}", dump, re.M | re.S)
    return [line for line in found[1].split("\n") if line] if found else []


def _line(text: str, path: str) -> Line:
    if not text.startswith(" "):
        return Line(_LABEL_COMMENT.sub("", text))
    place = _PLACE.search(text)
    location = None
    if place and int(place[2]):
        location = Location(user_file(place[1], path), int(place[2]), int(place[3] or 0))
    bare = without_metadata(text[: place.start()] if place else text)
    return Line(bare, Origin("llvm", location=location))
