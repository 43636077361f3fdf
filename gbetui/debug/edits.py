"""Changes to a paused run. Each can be made again, when the run passes its moment once more."""

from typing import Any

import numpy as np

from backend.base.errors import Error
from backend.sim.layout import TURN, ThreadState
from backend.sim.observer_layout import ANY
from backend.sim.stepping.timeline import Trap
from gbetui.debug.paused import PausedRun
from gbetui.debug.places import Bytes
from gbetui.debug.records import Place
from gbetui.run.data.values import array_of


def write_place(
    run: PausedRun, thread: int, channel: int, place: str | Place, values: object
) -> None:
    typed = run.places.parse(place)
    room_at = run.places.onwards if isinstance(place, str) else run.places.bytes_of
    room = room_at(typed.place, thread, channel)
    data = _bytes_for(run.places.name_of(place), values, typed.dtype, room.size)
    target = room[: data.size]
    if not target.flags.writeable:
        raise Error("that memory is read-only")

    def apply() -> None:
        if not run.places.is_register(typed.place):  # each checkpoint holds all registers
            run.timeline.history.save_bytes(target)
        target[:] = data

    run.timeline.edit(apply, range(target.ctypes.data, target.ctypes.data + data.size))


def write_mask(run: PausedRun, thread: int, values: object) -> None:
    """The channels run from here on, wherever they were parked. The others never run again."""
    machine = run.machine
    mask = _bytes_for("mask", values, np.dtype(np.uint32), 4).view(np.uint32).item(0)
    present = run.threads[thread].mask
    if machine.dispatch.range and mask & ~present:
        raise Error(f"the thread has only the lanes 0x{present:X}")

    def apply() -> None:
        record = machine.thread_record(thread)
        parked = machine.parked(thread)
        parked &= np.uint32(~mask & 0xFFFF_FFFF)
        parked[record["instruction"]] = 0
        record["mask"] = mask
        record["call_mask"] |= mask

    run.timeline.edit(apply)


def jump(run: PausedRun, thread: int, position: int) -> None:
    """It is the thread's turn then, even if it had ended."""
    machine = run.machine

    def apply() -> None:
        record = machine.thread_record(thread)
        fields = machine.fields
        if record["state"] == ThreadState.ENDED:
            fields["group"] = machine.group
            fields["live_threads"] += 1
        record["state"] = ThreadState.READY
        record["instruction"] = position
        fields["thread"] = thread
        fields["turn"] = TURN

    run.timeline.edit(apply)


def last_edit(run: PausedRun, write: Trap) -> int | None:
    """The moment of the last edit so far to the bytes that this trap watches."""
    moments = (
        edit.moment
        for edit in run.timeline.past_edits
        if edit.hosts.start < write.span.stop and write.span.start < edit.hosts.stop
        if write.group in (edit.group, ANY)
    )
    return max(moments, default=None)


def _bytes_for(name: str, values: Any, dtype: np.dtype[Any], room: int) -> Bytes:
    """Numbers, their text as `--reg` takes it, or bytes."""
    try:
        if isinstance(values, bytes):
            array = np.frombuffer(values, np.uint8)
        elif isinstance(values, np.ndarray | np.generic) and values.dtype == dtype:
            array = np.array(values)
        else:
            numbers = [values] if isinstance(values, str) else np.array(values, object).ravel()
            array = array_of(",".join(map(str, numbers)), dtype, 0, name)
    except (ValueError, TypeError) as problem:
        raise Error(f"{name}: {problem}") from None
    if not 0 < array.nbytes <= room:
        raise Error(f"{name} has room for {room} bytes, and {array.nbytes} are given")
    return array.reshape(-1).view(np.uint8).copy()
