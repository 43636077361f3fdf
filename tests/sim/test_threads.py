"""Work-groups, barriers, and the ways in which a run ends."""

import threading

import numpy as np
import pytest

from backend.abi.launch import make_launch
from backend.base.errors import Error
from backend.isa.targets import GEN9
from backend.sim.control import RunControl
from backend.sim.driver import kernel_dispatch
from backend.sim.layout import Status
from backend.sim.machine import Machine
from tests.sim.harness import BARRIER, Bare, kernel, launch

STORE = "shl (8) r12.0<1>:ud r10.0<8;8,1>:ud 2:w\nsends (8) null r12 r20 0x4C 0x02026E00\n"

# Each work-item leaves its id in local memory, and takes that of its mirror image.
REVERSAL = f"""shl (8) r13.0<1>:ud r1.0<8;8,1>:uw 2:w
    sends (8) null r13 r10 0x4C 0x02026EFE
    {BARRIER}
    add (8) r13.0<1>:d r4.0<0;1,0>:d -r1.0<8;8,1>:uw
    shl (8) r13.0<1>:ud r13.0<8;8,1>:ud 2:w
    add (8) r13.0<1>:ud r13.0<8;8,1>:ud -4:w
    send (8) r20 r13 0xC 0x02106EFE
    {BARRIER}{STORE}"""


def only_below(limit, body):
    return f"""cmp (8) (lt)f0.0 null<1>:ud r10.0<8;8,1>:ud {limit}:w
        (f0.0) if (8) skip skip{body}skip:
        endif (8) next
        next:
        """


@pytest.mark.parametrize("group", [1, 8, 20, 256])
def test_a_barrier_waits_for_the_whole_group(group):
    out = np.zeros((3, group), np.uint32)
    outcome = launch(kernel(REVERSAL, local_memory=1024), out.size, group, out)
    assert (out == np.arange(out.size).reshape(out.shape)[:, ::-1]).all()
    assert not outcome.findings
    assert outcome.instructions == 3 * -(-group // 8) * 18


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            only_below(3, BARRIER),
            "work-item 3 does not reach this barrier with the rest of its group, line 6",
        ),
        (only_below(8, BARRIER), "work-item 8 ends while its group waits at this barrier, line 6"),
        (
            only_below(8, f"{BARRIER}jmpi done\n") + f"{BARRIER}done:\n",
            "work-item 8 reaches another barrier while its group waits at this one, line 6",
        ),
        (
            "(W) wait n0.0<0;1,0>:ud\n",
            "waits for a barrier that not every thread has signalled, line 3",
        ),
    ],
)
def test_a_divergent_barrier_is_one_finding_and_no_hang(text, message):
    out = np.zeros(16, np.uint32)
    outcome = launch(kernel(f"{text}mov (8) r20.0<1>:ud 1:w\n{STORE}"), 16, 16, out)
    (finding,) = outcome.findings
    assert finding.rule == "barrier-divergence" and finding.message.endswith(message)
    assert outcome.ending == "finished" and out.all()


def test_a_barrier_needs_its_id():
    with pytest.raises(Error, match="does not carry the barrier id"):
        launch(kernel(BARRIER.replace("0x8F000000", "0x0")), 8, 8, None)


def test_a_thread_may_spin_until_a_later_one_writes():
    text = """mov (8) r12.0<1>:ud 0:w
        cmp (1) (eq)f0.0 null<1>:ud r10.0<0;1,0>:ud 0:w
        (f0.0) jmpi spin
        sends (8) null r12 r10 0x4C 0x02026E00
        spin:
        send (8) r20 r12 0xC 0x02106E00
        cmp (1) (eq)f0.0 null<1>:ud r20.0<0;1,0>:ud 0:w
        (f0.0) jmpi spin"""
    assert launch(kernel(text), 16, 16, np.zeros(1, np.uint32)).ending == "finished"


def test_ids_count_x_first_and_dead_channels_count_on():
    text = "(W) mov (8) r12.0<1>:w 0x76543210:v\n(W) shl (8) r12.0<1>:ud r12.0<8;8,1>:uw 2:w\n"
    for n in range(3):
        text += f"(W) mov (8) r20.0<1>:ud r{n + 1}.0<8;8,1>:uw\n"
        text += f"(W) sends (8) null r12 r20 0x4C 0x02026E0{n}\n"
    ids = np.zeros((3, 8), np.uint32)
    launch(kernel(text, "xyz"), (3, 2, 1), (3, 2, 1), *ids)
    assert ids.tolist() == [[0, 1, 2, 0, 1, 2, 0, 1], [0, 0, 0, 1, 1, 1, 0, 0], [0] * 6 + [1, 1]]


def test_a_kernel_must_end_its_thread():
    with pytest.raises(Error, match="runs past the last instruction"):
        launch(kernel("nop", end=""), 1, 1, None)


def test_an_endless_loop_stops_at_the_step_limit():
    outcome = Bare("again:\njmpi again", step_limit=123_456).outcome
    assert (outcome.ending, outcome.instructions) == ("step limit", 123_456)


def test_the_step_limit_counts_by_group():
    outcome = launch(kernel(""), 8000, 8, None, step_limit=4)
    assert (outcome.ending, outcome.instructions) == ("finished", 4000)


def test_another_thread_can_stop_a_run():
    control, started = RunControl(), np.zeros(8, np.uint32)

    def stop_once_started():
        while not started.any():
            pass
        control.stop()

    threading.Thread(target=stop_once_started, daemon=True).start()
    endless = kernel(f"{STORE}again:\njmpi again")
    outcome = launch(endless, 8, 8, started, step_limit=10**30, control=control)
    assert (outcome.ending, control.progress) == ("stopped", 0)


@pytest.mark.parametrize("budget", [1, 7])
def test_stepping_to_the_end_equals_a_full_run(budget):
    executable = kernel(only_below(30, "\nnop\n") + REVERSAL, local_memory=1024)
    whole, stepped, control = np.zeros(40, np.uint32), np.zeros(40, np.uint32), RunControl()
    outcome = launch(executable, 40, 20, whole, control=control)
    dispatch = kernel_dispatch(
        executable, make_launch(executable.interface, 40, 20, [stepped], target=GEN9)
    )
    machine, counts = Machine(executable.code, dispatch, 10**6), [0]
    while machine.advance(budget) is Status.RUNNING:
        counts.append(machine.executed)
    assert max(np.diff(counts)) == budget
    assert (stepped == whole).all() and machine.executed == outcome.instructions
    assert control.progress == 1
