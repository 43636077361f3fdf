"""Keeps a kernel's steps from one run to the next, since a short run is mostly predecoding."""

import weakref

from backend.isa.executable import Executable
from backend.sim.dispatch import Dispatch
from backend.sim.predecode.program import Program

_idle: dict[int, list[Program]] = {}  # by the id of an executable, for as long as that lives


def take_program(executable: Executable, dispatch: Dispatch) -> Program:
    """For a run without an observer. No other run gets it until it is kept again."""
    try:
        program = _idle[id(executable)].pop()
    except LookupError:
        return Program(executable.code, dispatch)
    return program if program.is_reusable_for(dispatch) else Program(executable.code, dispatch)


def keep_program(executable: Executable, program: Program) -> None:
    if id(executable) not in _idle:
        weakref.finalize(executable, _idle.pop, id(executable), None)
    _idle[id(executable)] = [program]
