"""One run of the simulator."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from backend.abi.launch import Launch
from backend.base.errors import Error
from backend.build import KernelBuild
from backend.encode.decoder import through_bytes
from backend.isa.executable import Executable
from backend.isa.targets import GRF_BYTES, GRF_COUNT
from backend.sim.control import DEFAULT_STEP_LIMIT, RunControl
from backend.sim.run import simulate
from gbetui.document.model import Document, Unit
from gbetui.run.checking import run_with_checks
from gbetui.run.result import Result


class Checking(NamedTuple):
    """What to watch for in a run, beyond the usual checks."""

    document: Document  # `check` compiles it again
    check: bool = False
    ignore: frozenset[str] = frozenset()
    profile: bool = False


def code_to_run(unit: Unit, stage: str) -> Executable:
    """The code that the bytes decode to, or the selected code with room for every register.

    If it was compiled here, it comes with bounds checks.
    """
    if stage == "binary" and unit.stored_code:
        return unit.runnable
    if stage == "binary":
        return _with_bounds_checks(through_bytes(unit.runnable), unit.build, unit.runnable)
    if stage != "select":
        raise Error(f"the stages that can run are 'binary' and 'select', not {stage!r}")
    if unit.build.selected is None:
        raise unit.build.error or Error("only code that is compiled here has a select stage")
    from backend.ra.spread import spread

    code = spread(unit.build.selected)
    return _with_bounds_checks(code, unit.build, code)


def _with_bounds_checks(code: Executable, build: KernelBuild, placed: Executable) -> Executable:
    if build.selection is None:  # assembly runs without importing the compiler
        return code
    from backend.bounds.planner import Planner, can_plan_checks

    if not can_plan_checks(build):
        return code
    return replace(code, plan_checks=Planner(build, placed).plan)


def execute(
    unit: Unit,
    code: Executable,
    launch: Launch | None,
    registers: bytes | None,
    step_limit: int | None,
    control: RunControl,
    checking: Checking | None = None,
) -> Result:
    limit = step_limit or DEFAULT_STEP_LIMIT
    if checking is None:
        outcome = simulate(code, launch, registers=registers, step_limit=limit, control=control)
    else:
        document, check, ignore, profile = checking
        outcome = run_with_checks(
            document, unit, code, launch, registers, check, ignore, profile, limit, control
        )
    file = None
    if launch is None and outcome.registers is not None:
        data = bytearray(outcome.registers[: GRF_COUNT * GRF_BYTES])
        file = np.frombuffer(data, np.uint8).reshape(GRF_COUNT, GRF_BYTES)
    return Result(
        simulated=True,
        undefined=bool(unit.findings),
        ending=str(outcome.ending),
        instructions=outcome.instructions,
        findings=[*outcome.findings],
        output=outcome.output,
        registers=file,
        notes=outcome.notes,
        profile=outcome.profile,
    )
