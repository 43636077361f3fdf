"""Where each thread of the group stands, and where the session will stop."""

from gbetui.debug.sights import Thread
from gbetui.model.sheet import Room, Sheet
from gbetui.model.spans import Span, Spans, clickable
from gbetui.views.inspectors.findings import explanation
from gbetui.views.inspectors.state.scene import Scene, spelled

_NO_POINTS = "b sets a breakpoint, I one with a condition, and * a watchpoint."


def stops_sheet(scene: Scene, room: Room) -> Sheet:
    lines = [
        [Span(point.description, "label"), Span("  remove", "comment", f"remove_point({number})")]
        for number, point in enumerate(scene.points)
    ]
    lines = lines or [[Span(_NO_POINTS, "muted")]]
    lines += explanation(scene.findings, room.width)
    own = len(lines) + scene.thread.index
    lines += [_thread_line(scene, thread) for thread in scene.threads]
    caption = [Span(f"group {scene.thread.group}, J next thread", "muted", "next_thread")]
    return Sheet(lines, caption, max(own + 2 - room.height, 0))


def _thread_line(scene: Scene, thread: Thread) -> Spans:
    items = [item for item in thread.work_items if item is not None]
    who = f"{scene.noun}s {spelled(items[0])} to {spelled(items[-1])}"
    line = [
        Span("▶ " if thread.index == scene.thread.index else "  ", "bold"),
        Span(f"thread {thread.index:<3}", "accent bold"),
        Span(f"{who:<28} "),
        Span(f"{thread.state:<14}", "warning" if "barrier" in thread.state else "muted"),
        Span("" if thread.position is None else scene.where(thread.position)),
    ]
    return clickable(line, f"thread({thread.index})")
