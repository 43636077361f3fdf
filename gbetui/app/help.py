"""The help page of any screen, and the signs of the main one."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, zip_longest

from gbetui.app.actions import Action
from gbetui.model.sheet import Sheet, Viewport
from gbetui.model.spans import Span, Spans, paragraph, text_of

_COLUMN = 60
SIGNS = (
    ("▶", "The cursor"),
    ("•", "What it came from, or became"),
    ("!", "A finding or an error"),
    ("▸", "A builtin's code, folded"),
    ("◆", "In a scroll bar: linked rows"),
    ("→", "The instruction that runs next"),
    ("● ◐", "A breakpoint; one with a condition"),
    ("┃", "The marked range"),
    ("112 38%", "After a run: executions, and active lanes"),
    ("14▌", "In Regs: registers in use; ▲ is the peak"),
    ("┬│┴", "In Regs: how long each operand lives"),
    ("[3 ]", "In Regions: the element of lane 3"),
    ("[8x]", "In Regions: eight lanes on one element"),
    ("(3)", "In Registers: three values share it"),
)


def help_sheet(
    sections: Mapping[str, Sequence[Action]], signs: Sequence[tuple[str, str]], room: Viewport
) -> Sheet:
    """In two columns, if there is room for them and one would scroll."""
    entries = {
        title: [(each.shown_keys or "(palette)", each.description) for each in actions]
        for title, actions in sections.items()
    }
    entries["Signs"] = [*signs]
    one_column = [line for block in _blocks(entries, room.width) for line in block]
    if room.width < 2 * _COLUMN or len(one_column) <= room.height:
        return Sheet(one_column)
    blocks = _blocks(entries, _COLUMN)
    lines = [line for block in blocks for line in block]
    middle = min(accumulate(map(len, blocks)), key=lambda end: abs(2 * end - len(lines)))
    pairs = zip_longest(lines[:middle], lines[middle:], fillvalue=[Span("")])
    return Sheet([[*a, Span(" " * (_COLUMN + 1 - len(text_of(a)))), *b] for a, b in pairs])


def _blocks(entries: Mapping[str, Sequence[tuple[str, str]]], width: int) -> list[list[Spans]]:
    key_columns = max(len(keys) for pairs in entries.values() for keys, _ in pairs) + 1
    blocks = []
    for title, pairs in entries.items():
        lines = [[Span(title, "accent bold")]]
        for keys, meaning in pairs:
            lead = [Span(keys.ljust(key_columns), "label")]
            lines += paragraph(meaning, width, lead=lead, hanging=True)
        blocks.append([*lines, []])
    return blocks
