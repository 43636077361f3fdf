"""The debugger's status line, and the inspectors that follow the program counter."""

import re
from collections.abc import Iterator

from backend.base.errors import Error
from backend.base.wording import counted
from gbetui.debug.records import ThreadView
from gbetui.document.settings import Stage
from gbetui.model.debug_state import DebugState, spelled
from gbetui.model.explorer import Explorer, Focus
from gbetui.model.keys import keys_for
from gbetui.model.sheet import DisplayOptions, Inspector, Sheet, Viewport
from gbetui.model.spans import Span, Spans, clickable, paragraph, width_of
from gbetui.views.inspectors.findings import explanation
from gbetui.views.inspectors.lanes import history_sheet, lanes_sheet
from gbetui.views.inspectors.memory import memory_sheet
from gbetui.views.inspectors.operands import operands_sheet
from gbetui.views.inspectors.pictures import Picture, Touches, pictures_sheet
from gbetui.views.inspectors.regions import regions_sheet
from gbetui.views.inspectors.register_file import register_file_sheet

_WHO = re.compile(r"^(work-item|lane) (\d+|\([\d, ]+\)) ")  # the line has named it already
_ROLES = {"error": "error bold", "finding": "error bold", "finished": "good bold"}


def state_sheet(
    inspector: Inspector,
    state: DebugState,
    explorer: Explorer,
    options: DisplayOptions,
    area: Viewport,
) -> Sheet | None:
    """None for an inspector that has nothing to add to what it shows without a debugger."""
    match inspector:
        case Inspector.LANES:
            return lanes_sheet(state, area)
        case Inspector.HISTORY:
            return history_sheet(state, options.history, options.value, area)
        case Inspector.REGIONS if _is_at_counter(state, explorer):
            return operands_sheet(state, area, _operand_names(state, explorer))
        case Inspector.REGIONS:
            words = Span(
                f"no values until {keys_for('run_to_cursor')} runs here", "warning", "run_to_cursor"
            )
            return regions_sheet(explorer, area)._replace(caption=[words])
        case Inspector.VALUES:
            return register_file_sheet(state, explorer, options.suffix, area)
        case Inspector.MEMORY:
            return memory_sheet(state, options.memory, options.suffix, area)
        case Inspector.STOPS:
            return _stops_sheet(state, area)
        case Inspector.PICTURE:
            return _pictures_sheet(state, options, area)
    return None


def _pictures_sheet(state: DebugState, options: DisplayOptions, area: Viewport) -> Sheet:
    pictures = [
        Picture(name, memory.data, state.row_lengths.get(name, 0), state.images.get(name))
        for name, memory in state.memories.items()
    ]
    effect = state.effect
    touches = Touches(effect.accesses, effect.direction, state.channel) if effect else Touches()
    return pictures_sheet(pictures, options.has_colour, area, touches)


def _operand_names(state: DebugState, explorer: Explorer) -> dict[str, str]:
    instruction = state.instruction
    position = state.thread.position
    assert instruction and position is not None
    return explorer.value_names(Focus(instruction, position, (), 1))


def _is_at_counter(state: DebugState, explorer: Explorer) -> bool:
    position = state.thread.position
    running = Stage.REGS if state.code.words else Stage.SELECT
    if position is None or state.effect is None:
        return False
    return state.code.row_of[position] in explorer.rows_at_cursor(running)


def status_lines(state: DebugState, width: int) -> list[tuple[Spans, Spans]]:
    """The left and right part of each. Details give way, but the reason for the stop wraps."""
    thread = state.thread
    stop = state.stop
    followed = f" {state.noun} {spelled(state.work_item)} "
    who = Span(followed, "warning bold reverse", "choose_work_item")
    place = "has ended" if thread.position is None else f"before {state.where(thread.position)}"
    if thread.position is not None and not thread.mask >> state.channel & 1:
        place = f"is parked; its thread is {place}"
    code = Span("" if state.code.words else " on virtual registers ", "type", "switch_code")
    if state.code.unit.interface and state.code.unit.interface.tags_pointers:
        code = Span(" unoptimised build ", "type")
    whose = Span(f" thread {thread.index} of group {thread.group} ", "muted", "inspect('STOPS')")
    message = stop.message if stop.finding else _WHO.sub("", stop.message)
    if stop.finding:
        message = f"stopped at a finding, {stop.finding.rule}: {message}"
    why = "" if stop.reason == "step" else f" {message.removeprefix('is ')} "
    reason = Span(why, _ROLES.get(stop.reason, "warning"))
    count = Span(f" {counted(state.executed, 'instruction')} so far ", "muted")
    left = [who, Span(f" {place} ", "bold"), reason]
    short = [who, reason] if why else left[:2]
    forms = [(left, [code, whose, count]), (left, [code, count]), (left, [code]), (short, [code])]
    for form in forms:
        if width_of(form[0] + form[1]) <= width:
            return [form]
    words = why.strip() or place
    first, *rest = paragraph(words, width - len(code.text) - 1, reason.role, [who, Span(" ")])
    return [(first, [code]), *((line, []) for line in rest)]


def _point_lines(state: DebugState, width: int) -> Iterator[Spans]:
    for number, (point, own) in enumerate(state.points.items()):
        remove = Span("  [remove]", "comment", f"remove_point({number})")
        yield [Span(f"{point.sign} ", "error bold"), Span(point.description, "label"), remove]
        if isinstance(own, Error):
            yield from paragraph(f"cannot stop: {own.message}", width, "warning", [Span("  ")])
    if not state.points:
        keys = [keys_for(call) for call in ("breakpoint", "condition", "watch")]
        words = "No breakpoints. {} sets one, {} one with a condition, and {} a watchpoint."
        yield from paragraph(words.format(*keys), width, "muted")


def _stops_sheet(state: DebugState, area: Viewport) -> Sheet:
    lines = [*_point_lines(state, area.width)]
    lines += explanation(state.findings, area.width)
    lines.append([Span(f"Threads of work-group {state.thread.group}, and where each is", "bold")])
    own = len(lines) + state.thread.index
    lines += [_thread_line(state, thread) for thread in state.threads]
    caption = [Span(f"{keys_for('next_thread')}: next thread", "muted", "next_thread")]
    return Sheet(lines, caption, max(own + 2 - area.height, 0))


def _thread_line(state: DebugState, thread: ThreadView) -> Spans:
    items = [item for item in thread.work_items if item is not None]
    who = f"{state.noun}s {spelled(items[0])} to {spelled(items[-1])}"
    line = [
        Span("▶ " if thread.index == state.thread.index else "  ", "bold"),
        Span(f"thread {thread.index:<3}", "accent bold"),
        Span(f"{who:<28} "),
        Span(f"{thread.state:<14}", "warning" if "barrier" in thread.state else "muted"),
        Span("" if thread.position is None else state.where(thread.position)),
    ]
    return clickable(line, f"thread({thread.index})")
