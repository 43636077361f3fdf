"""What a launch file says about the whole program: how to build it, and what to check.

The app's first frame waits for this, so a file that has none of these keys is not parsed here.
"""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from backend.base.errors import Error
from backend.base.reading import decode_text, read_bytes
from backend.base.wording import one_of
from gbetui.document.settings import COMPILERS, OWN_COMPILER, Settings, split_options
from gbetui.run.spec import LaunchError

_WIDTHS = (8, 16, 32)


class ProgramKeys(NamedTuple):
    options: tuple[str, ...] = ()
    target: str | None = None
    simd: int | None = None
    compiler: str | None = None
    linked: tuple[str, ...] = ()
    source_options: tuple[tuple[str, tuple[str, ...]], ...] = ()  # as in `Settings`
    check: bool = False
    ignore: tuple[str, ...] = ()

    def under(self, given: Settings, path: str) -> Settings:
        """The settings for that file. What is given wins, and its options are added."""
        if self == ProgramKeys():
            return given
        from gbetui.document.kinds import identify
        from gbetui.document.model import FileKind

        try:
            kind = identify(path, read_bytes(Path(path)))[0] if os.path.isfile(path) else None
        except Error:  # opening it will say why
            return given
        if kind is FileKind.RAW:
            return given._replace(target=given.target or self.target)
        if kind and not kind.is_compiled:  # a listing shares the launch file of its source
            return given
        options = self.options
        if kind not in (None, FileKind.OPENCL) and not self.linked:
            options = with_include_folders(_without_macros(options), lambda _: None)
        takes_compiler = given.compiler == OWN_COMPILER and kind not in (
            FileKind.LLVM,
            FileKind.GBE,
        )
        return given._replace(
            compiler=(self.compiler if takes_compiler else None) or given.compiler,
            options=_overridden(options, given.options),
            target=given.target or self.target,
            simd=given.simd or self.simd,
            linked=given.linked or self.linked,
            source_options=tuple(
                (file, _overridden(own, given.options)) for file, own in self.source_options
            ),
        )


_ANY_KEY = re.compile(
    rf"^[ \t\[]*[\"']?({'|'.join(ProgramKeys._fields)})[\"']?\s*[=.\]]", re.MULTILINE
)


def may_have_program_keys(path: str) -> bool:
    try:
        text = decode_text(read_bytes(Path(path))) if os.path.isfile(path) else None
    except Error:
        return False
    return bool(text and _ANY_KEY.search(text))


def program_keys(table: Mapping[str, Any], folder: str) -> ProgramKeys:
    """From the top of a launch file in that folder. Raises LaunchError."""
    from backend.isa.targets import find_target
    from gbetui.run.options import RunOptions

    def value(key: str, kind: type, wanted: str) -> Any:
        found = table.get(key, kind())
        items = found.values() if isinstance(found, dict) else found
        items = items if kind in (dict, list) and type(found) is kind else ()
        if type(found) is not kind or not all(isinstance(each, str) for each in items):
            raise LaunchError((key,), f"{key} must be {wanted}")
        return found

    def checked(key: str, work: Callable[[], Any]) -> Any:
        try:
            return work()
        except (Error, ValueError) as problem:
            raise LaunchError((key,), f"{key}: {problem}") from None

    def words(key: str, text: str) -> tuple[str, ...]:
        options = checked(key, lambda: split_options(text))
        return with_include_folders(options, lambda name: os.path.join(folder, name))

    text = value("options", str, 'text, as in options = "-DN=4 -cl-mad-enable"')
    own = value("source_options", dict, 'a table of texts, as in {"more.cl" = "-DN=4"}')
    if target := value("target", str, 'a name, as in target = "xe-lp"'):
        checked("target", lambda: find_target(target))
    simd = value("simd", int, "8, 16 or 32")
    if "simd" in table and simd not in _WIDTHS:
        raise LaunchError(("simd",), "simd must be 8, 16 or 32")
    compiler = value("compiler", str, one_of(COMPILERS))
    if compiler not in ("", *COMPILERS):
        raise LaunchError(("compiler",), f"compiler must be {one_of(COMPILERS)}")
    ignore = value("ignore", list, 'a list of checks, as in ignore = ["data-race"]')
    checked("ignore", lambda: RunOptions(ignore=frozenset(ignore)))
    linked = value("linked", list, 'a list of files, as in linked = ["more.cl"]')
    return ProgramKeys(
        options=words("options", text),
        target=target or None,
        simd=simd or None,
        compiler=compiler or None,
        linked=tuple(os.path.join(folder, name) for name in linked),
        source_options=tuple(
            (os.path.join(folder, name), words("source_options", own[name])) for name in own
        ),
        check=value("check", bool, "true or false"),
        ignore=tuple(ignore),
    )


def _paired(options: Sequence[str]) -> list[tuple[str, str]]:
    """Each option with its value. Only -D, -U and -I have one, in the same word or the next."""
    words = iter(options)
    return [
        (word[:2], word[2:] or next(words, "")) if word[:2] in ("-D", "-U", "-I") else (word, "")
        for word in words
    ]


def include_folders(options: Sequence[str]) -> list[str]:
    return [value for flag, value in _paired(options) if flag == "-I" and value]


def with_include_folders(
    options: Sequence[str], rename: Callable[[str], str | None]
) -> tuple[str, ...]:
    """A folder that is renamed to None is left out."""
    words: list[str] = []
    for flag, value in _paired(options):
        if flag != "-I" or not value:
            words.append(flag + value)
        elif (folder := rename(value)) is not None:
            words += [flag, folder]
    return tuple(words)


def _overridden(stored: Sequence[str], given: Sequence[str]) -> tuple[str, ...]:
    return *_without_macros(stored, _macro_names(given)), *given


def _macro_name(definition: str) -> str:
    return re.split("[=(]", definition)[0]


def _macro_names(options: Sequence[str]) -> set[str]:
    return {_macro_name(value) for flag, value in _paired(options) if flag in ("-D", "-U")}


def _without_macros(options: Sequence[str], names: set[str] | None = None) -> tuple[str, ...]:
    """Without those of these names, or without any."""
    return tuple(
        flag + value
        for flag, value in _paired(options)
        if flag not in ("-D", "-U") or (names is not None and _macro_name(value) not in names)
    )
