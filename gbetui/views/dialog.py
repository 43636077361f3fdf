"""A screen that takes one line of typing."""

from textual import events
from textual.screen import ModalScreen

from gbetui.model.spans import Span, Spans


class Dialog(ModalScreen[str | None]):
    """The app hands it each key directly. Through Textual's queues, keys typed ahead get lost."""

    def __init__(self, text: str = "") -> None:
        super().__init__()
        self.text = text
        self._caret = len(text)

    def take(self, event: events.Key | events.Paste) -> None:
        before = self.text[: self._caret]
        after = self.text[self._caret :]
        match event:
            case events.Paste(text=pasted):
                before += " ".join(pasted.splitlines())
            case events.Key(key="escape"):
                self.dismiss(None)
            case events.Key(key="enter"):
                self.submit()
                return
            case events.Key(key="backspace"):
                before = before[:-1]
            case events.Key(key="delete"):
                after = after[1:]
            case events.Key(key="ctrl+u"):
                before = ""
            case events.Key(key="ctrl+w"):
                before = before[: before.rstrip().rfind(" ") + 1]
            case events.Key(key="left"):
                before, after = before[:-1], before[-1:] + after
            case events.Key(key="right"):
                before = before + after[:1]
                after = after[1:]
            case events.Key(key="home" | "ctrl+a"):
                before = ""
                after = self.text
            case events.Key(key="end" | "ctrl+e"):
                before = self.text
                after = ""
            case events.Key(is_printable=True, character=str(character)):
                before += character
        self.text = before + after
        self._caret = len(before)
        self.draw()

    def replace_text(self, text: str) -> None:
        self.text = text
        self._caret = len(text)

    def typed(self, width: int) -> Spans:
        """The text with its caret, which stays in view."""
        before = self.text[: self._caret]
        after = self.text[self._caret :] + " "
        return [
            Span(f" {before[-max(width - 3, 1) :]}"),
            Span(after[0], "reverse"),
            Span(after[1:]),
        ]

    def on_resize(self) -> None:
        self.call_after_refresh(self.draw)

    def draw(self) -> None:
        raise NotImplementedError

    def submit(self) -> None:
        raise NotImplementedError
