"""A program's sources and headers as files of one folder, which build wherever that is moved."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import NamedTuple

from backend.base.reading import encode_text
from backend.base.sources import BITCODE_MAGIC
from gbetui.document.model import Document, FileKind
from gbetui.run.launch_files.build import include_folders, with_include_folders

_SUFFIXES = {
    FileKind.OPENCL: ".cl",
    FileKind.LLVM: ".ll",
    FileKind.SPIRV: ".spv",
    FileKind.GBE: ".gbe",
    FileKind.ASSEMBLY: ".asm",
    FileKind.BINARY: ".bin",
    FileKind.RAW: ".raw",
}
_CPP_SUFFIX = ".clcpp"
_CLIMBING_NAME = re.compile(r'["<][^"<>\n]*\.\./[^"<>\n]*[">]')
_ABSOLUTE_NAME = re.compile(r'(?<=["<])/[^"<>\n]+(?=[">])')


class ProgramFiles(NamedTuple):
    """Names are relative to the capture's folder, but those in `options` to the first source's."""

    sources: list[str]
    texts: dict[str, bytes]
    binaries: dict[str, bytes]
    folders: list[str]  # that includes are looked for in
    options: tuple[str, ...]


def program_files(document: Document) -> ProgramFiles:
    parts = {each.path: each.content for each in document.inputs}
    if not parts:
        is_text = document.path in document.sources and not document.is_disassembled(document.path)
        parts = {document.path: document.sources[document.path] if is_text else document.data}
    has_headers = any(document.kind_of(path) is FileKind.OPENCL for path in parts)
    headers = {
        _absolute(path): text
        for path, text in document.sources.items()
        if has_headers and path not in parts
    }
    options = document.settings.options
    texts = [each for each in (*parts.values(), *headers.values()) if isinstance(each, str)]
    layout = _Layout([*map(_absolute, parts)], headers, options, _climb([*texts, *options]))

    contents: dict[str, str | bytes] = {layout.place(path): text for path, text in headers.items()}
    sources = []
    for path, content in parts.items():
        name = layout.place(_absolute(path).with_name(_file_name(document, path, content)))
        while name in contents:
            name = os.path.join(os.path.dirname(name), "_" + os.path.basename(name))
        contents[name] = content
        sources.append(name)
    written = {
        name: encode_text(layout.without_absolute_names(content))
        for name, content in contents.items()
        if isinstance(content, str)
    }
    binaries = {name: each for name, each in contents.items() if isinstance(each, bytes)}
    words = layout.options(start=os.path.dirname(sources[0]) or ".")
    return ProgramFiles(sources, written, binaries, layout.searched_folders(), words)


def plain_name(text: str) -> str:
    """One that any file system takes."""
    return re.sub(r"[^\w.-]+", "_", text, flags=re.ASCII)[:80].lstrip(".-") or "_"


def _file_name(document: Document, path: str, content: str | bytes) -> str:
    suffix = _SUFFIXES[document.kind_of(path)]
    if path.lower().endswith(_CPP_SUFFIX):
        suffix = _CPP_SUFFIX
    if isinstance(content, bytes) and content.startswith(BITCODE_MAGIC):
        suffix = ".bc"
    return plain_name(PurePath(path).stem) + suffix


def _absolute(path: str) -> PurePath:
    return PurePath(os.path.abspath(path))


def _climb(texts: Iterable[str]) -> int:
    """The most folders that an include, such as "../../x.h", goes up."""
    names = (name for text in texts for name in _CLIMBING_NAME.findall(text))
    return max((name.count("../") for name in names), default=0)


class _Layout:
    """Files keep their places within each tree that includes can move about in.

    The first source's tree becomes the capture's folder, and the others go under `headers`.
    """

    def __init__(
        self,
        sources: Sequence[PurePath],
        headers: Mapping[PurePath, str],
        options: Sequence[str],
        climb: int,
    ) -> None:
        def lifted(folder: PurePath) -> PurePath:
            return [folder, *folder.parents][: climb + 1][-1]

        self._headers = headers
        self._options = options
        self._has_absolute_names = False
        trees = [lifted(path.parent) for path in (*sources, *headers)]
        for folder in map(_absolute, include_folders(options)):
            if any(header.is_relative_to(lifted(folder)) for header in headers):
                trees.append(lifted(folder))
        outermost = [min(filter(tree.is_relative_to, trees)) for tree in trees]
        self._places = {
            tree: os.path.join("headers", str(number)) if number else ""
            for number, tree in enumerate(dict.fromkeys(outermost))
        }

    def place(self, path: PurePath) -> str:
        """Empty for what lies in none of the trees."""
        for tree, place in self._places.items():
            if path.is_relative_to(tree):
                return str(PurePath(place, path.relative_to(tree)))
        return ""

    def without_absolute_names(self, text: str) -> str:
        """A header that is named in full is then found from the capture's folder."""

        def renamed(name: re.Match[str]) -> str:
            if _absolute(name[0]) not in self._headers:
                return name[0]
            self._has_absolute_names = True
            return self.place(_absolute(name[0]))

        return _ABSOLUTE_NAME.sub(renamed, text)

    def searched_folders(self) -> list[str]:
        places = (self.place(_absolute(folder)) for folder in include_folders(self._options))
        return [*filter(None, places)] if self._headers else []

    def options(self, start: str) -> tuple[str, ...]:
        """Call it last. A folder that gave no header is left out."""

        def moved(folder: str) -> str | None:
            place = self.place(_absolute(folder))
            return os.path.relpath(place, start) if place and self._headers else None

        words = with_include_folders([*map(self.without_absolute_names, self._options)], moved)
        return (*words, "-I", os.path.relpath(".", start)) if self._has_absolute_names else words
