"""Intel's driver as the witness of our binaries: `python -m tests.device.witness --help`."""

import sys
import tempfile
from pathlib import Path

import click
import pytest

from backend.device.process import Driver
from gbetui.base.failures import as_error
from gbetui.run.execute import execute
from gbetui.run.options import HardwareSettings, RunOptions
from tests.device.capture import read_capture
from tests.device.drivers import pose_as
from tests.device.replay import replay
from tests.device.suite import sample_cases
from tests.target_options import target_option
from tests.tools import needs_newer_tools


def problems_of(cases, target, folder):
    """By case, what is wrong, or None. The driver must already pose as that target."""
    problems = {}
    runs = {}
    with Driver() as driver:
        options = RunOptions(hardware=HardwareSettings(), driver=driver)
        for case in cases:
            try:
                code, launch = case.prepare()
                result = execute(code, launch, options)
            except Exception as failure:
                problems[case.name] = as_error(failure).message
                continue
            run = result.hardware
            assert (run.author, run.target, run.executed) == ("gbetui", target.name, False)
            problems[case.name] = None if run.sent else run.risks[0]
            if run.sent:
                runs[case.name] = code.unit, result.simulation
    if runs and not needs_newer_tools(target):
        for name, captured in zip(runs, read_capture(folder), strict=True):
            problems[name] = _difference(captured, *runs[name])
    return problems


def _difference(captured, unit, simulation):
    names = [parameter.name for parameter in unit.interface.parameters]
    expected = {names.index(buffer.name): buffer.after for buffer in simulation.buffers}
    sizes = {index: array.nbytes for index, array in expected.items()}
    outcome, buffers = replay(captured, unit.executable, sizes)
    if outcome.findings:
        return f"{outcome.findings[0].rule}: {outcome.findings[0].message}"
    for index, data in buffers.items():
        if data.tobytes() != expected[index].tobytes():
            return f"{names[index]} differs"
    # This driver ignores the walk order that a kernel asks for, and so may take the other entry.
    is_reordered = captured.makes_ids and captured.walk_order != (0, 1, 2)
    if outcome.instructions != simulation.instructions and not is_reordered:
        return "other instructions ran"
    return None if outcome.output == simulation.output else "printf differs"


@click.command()
@target_option
@click.option("--every", type=click.IntRange(1), default=1, help="Take every n-th build.")
def main(targets, every):
    """Submit every sample in capture mode, and simulate it from the captured dispatch.

    The driver for xe-lpg and xe2 writes no capture, so there they are only loaded and enqueued.
    """
    is_clean = True
    for target in targets:
        with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
            try:
                pose_as(patch, Path(folder), target)
            except pytest.skip.Exception as absence:
                sys.exit(str(absence))
            cases = sample_cases(target, every)
            problems = problems_of(cases, target, Path(folder))
        failed = {name: problem for name, problem in problems.items() if problem}
        for name, problem in failed.items():
            print(f"{target.name}: {name}: {problem}")
        claim = "are enqueued" if needs_newer_tools(target) else "are right from the capture"
        print(f"{target.name}: {len(problems) - len(failed)} of {len(problems)} launches {claim}")
        is_clean &= not failed
    sys.exit(0 if is_clean else 1)


if __name__ == "__main__":
    main()
