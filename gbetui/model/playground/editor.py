"""Lines of text with a caret, and their undo history.

Textual's TextArea takes longer for a key the longer its text is (see benchmarks/editor.py), and
turns a form feed or U+0085 in a comment into a line end, which would be saved.
"""

import re
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

_MAX_UNDOS = 300
_WORD_BEFORE = re.compile(r"\w+|[^\w\s]+|^")
_WORD_AFTER = re.compile(r"\s*(\w+|[^\w\s]+|$)")

Lines = tuple[str, ...]


class _State(NamedTuple):
    lines: Lines
    row: int
    column: int


def lines_of(text: str) -> Lines:
    return tuple(re.split(r"\r\n?|\n", text))


def row_before(row: int, lines: Sequence[str], earlier: Sequence[str]) -> int | None:
    """Where a row was in an earlier text, given edits in one place. None for a new row."""
    if lines is earlier:
        return row
    growth = len(lines) - len(earlier)
    if not growth or lines[: row + 1] == earlier[: row + 1]:
        return row
    if row >= growth and lines[row:] == earlier[row - growth :]:
        return row - growth
    return None


class Editor:
    def __init__(self, text: str, row: int = 0) -> None:
        self.lines = lines_of(text)
        self.row = 0
        self.column = 0
        self._wanted_column = 0  # kept while the caret passes shorter lines
        self._past: deque[_State] = deque(maxlen=_MAX_UNDOS)
        self._future: deque[_State] = deque()
        self._gesture = ""  # edits of one gesture in a row are undone together
        self._cut_lines: Lines = ()
        self.go_to_row(row)

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    @property
    def line(self) -> str:
        return self.lines[self.row]

    @property
    def indent(self) -> str:
        return self.line[: len(self.line) - len(self.line.lstrip())]

    # The caret

    def go_to(self, row: int, column: int) -> None:
        self.row = max(min(row, len(self.lines) - 1), 0)
        self.column = max(min(column, len(self.line)), 0)
        self._wanted_column = self.column
        self._gesture = ""

    def go_to_row(self, row: int) -> None:
        """To its first word."""
        self.go_to(row, 0)
        self.go_to(row, len(self.indent))

    def move_down(self, rows: int) -> None:
        wanted = self._wanted_column
        self.go_to(self.row + rows, wanted)
        self._wanted_column = wanted

    def move_sideways(self, direction: int, by_word: bool = False) -> None:
        self.go_to(*self._neighbour(direction, by_word))

    def move_to_line_edge(self, direction: int) -> None:
        """To the left, that is the first word and then the first column."""
        start = 0 if self.column == len(self.indent) else len(self.indent)
        self.go_to(self.row, len(self.line) if direction > 0 else start)

    def move_to_edge(self, direction: int) -> None:
        self.move_down(direction * len(self.lines))

    def _neighbour(self, direction: int, by_word: bool = False) -> tuple[int, int]:
        """The place to the left or to the right of the caret."""
        row = self.row
        column = self.column
        line = self.line
        if direction < 0 and column == 0:
            return (row - 1, len(self.lines[row - 1])) if row else (0, 0)
        if direction > 0 and column == len(line):
            return (row + 1, 0) if row + 1 < len(self.lines) else (row, column)
        if not by_word:
            return row, column + direction
        if direction < 0:
            return row, [*_WORD_BEFORE.finditer(line[:column].rstrip())][-1].start()
        word = _WORD_AFTER.match(line, column)
        return row, word.end() if word else column

    # Edits

    def replace(
        self, start: tuple[int, int], end: tuple[int, int], text: str, gesture: str = ""
    ) -> None:
        """The caret ends after the new text."""
        (first, left), (last, right) = sorted((start, end))
        *whole, open_end = lines_of(self.lines[first][:left] + text)
        new = (*whole, open_end + self.lines[last][right:])
        if new != self.lines[first : last + 1]:
            if not gesture or gesture != self._gesture:
                self._past.append(self._state)
            self._future.clear()
            self.lines = self.lines[:first] + new + self.lines[last + 1 :]
        self.go_to(first + len(whole), len(open_end))
        self._gesture = gesture

    def insert(self, text: str) -> None:
        here = self.row, self.column
        is_in_word = len(text) == 1 and not text.isspace()
        self.replace(here, here, text, "typing" if is_in_word else "")

    def replace_head(self, text: str) -> None:
        """Takes a text that differs only near its top. The caret stays on its line."""
        row = self.row + text.count("\n") + 1 - len(self.lines)
        column = self.column
        self.replace((0, 0), (len(self.lines) - 1, len(self.lines[-1])), text)
        self.go_to(row, column)

    def break_line(self) -> None:
        self.insert("\n" + self.indent[: self.column])

    def erase(self, direction: int, by_word: bool = False) -> None:
        self.replace((self.row, self.column), self._neighbour(direction, by_word), "", "erasing")

    def cut_line(self) -> None:
        """Lines that are cut one after the other are put back together."""
        earlier = self._cut_lines if self._gesture == "cutting" else ()
        self._cut_lines = (*earlier, self.line)
        is_last = self.row + 1 == len(self.lines)
        end = (self.row, len(self.line)) if is_last else (self.row + 1, 0)
        self.replace((self.row, 0), end, "", "cutting")

    def put_lines(self) -> bool:
        """Above the caret's line. False if none were cut."""
        self.replace((self.row, 0), (self.row, 0), "".join(f"{x}\n" for x in self._cut_lines))
        return bool(self._cut_lines)

    def duplicate_line(self) -> None:
        end = (self.row, len(self.line))
        column = self.column
        self.replace(end, end, f"\n{self.line}")
        self.go_to(self.row, column)

    def undo(self) -> bool:
        return self._travel(self._past, self._future)

    def redo(self) -> bool:
        return self._travel(self._future, self._past)

    def _travel(self, ahead: deque[_State], behind: deque[_State]) -> bool:
        if not ahead:
            return False
        behind.append(self._state)
        self.lines, row, column = ahead.pop()
        self.go_to(row, column)
        return True

    @property
    def _state(self) -> _State:
        return _State(self.lines, self.row, self.column)
