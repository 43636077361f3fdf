"""A program's sources and headers as files of one folder, which build wherever that is moved."""

import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import PurePath

from backend.base.reading import encode_text
from backend.base.sources import BITCODE_MAGIC, Language, SourceFile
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
_CLIMBING_NAME = re.compile(r'(?<=["<])[^"<>\n]*\.\./[^"<>\n]*(?=[">])')
_ABSOLUTE_NAME = re.compile(r'(?<=["<])/[^"<>\n]+(?=[">])')


class ProgramFiles:
    """Names are relative to the capture's folder. Those in options start at the first source's."""

    def __init__(self, document: Document) -> None:
        self.texts: dict[str, bytes] = {}
        self.binaries: dict[str, bytes] = {}
        self.folders: list[str] = []  # that includes are looked for in
        self.source_options: dict[str, tuple[str, ...]] = {}
        self._document = document
        self._names: dict[int, str] = {}  # by the source's number

        settings = document.settings
        is_text = document.path in document.sources and not document.is_disassembled(document.path)
        content = document.sources[document.path] if is_text else document.data
        parts = document.inputs or [SourceFile(document.path, Language.OPENCL, content)]
        self._parts = parts
        paths = {each.path for each in parts}
        headers = {path: text for path, text in document.sources.items() if path not in paths}
        # Sources that are compiled apart may mean different headers by one name.
        apart = [
            number
            for number, each in enumerate(parts)
            if each.options not in (None, settings.options) or (each.includes and len(parts) > 1)
        ]
        together = [number for number in range(len(parts)) if number not in apart]
        layout = self._add(together, headers, settings.options, "")
        layouts = {}
        for number in apart:
            part = parts[number]
            options = settings.options if part.options is None else part.options
            own_headers = headers | dict(part.includes)
            layouts[number] = self._add([number], own_headers, options, f"source-{number + 1}")
        self.sources = [self._names[number] for number in range(len(parts))]
        self.start = os.path.dirname(self.sources[0]) or os.curdir
        self.options = layout.options(self.start)
        for number, each in layouts.items():
            self.source_options[self.sources[number]] = each.options(self.start)

    def _add(
        self, numbers: list[int], known: Mapping[str, str], options: Sequence[str], folder: str
    ) -> "_Layout":
        document = self._document
        parts = [self._parts[number] for number in numbers]
        has_headers = any(document.kind_of(each.path) is FileKind.OPENCL for each in parts)
        headers = {_absolute(path): text for path, text in known.items() if has_headers}
        texts = [each.content for each in parts if isinstance(each.content, str)]
        files = [*(_absolute(each.path) for each in parts), *headers]
        searched = [*map(_absolute, include_folders(options))]
        trees = _trees(files, headers, searched, [*texts, *headers.values(), *options])
        layout = _Layout(folder, trees, headers, options)
        self.folders += layout.searched_folders()
        for path, text in headers.items():
            self.texts[layout.place(path)] = encode_text(layout.without_absolute_names(text))
        for number, part in zip(numbers, parts, strict=True):
            path = _absolute(part.path).with_name(_file_name(document, part.path, part.content))
            while (name := layout.place(path)) in self.texts or name in self.binaries:
                path = path.with_name("_" + path.name)
            if isinstance(part.content, str):
                self.texts[name] = encode_text(layout.without_absolute_names(part.content))
            else:
                self.binaries[name] = part.content
            self._names[number] = name
        return layout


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


def _trees(
    files: Sequence[PurePath],
    headers: Collection[PurePath],
    searched: Sequence[PurePath],
    texts: Iterable[str],
) -> list[PurePath]:
    """The outermost folders that includes move about in. The first holds the first file."""
    trees = [path.parent for path in files]
    trees += (each for each in searched if any(path.is_relative_to(each) for path in headers))
    climbing = {name for text in texts for name in _CLIMBING_NAME.findall(text)}
    for start in dict.fromkeys([*trees, *searched]):
        for name in sorted(climbing):
            if _absolute(os.path.join(start, name)) in headers:
                trees.append([start, *start.parents][: name.count("../") + 1][-1])
    return [*dict.fromkeys(min(filter(tree.is_relative_to, trees)) for tree in trees)]


class _Layout:
    """Files keep their places within each tree that includes can move about in.

    The first source's tree becomes `folder`, and the others go under `headers`.
    """

    def __init__(
        self,
        folder: str,
        trees: Sequence[PurePath],
        headers: Collection[PurePath],
        options: Sequence[str],
    ) -> None:
        self._headers = headers
        self._options = options
        self._has_absolute_names = False
        self._places = {
            tree: os.path.join(folder, "headers", str(number)) if number else folder
            for number, tree in enumerate(trees)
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
