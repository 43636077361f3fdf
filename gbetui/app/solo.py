"""The app with one of its side screens alone. Leaving that screen ends it."""

from collections.abc import Callable

from textual.screen import Screen

from gbetui.app.application import Application


class SoloApplication(Application):
    def __init__(self, make_screen: Callable[[], Screen[None]], theme: str = "dark") -> None:
        super().__init__(theme=theme)
        self._make_screen = make_screen

    def get_default_screen(self) -> Screen[None]:
        return self._make_screen()
