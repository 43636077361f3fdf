"""The counter counts whole blocks. That gives what counting each step gives."""

from dataclasses import replace

import numpy as np

from backend.abi.copies import with_copied_buffers
from backend.abi.launch import make_launch
from backend.base.errors import Error
from backend.isa.targets import GEN9
from backend.sim.counter import Sampling
from backend.sim.driver import kernel_dispatch
from backend.sim.layout import Status
from backend.sim.machine import Machine
from backend.sim.observer import Observer
from backend.sim.run import simulate
from gbetui.run.profile.summing import make_profile
from tests.encode.ocloc import intel_executable
from tests.sim.harness import END, kernel
from tests.sim.test_stack_calls import CASES
from tests.sim.wild_code import Generator

SEEDS = range(120)


def stepped_counts(executable, launch, step_limit):
    """Of a launch with one group."""
    machine = Machine(executable.code, kernel_dispatch(executable, launch), step_limit)
    counts = np.zeros(len(machine.program.instructions), int)
    observer = Observer(machine)  # it counts each thread's steps
    threads = [machine.thread_record(index) for index in range(len(machine.states))]
    while machine.advance(0) is Status.RUNNING:  # the first call starts the group
        before = [(thread["instruction"], thread["executed"]) for thread in threads]
        machine.advance(1)
        for thread, (position, executed) in zip(threads, before, strict=True):
            counts[position] += thread["executed"] - executed
    assert counts.sum() == observer.machine.executed
    return counts


def assert_counts_each_step(executable, launch, step_limit):
    counted = with_copied_buffers(launch)
    outcome = simulate(executable, counted, counting=Sampling(4, 32), step_limit=step_limit)
    profile = make_profile(executable, counted, outcome.recording)
    assert profile.counts.tolist() == stepped_counts(executable, launch, step_limit).tolist()
    assert counted.arguments[0].tobytes() == launch.arguments[0].tobytes()
    assert profile.totals.cache_lines >= profile.totals.fewest_cache_lines


def test_random_instructions():
    completed = 0
    for seed in SEEDS:
        generator = Generator(seed)
        simd = generator.choice([8, 16, 32])
        executable = kernel(
            generator.prologue(), "ab", simd, "", local_memory=64, scratch_memory=64
        )
        wild = [generator.runnable_instruction() for _ in range(8)]
        code = [*executable.code, *wild, *kernel("", end=END).code[2:]]
        executable = replace(executable, code=code)
        arguments = [np.zeros(17, "u4"), np.zeros(50, "u4")]
        launch = make_launch(executable.interface, 40, 40, arguments, target=GEN9)
        try:
            simulate(executable, with_copied_buffers(launch), step_limit=200)
        except Error:
            continue
        assert_counts_each_step(executable, launch, 200)
        completed += 1
    assert completed >= len(SEEDS) // 3


def test_intels_calls():
    source = (
        CASES["recursive"][0]
        + "kernel void k(global int *o) { int i = get_global_id(0); o[i] = f(i); }"
    )
    executable = intel_executable(source, "k", "-options", "-w")
    launch = make_launch(executable.interface, 24, 24, [np.zeros(24, "i4")], target=GEN9)
    assert_counts_each_step(executable, launch, 100_000)
