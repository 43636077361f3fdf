"""The inspectors that follow the program counter."""

from gbetui.debug.sights import Thread
from gbetui.document.stages import Stage
from gbetui.model.debug_state import DebugState, spelled
from gbetui.model.explorer import Explorer
from gbetui.model.sheet import DisplayOptions, Inspector, Sheet, Viewport
from gbetui.model.spans import Span, Spans, clickable, shortened, text_of
from gbetui.views.inspectors.findings import explanation
from gbetui.views.inspectors.lanes import history_sheet, lanes_sheet
from gbetui.views.inspectors.memory import memory_sheet
from gbetui.views.inspectors.operands import operands_sheet
from gbetui.views.inspectors.pictures import Picture, pictures_sheet
from gbetui.views.inspectors.regions import regions_sheet
from gbetui.views.inspectors.register_file import register_file_sheet


def state_sheet(
    inspector: Inspector,
    scene: DebugState,
    explorer: Explorer,
    look: DisplayOptions,
    room: Viewport,
) -> Sheet | None:
    """None for an inspector that has nothing to add to what it shows without a debugger."""
    match inspector:
        case Inspector.LANES:
            return lanes_sheet(scene, room)
        case Inspector.HISTORY:
            return history_sheet(scene, look.history, look.value, room)
        case Inspector.REGIONS if _is_at_counter(scene, explorer):
            return operands_sheet(scene, room)
        case Inspector.REGIONS:
            words = Span("lane numbers; t runs here", "warning", "run_to_cursor")
            return regions_sheet(explorer, room)._replace(caption=[words])
        case Inspector.VALUES:
            return register_file_sheet(scene, explorer, look.suffix, room)
        case Inspector.MEMORY:
            return memory_sheet(scene, look.memory, look.suffix, room)
        case Inspector.STOPS:
            return stops_sheet(scene, room)
        case Inspector.PICTURE:
            images = [
                Picture(name, memory.data, scene.row_lengths.get(name, 0))
                for name, memory in scene.memories.items()
            ]
            return pictures_sheet(images, look.has_colour, room)
    return None


def _is_at_counter(scene: DebugState, explorer: Explorer) -> bool:
    position = scene.thread.position
    running = Stage.REGS if scene.code.words else Stage.SELECT
    if position is None or scene.effect is None:
        return False
    return scene.code.row_of[position] in explorer.rows_at_cursor(running)


_ROLES = {"error": "error bold", "finding": "error bold", "finished": "good bold"}


def status_line(scene: DebugState, width: int) -> tuple[Spans, Spans]:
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


_NO_POINTS = "b sets a breakpoint, I one with a condition, and * a watchpoint."


def stops_sheet(scene: DebugState, room: Viewport) -> Sheet:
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


def _thread_line(scene: DebugState, thread: Thread) -> Spans:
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
