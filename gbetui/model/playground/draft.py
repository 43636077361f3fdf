"""The text that a playground starts with, and rescuing it if the app ends unasked."""

import os
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path, PurePath
from typing import NamedTuple

from backend.base.errors import Error, Location
from backend.base.reading import encode_like, encode_text
from backend.isa.instruction import Instruction, Pipe
from backend.isa.listing import format_listing, naming_target
from backend.isa.targets import DEFAULT_TARGET, Target
from gbetui.document.model import Document, FileKind, Unit
from gbetui.document.opening import open_file
from gbetui.document.settings import Settings
from gbetui.model.keys import PLAYGROUND_KEYS

MAX_LINES = 50_000
_MAX_STEM = 40
_PACKAGE = Path(__file__).resolve().parents[2]


class Draft(NamedTuple):
    text: str
    name: str = "playground.asm"  # its launch file is looked for beside this path
    line: int = 1  # of the caret
    source: Document | None = None  # that the text was taken from
    is_own_file: bool = False  # the user's assembly, which is saved in place without a question

    def encoded(self, text: str) -> bytes:
        """What to save for an edit of it. Assembly keeps the form that its file had."""
        if self.source and self.source.kind is FileKind.ASSEMBLY and self.source.data:
            return encode_like(text, self.source.data)
        return encode_text(text.removesuffix("\n") + "\n")


_ADVICE = f"""\
// Type Gen assembly, or press {PLAYGROUND_KEYS.keys_for("select(1)")} to pick a field and nudge it.
// What breaks a rule is explained below, and {PLAYGROUND_KEYS.keys_for("fix")} fixes it.
"""
_EXAMPLE = """\
add (8) r2.0<1>:d r4.0<8;8,1>:d r5.0<8;8,1>:d
mov (8) r6.0<1>:f r2.0<2;4,0>:d
mul (8) r7.0<1>:f r6.0<8;8,1>:f 0.5:f
"""
_EXAMPLE_WITH_WAITS = """\
add ({lanes}) r2.0<1>:d r4.0<1;1,0>:d r5.0<1;1,0>:d
mov ({lanes}) r6.0<1>:f r2.0<1;1,0>:d {{{integers}@1}}
math.sqt ({lanes}) r7.0<1>:f r6.0<1;1,0>:f {{{starts_math}}}
mul ({lanes}) r8.0<1>:f r7.0<1;1,0>:f 0.5:f {{{awaits_math}}}
"""


def starter_for(target: Target) -> Draft:
    """A few instructions that are legal there, with the caret on the first."""
    code = _EXAMPLE
    if target.has_scoreboard:
        has_math_pipe = Pipe.MATH in target.pipes
        code = _EXAMPLE_WITH_WAITS.format(
            lanes=target.simd_widths[0],
            integers="I" if target.pipes else "",
            starts_math="F@1" if has_math_pipe else "@1,$0",
            awaits_math="M@1" if has_math_pipe else "$0.dst",
        )
    text = _ADVICE + code
    if target is not DEFAULT_TARGET:
        text = naming_target(text, target)
    return Draft(text, line=text.count("\n") - code.count("\n") + 1)


def draft_of(document: Document, unit: Unit | None, position: int = 0) -> Draft:
    """Assembly as it is written, even with errors; any other kernel as its listing.

    The caret starts at the instruction of that position.
    """
    path = document.path
    if document.kind is FileKind.ASSEMBLY and path in document.sources:
        text = document.sources[path]
        error = document.error
        place = unit.instructions[position].origin.location if unit else error and error.location
        draft = Draft(text, path, max(place.line, 1) if place else 1, document, _is_own(path))
    elif unit is None:
        raise document.error or Error("the file has no kernel", Location(path))
    else:
        _check_length(len(unit.instructions), path)
        code = unit.runnable.code
        text = format_listing(unit.runnable)
        rows = [row for row, item in enumerate(code) if isinstance(item, Instruction)]
        line = text.count("\n") - len(code) + rows[position] + 1
        draft = Draft(text, str(PurePath(path).with_suffix(".asm")), line, document)
    _check_length(draft.text.count("\n"), path)
    return draft


def draft_of_file(path: str, kernel: str | None, settings: Settings) -> Draft:
    """An .asm file may be empty, or not exist yet."""
    is_new = not os.path.lexists(path) or (os.path.isfile(path) and not os.path.getsize(path))
    if is_new and path.lower().endswith(".asm"):
        return Draft(
            "", path, 1, Document(path, settings, kind=FileKind.ASSEMBLY), is_own_file=True
        )
    document = open_file(path, settings)
    is_text = document.kind is FileKind.ASSEMBLY and document.error
    return draft_of(document, None if is_text else document.unit(kernel))


def _is_own(path: str) -> bool:
    """A pipe is no file to save to, and the course's files are not the user's."""
    return os.path.isfile(path) and not Path(path).resolve().is_relative_to(_PACKAGE)


def _check_length(lines: int, path: str) -> None:
    if lines > MAX_LINES:
        raise Error(f"the playground takes at most {MAX_LINES:,} lines", Location(path))


def rescue_text(text: str, name: str) -> str:
    """Writes the text to a new file in the working folder. Returns a message that says where."""
    stem = PurePath(name).stem[:_MAX_STEM]
    data = encode_text(text)
    for find_folder in (os.getcwd, tempfile.gettempdir):
        with suppress(OSError):
            path = _write_new_file(os.path.join(find_folder(), stem), data)
            return f"The playground's unsaved text is in {path}"
    return f"The playground's unsaved text could not be written to a file. It was:\n{text}"


def _write_new_file(start: str, data: bytes) -> str:
    for number in count(1):
        path = f"{start}.rescued-{number}.asm" if number > 1 else f"{start}.rescued.asm"
        with suppress(FileExistsError), open(path, "xb") as file:
            file.write(data)
            break
    return path
