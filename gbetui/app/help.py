"""The help page."""

from itertools import zip_longest

from gbetui.app.actions import SECTIONS, Action
from gbetui.inspectors.sheet import Room, Sheet
from gbetui.spans import Span, Spans, text_of

_KEY_COLUMNS, _COLUMN = 15, 60
_SIGNS = (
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


def help_sheet(room: Room) -> Sheet:
    sections = {**SECTIONS, "Signs": [Action(sign, "", meaning) for sign, meaning in _SIGNS]}
    lines: list[Spans] = []
    starts = []
    for title, actions in sections.items():
        starts.append(len(lines))
        lines.append([Span(title, "accent bold")])
        for action in actions:
            lines.append(
                [Span(action.shown_keys.ljust(_KEY_COLUMNS), "label"), Span(action.description)]
            )
        lines.append([])
    if room.width < 2 * _COLUMN:
        return Sheet(lines)
    middle = min(starts, key=lambda start: abs(2 * start - len(lines)))
    pairs = zip_longest(lines[:middle], lines[middle:], fillvalue=[Span("")])
    return Sheet([[*a, Span(" " * (_COLUMN - len(text_of(a)))), *b] for a, b in pairs])
