"""Changes to a paused run. Each can be made again, when the run passes its moment once more."""

from collections.abc import Callable
from typing import Any

import numpy as np

from backend.base.errors import Error
from backend.sim.layout import TURN, ThreadState
from backend.sim.machine import Machine
from backend.sim.stepping.history import History
from gbetui.debug.places import Bytes
from gbetui.run.data.values import array_of


def bytes_for(name: str, values: Any, dtype: np.dtype[Any], room: int) -> Bytes:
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


def memory_edit(history: History | None, target: Bytes, data: Bytes) -> Callable[[], None]:
    """Registers need no history: each checkpoint holds them all."""
    if not target.flags.writeable:
        raise Error("that memory is read-only")

    def apply() -> None:
        if history:
            history.save_bytes(target)
        target[:] = data

    return apply


def mask_edit(machine: Machine, thread: int, mask: int) -> Callable[[], None]:
    """The channels run from here on, wherever they were parked. The others never run again."""
    present = machine.dispatch.threads[thread].mask
    if machine.dispatch.range and mask & ~present:
        raise Error(f"the thread has only the channels 0x{present:X}")

    def apply() -> None:
        record = machine.thread_record(thread)
        parked = machine.parked(thread)
        parked &= np.uint32(~mask & 0xFFFF_FFFF)
        parked[record["instruction"]] = 0
        record["mask"] = mask
        record["call_mask"] |= mask

    return apply


def jump_edit(machine: Machine, thread: int, position: int) -> Callable[[], None]:
    """It is the thread's turn then, even if it had ended."""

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

    return apply
