"""The help of any screen: one page with the keys and the signs that apply now."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest

from gbetui.model.keymap import MENU, Action, KeyMap, Need, shown_key
from gbetui.model.sheet import Sheet, Viewport
from gbetui.model.spans import Span, Spans, padded, paragraph

_GAPS = 2  # between the keys and their meaning
_MAX_KEY_COLUMNS = 11  # further keys of the same command are left out

Entries = Sequence[tuple[str, str]]


def help_sheet(keys: KeyMap, situation: Need, signs: Entries, viewport: Viewport) -> Sheet:
    """The menu shows its own keys, so they are listed only where there is room to spare."""
    lines = _columns(_direct_keys(keys.offered(situation)), viewport.width)
    if signs:
        lines += [_title("Signs", viewport.width), *_columns(signs, viewport.width)]
    menu = [
        (f"{keys.keys_for('menu')} {item.key}", item.label + " ▸" * item.is_group)
        for item in keys.menu(MENU, situation)
    ]
    more = [_title("Menu", viewport.width), *_columns(menu, viewport.width)]
    return Sheet(lines + more if len(lines + more) <= viewport.height else lines)


def _title(text: str, width: int) -> Spans:
    return [Span(f"{text} ", "bold"), Span("─" * (width - len(text) - 1), "muted")]


def _direct_keys(actions: Iterable[Action]) -> Entries:
    by_label: dict[str, list[list[str]]] = {}
    for action in actions:
        if direct := [shown_key(keys) for keys in action.sequences if " " not in keys]:
            by_label.setdefault(action.label, []).append(direct)
    return [(_joined(keys), label) for label, keys in by_label.items()]


def _joined(keys_of_each: list[list[str]]) -> str:
    """The first key of each command, then the second of each, while they fit."""
    text = ""
    for keys in zip(*keys_of_each, strict=False):
        modifier = keys[0][: keys[0].find("+") + 1]
        names = ("/" if modifier else " ").join(key.removeprefix(modifier) for key in keys)
        longer = f"{text}  {modifier}{names}".strip()
        if text and len(longer) > _MAX_KEY_COLUMNS:
            break
        text = longer
    return text


def _columns(entries: Entries, width: int) -> list[Spans]:
    """As many as fit with no line wrapped."""
    widest = sum(max(map(len, texts)) for texts in zip(*entries, strict=True)) + _GAPS
    count = max((width + 1) // (widest + 1), 1) if entries else 1
    column_width = (width + 1) // count
    rows = max(-(-len(entries) // count), 1)
    parts = [entries[start : start + rows] for start in range(0, len(entries), rows)]
    columns = [_column(part, column_width - 1) for part in parts]
    return [
        [*(span for cell in cells for span in padded(cell, column_width)), *last]
        for *cells, last in zip_longest(*columns, fillvalue=[Span("")])
    ]


def _column(entries: Entries, width: int) -> list[Spans]:
    key_columns = max(len(keys) for keys, _ in entries) + 2
    lines = []
    for keys, meaning in entries:
        lead = [Span(keys.ljust(key_columns), "accent bold")]
        lines += paragraph(meaning, width, lead=lead, hanging=True)
    return lines
