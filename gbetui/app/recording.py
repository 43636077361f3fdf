"""Recording a history: the values of one thread, each time that it comes to some instructions."""

from collections.abc import Sequence

import numpy as np

from backend.sim.control import RunControl
from gbetui.app.probe import Probe
from gbetui.debug.session import Session
from gbetui.model.debug_state import ValueHistory, Visit
from gbetui.run.values import Array
from gbetui.views.inspectors.lanes import components

MAX_VISITS = 500
_OPERANDS = ("src0", "src1", "src2", "dst after")


def record(probe: Probe, positions: Sequence[int], where: str, control: RunControl) -> ValueHistory:
    """It takes a session of its own, so the user's stays where it is."""
    session = probe.new_session()
    followed = probe.session.thread
    session.follow(probe.session.work_item, control=control)
    visits = [_visit(session)] if session.position in positions else []
    while len(visits) < MAX_VISITS and not control.stop_requested:
        session.run_to(positions, control=control)
        thread = session.thread
        if thread.work_items != followed.work_items or thread.position not in positions:
            break
        if visits and visits[-1].moment == session.moment:
            break  # the step limit, or an instruction that cannot run
        visits.append(_visit(session))
    notes = {
        f"the first {len(visits)} times": len(visits) == MAX_VISITS or control.stop_requested,
        "without your edits": probe.is_edited,
    }
    note = ", ".join(words for words, applies in notes.items() if applies)
    return ValueHistory(where, followed.work_items, visits, _names(visits), note)


def _visit(session: Session) -> Visit:
    thread = session.thread
    values = {
        name: part
        for variable in session.variables()
        if variable.values is not None
        for name, part in components(variable, variable.values)
    }
    return Visit(session.moment, thread.mask, values | _operand_values(session))


def _operand_values(session: Session) -> dict[str, Array]:
    """By channel. An instruction of one lane gives its value for them all."""
    assert session.position is not None
    instruction = session.instructions[session.position]
    lanes = len(session.thread.work_items)
    effect = session.effect()
    values: dict[str, Array] = {}
    for operand in effect.operands if effect and not instruction.descriptors else ():
        is_result = operand.name == "dst"
        own = operand.after if is_result else operand.before
        if own is not None and len(own):
            by_channel = np.ma.MaskedArray(np.zeros(max(lanes, 32), own.dtype), mask=True)
            start = instruction.channel_offset
            by_channel[slice(None) if len(own) == 1 else slice(start, start + len(own))] = own
            values["dst after" if is_result else operand.name] = by_channel
    return values


def _names(visits: Sequence[Visit]) -> list[str]:
    seen: dict[str, set[bytes]] = {}
    for visit in visits:
        for name, values in visit.values.items():
            seen.setdefault(name, set()).add(values.tobytes())
    return sorted(seen, key=lambda name: (name in _OPERANDS, len(seen[name]) < 2))
