"""A whole run of the interpreter, in one of three orders."""

from collections.abc import Iterator
from enum import Enum

import numpy as np

from backend.diagnose.interpreter.threads import Setting, Threads
from backend.ir.instruction import Instruction

_MAX_LANES = 4096  # that run side by side; more would not be faster
_MAX_BYTES = 128 << 20  # of their registers, local and private memory


class Order(Enum):
    TOGETHER = "side by side"  # all threads of many groups; the fastest by far
    FORWARD = "from first to last"  # one thread at a time, as in the simulator
    BACKWARD = "from last to first"


def interpret(setting: Setting, groups: range, order: Order) -> int:
    """Updates the buffers, and returns the most instructions that ran side by side.

    Raises Failure, and Stopped.
    """
    places = setting.places
    steps = 0
    threads = range(len(places.thread_slots))
    batch = _batch_size(setting)
    with np.errstate(all="ignore"):
        if order is Order.TOGETHER:
            for first in range(0, len(groups), batch):
                steps = max(steps, _run(setting, groups[first : first + batch], [threads]))
            return steps
        direction = 1 if order is Order.FORWARD else -1
        alone = [range(thread, thread + 1) for thread in threads[::direction]]
        for group in groups[::direction]:
            steps = max(steps, _run(setting, range(group, group + 1), alone))
    return steps


def _batch_size(setting: Setting) -> int:
    function = setting.function
    places = setting.places
    lanes = len(places.thread_slots) * places.simd
    registers = 8 * sum(len(block.instructions) for block in function.blocks)
    size = lanes * (registers + function.private_memory) + 10 * places.dispatch.local_memory
    return max(min(_MAX_LANES // lanes, _MAX_BYTES // size), 1)


def _run(setting: Setting, groups: range, parts: list[range]) -> int:
    """Each part runs until it waits at a barrier, ends, or has had its turn."""
    setting.memory.start_groups(len(groups))
    everyone = [Threads(setting, groups, threads) for threads in parts]
    runs: dict[Threads, Iterator[Instruction | None]] = {each: each.run() for each in everyone}
    waiting: dict[Threads, Instruction] = {}
    while runs:
        for threads in [each for each in runs if each not in waiting]:
            try:
                if barrier := next(runs[threads]):
                    waiting[threads] = barrier
            except StopIteration:
                del runs[threads]
        if waiting and len(waiting) == len(runs):
            barrier = next(iter(waiting.values()))
            for threads in everyone:
                if waiting.get(threads) is not barrier:
                    raise threads.missing_at(barrier, 0)
            waiting.clear()
            setting.memory.pass_barrier(everyone[0].running_groups)
    return max(each.steps for each in everyone)
