"""The debugger's own line: who is followed, where it stands, and why."""

from gbetui.model.spans import Span, Spans, shortened, text_of
from gbetui.views.inspectors.state.scene import Scene, spelled

_ROLES = {"error": "error bold", "finding": "error bold", "finished": "good bold"}


def status_line(scene: Scene, width: int) -> tuple[Spans, Spans]:
    """The fullest form that fits."""
    thread = scene.thread
    stop = scene.stop
    who = Span(
        f" {scene.noun} {spelled(scene.work_item)} ", "warning bold reverse", "choose_work_item"
    )
    place = "ended" if thread.position is None else f"before {scene.where(thread.position)}"
    if thread.position is not None and not thread.mask >> scene.channel & 1:
        place = f"is parked; its thread is {place}"
    code = Span("" if scene.code.words else " virtual registers ", "type", "switch_code")
    if scene.code.unit.interface and scene.code.unit.interface.tags_pointers:
        code = Span(" unoptimised build ", "type")
    whose = Span(f" thread {thread.index} of group {thread.group} ", "muted", "inspect('STOPS')")
    why = "" if stop.reason == "step" else f" {stop.message.removeprefix(f'{who.text[1:]}is ')} "
    reason = Span(why, _ROLES.get(stop.reason, "warning"))
    count = Span(f" {scene.executed:,} simulated ", "muted")
    forms = [
        ([who, Span(f" {place} ", "bold"), reason], [code, whose, count]),
        ([who, Span(f" {place} ", "bold"), reason], [code, count]),
        ([who, Span(f" {place} ", "bold"), reason], [code]),
        ([who, reason] if why else [who, Span(f" {place} ", "bold")], [code]),
    ]
    fitting = (form for form in forms if len(text_of(form[0] + form[1])) <= width)
    room = width - len(who.text + code.text)
    return next(fitting, ([who, reason._replace(text=shortened(why, room))], [code]))
