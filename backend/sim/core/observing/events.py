"""The observer's entry point."""

from backend.sim.core.observing.journal import undo_pages
from backend.sim.core.observing.races import pass_barrier
from backend.sim.core.observing.steps import before_group, observe_step, take_back
from backend.sim.core.raw import compiled, machine_at, observer_at
from backend.sim.layout import Event, Status


@compiled
def observe(machine_address: int, event: int, step_address: int) -> int:
    """Gives a Status. Anything but RUNNING stops the run before the instruction or group."""
    machine = machine_at(machine_address)
    state = machine.threads + machine.thread * machine.thread_stride
    if event == Event.STEP:
        return observe_step(machine, state, step_address).value
    if event == Event.GROUP and not before_group(machine):
        return Status.ARRIVED.value
    if event == Event.BARRIER:
        pass_barrier(machine)
    elif event == Event.RETREAT:
        take_back(machine, state)
    elif event == Event.UNDO:
        undo_pages(observer_at(machine.observer))
    return Status.RUNNING.value
