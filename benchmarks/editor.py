"""What a typed key costs in the playground's editor and in Textual's TextArea.

`python -m benchmarks.editor`. Each widget stands alone in an app of 200x50. Times are CPU time.
"""

import argparse
import asyncio
import time
from collections.abc import Callable

from textual.app import App
from textual.widget import Widget
from textual.widgets import TextArea

from benchmarks.startup import LONG, SHORT
from benchmarks.terminal import COLUMNS, ROWS
from gbetui.model.playground.editor import Editor
from gbetui.views.editor_pane import EditorPane

_LINE = "add (8) r2.0<1>:d r4.0<8;8,1>:d r5.0<8;8,1>:d\n"
_KEYS = 20

Typing = tuple[Widget, Callable[[], object]]  # a widget, and what types a key into it


def _ours(text: str) -> Typing:
    def type_key() -> None:
        pane.editor.insert("x")
        pane.redraw()

    pane = EditorPane(Editor(text))
    pane.styles.height = ROWS
    return pane, type_key


def _textuals(text: str) -> Typing:
    area = TextArea(text, soft_wrap=False, show_line_numbers=True)
    return area, lambda: area.insert("x")


async def _key_seconds(make: Callable[[str], Typing], lines: int) -> float:
    app: App[None] = App()
    async with app.run_test(size=(COLUMNS, ROWS)) as pilot:
        widget, type_key = make(_LINE * lines)
        await app.mount(widget)
        await pilot.pause(0.5)
        started = time.process_time()
        for _ in range(_KEYS):
            type_key()
            await pilot.pause(0.02)
        return (time.process_time() - started) / _KEYS


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    for lines in (SHORT, LONG):
        ours = asyncio.run(_key_seconds(_ours, lines))
        peer = asyncio.run(_key_seconds(_textuals, lines))
        print(
            f"{lines:6,} lines: ours {ours * 1000:.1f} ms, TextArea {peer * 1000:.1f} ms, "
            f"{peer / ours:.0f} times as long"
        )


if __name__ == "__main__":
    main()
