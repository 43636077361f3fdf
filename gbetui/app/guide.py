"""A viewer that explains the tokens of the cursor's row."""

from textual import events

from gbetui.app.viewer import Viewer
from gbetui.views.stage_pane import StagePane

_RIGHT_BUTTON = 3


class Guide(Viewer):
    def action_reference(self, pointed: tuple[str, int] | None = None) -> None:
        """`pointed` is a line of the screen, and the column in it that was clicked."""
        if explorer := self.explorer:
            from gbetui.app.screens.reference import Reference
            from gbetui.model.reference.rows import phrases_at_cursor

            screen = Reference(
                lambda: phrases_at_cursor(self.explorer or explorer), self.action_move
            )
            if pointed:
                screen.point_at(*pointed)
            self.app.push_screen(screen)

    def on_click(self, event: events.Click) -> None:
        if event.button != _RIGHT_BUTTON and not event.ctrl:
            return
        pane, region = self.get_widget_at(*event.screen_offset)
        if isinstance(pane, StagePane):
            x, y = event.screen_offset - region.offset
            # By then the pane has moved the cursor to the row.
            self.call_after_refresh(self.action_reference, (pane.draw_row(y).text, x))
