"""The help page of any screen."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, zip_longest

from gbetui.app.actions import Action
from gbetui.model.sheet import Sheet, Viewport
from gbetui.model.spans import Span, Spans, padded, paragraph

_COLUMN = 60


def help_sheet(
    sections: Mapping[str, Sequence[Action]], signs: Sequence[tuple[str, str]], viewport: Viewport
) -> Sheet:
    """In two columns, if there is room for them and one would scroll."""
    entries = {
        title: [(each.shown_keys or "(palette)", each.description) for each in actions]
        for title, actions in sections.items()
    }
    entries["Signs"] = [*signs]
    one_column = [line for block in _blocks(entries, viewport.width) for line in block]
    if viewport.width < 2 * _COLUMN or len(one_column) <= viewport.height:
        return Sheet(one_column)
    blocks = _blocks(entries, _COLUMN)
    lines = [line for block in blocks for line in block]
    middle = min(accumulate(map(len, blocks)), key=lambda end: abs(2 * end - len(lines)))
    pairs = zip_longest(lines[:middle], lines[middle:], fillvalue=[Span("")])
    return Sheet([[*padded(left, _COLUMN + 1), *right] for left, right in pairs])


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
