"""How to open a file, and the stages that it can have.

The command line declares its options from these, so nothing slow may be imported here.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from backend.base.enums import KeyEnum
from backend.base.sources import Includes

# `asm` is the Regs stage in the form that assemblers take.
DUMP_STAGES = ("source", "llvm", "gbe", "select", "regs", "asm", "binary")
OWN_COMPILER = "gbetui"
OCLOC = "ocloc"
COMPILERS = (OWN_COMPILER, OCLOC)

# As in Intel's driver, double quotes group, and apostrophes and backslashes are plain characters.
# Apostrophes also group where a driver would fail on them.
_PIECE = re.compile(
    r"""
    (?P<space>\s+)
    | \\(")
    | "(?P<quoted>(?:\\"|[^"])*+)"
    | (?:(?<!\S)|(?<=(?<!\S)-[DIU]))'([^']*)'(?!\S)  # -D 'N=3 + 4'
    | (?<==)'((?=[^']*\s)[^']{2,})'(?!\S)  # -DN='3 + 4'
    | (?<==)('[ "]')  # a character constant
    | (?P<unclosed>"|(?<!\S)')
    | (.)
    """,
    re.VERBOSE,
)


class Settings(NamedTuple):
    options: tuple[str, ...] = ()  # OpenCL build options, one word each
    target: str | None = None  # None for the one that the file names, or else the default
    simd: int | None = None
    addressing: str = "auto"
    fault: str | None = None  # one of Beignet's, to replay
    without: tuple[str, ...] = ()  # optional passes and patterns, as `pass_names` gives them
    linked: tuple[str, ...] = ()  # the program's other sources
    compiler: str = OWN_COMPILER  # who builds OpenCL C and SPIR-V
    includes: Includes = ()  # headers whose texts are given, whatever is on disk
    # By path, the build options of each source that is compiled with its own.
    source_options: tuple[tuple[str, tuple[str, ...]], ...] = ()


def with_compiler(settings: Settings, compiler: str) -> Settings:
    """ocloc leaves behind what only our compiler can do."""
    if compiler == OCLOC:
        settings = settings._replace(addressing="auto", fault=None, without=())
    return settings._replace(compiler=compiler)


def pass_names(texts: Iterable[str]) -> tuple[str, ...]:
    """A text may hold several, between commas or spaces. Sorted, so that equal sets are equal."""
    return tuple(sorted({name for text in texts for name in text.replace(",", " ").split()}))


def split_options(text: str) -> tuple[str, ...]:
    """Build options as a driver reads them. Raises ValueError with a message for the user."""
    words: list[str] = []
    is_in_word = False
    for piece in _PIECE.finditer(text):
        if piece["unclosed"]:
            raise ValueError(f"a {piece[0]} is not closed")
        if not piece["space"]:
            content = piece[piece.lastindex or 0]
            if not is_in_word:
                words.append("")
            words[-1] += content.replace(r"\"", '"') if piece["quoted"] else content
        is_in_word = not piece["space"]
    return tuple(words)


def join_options(words: Iterable[str]) -> str:
    """The inverse of `split_options`."""
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    escaped = word.replace('"', r"\"")
    if word and not re.search(r"[\s']", word):
        return escaped
    inside = escaped.rstrip("\\")  # a last backslash would escape the closing quote
    return f'"{inside}"{escaped[len(inside) :]}'


class Stage(KeyEnum):
    """The value is the key that goes to the stage."""

    SOURCE = 1
    LLVM = 2
    GBE = 3
    SELECT = 4
    REGS = 5
    BINARY = 6

    @property
    def title(self) -> str:
        return self.name if self in (Stage.LLVM, Stage.GBE) else self.name.capitalize()
