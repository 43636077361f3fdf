"""A whole run under checks. Source is also run as a *build for checks*, which hides no fault.

That build is not optimised, keeps its variables in memory, reaches everything by 64-bit
addresses, and tags each pointer with the variable or buffer that it came from.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from backend.abi.launch import Launch, make_launch
from backend.base.errors import Error
from backend.device.aliases import with_copied_buffers
from backend.isa.executable import Executable
from backend.sim.control import (
    CHECK_KINDS,
    COSTLY_CHECKS,
    DEFAULT_STEP_LIMIT,
    USUAL_CHECKS,
    RunControl,
)
from backend.sim.reports import RunFinding
from backend.sim.run import Ending, Outcome, simulate
from gbetui.document.model import Document, Kind, Unit

# The build for checks may take so many more instructions than the optimised run did. An unset
# variable can make a loop endless in only one of the two.
_SLOWDOWN = 50
_SPARE_STEPS = 2_000_000


def chosen_checks(check: bool, ignore: Iterable[str]) -> frozenset[str]:
    ignored = {ignore} if isinstance(ignore, str) else set(ignore)
    for kind in ignored - set(CHECK_KINDS):
        raise Error(f"there is no check called {kind!r}; the kinds are {', '.join(CHECK_KINDS)}")
    return (USUAL_CHECKS | COSTLY_CHECKS if check else USUAL_CHECKS) - ignored


def run_with_checks(
    document: Document,
    unit: Unit,
    code: Executable,
    launch: Launch | None,
    registers: bytes | None = None,
    check: bool = False,
    ignore: Iterable[str] = (),
    profile: bool = False,
    step_limit: int | None = None,
    control: RunControl | None = None,
) -> Outcome:
    """Buffers, output and counts are always those of `code`."""
    checks = chosen_checks(check, ignore)
    control = control or RunControl()
    limit = step_limit or DEFAULT_STEP_LIMIT
    threads = 1 if check else None  # every run of a check is the same
    run = partial(simulate, code, registers=registers, step_limit=limit, threads=threads)
    if not (check and launch and document.kind is Kind.OPENCL):
        return run(launch, checks=checks, profile=profile, control=control)

    inputs = with_copied_buffers(launch)
    outcome = run(
        launch, checks=checks - COSTLY_CHECKS, profile=profile, control=control.part(0, 0.1)
    )
    if outcome.ending is Ending.STOPPED:
        return outcome
    if outcome.ending is Ending.FINISHED:
        limit = min(_SLOWDOWN * limit, _SLOWDOWN * outcome.instructions + _SPARE_STEPS)
    try:
        strict = _run_strictly(document, unit, inputs, checks, limit, control.part(0.1, 0.9))
    except Error as error:
        found = run(inputs, checks=checks, control=control.part(0.1, 1))
        note = (
            f"only the optimised code was checked, as the unoptimised build failed: {error.message}"
        )
        return _joined(outcome, found, found.findings, note)

    findings = outcome.findings
    if any(each.rule in COSTLY_CHECKS for each in strict.findings):  # for their moments in `code`
        findings = run(inputs, checks=checks, control=control.part(0.9, 1)).findings
    is_short = strict.ending is Ending.STEP_LIMIT and outcome.ending is Ending.FINISHED
    notes = ["the unoptimised build did not finish, so it was checked only in part"] * is_short
    return _joined(outcome, strict, _merged(findings, strict.findings), *notes)


def build_for_checks(document: Document, unit: Unit) -> Document:
    """Of that kernel alone, at the same width. A session on it has the unoptimised findings."""
    from backend.pipeline import compile_source

    path = document.path
    options = document.settings.options
    program = compile_source(
        document.sources[path],
        path,
        options,
        simd=unit.build.simd,
        target=unit.target,
        without=document.settings.without,
        to_check=unit.name,
    )
    build = program.kernels.get(unit.name)
    if build is None or build.error:
        raise (build and build.error) or program.error or Error(f"it has no kernel {unit.name}")
    return replace(document, units={unit.name: Unit(build, path, unit.target)})


def launch_for(unit: Unit, launch: Launch) -> Launch:
    """The same launch, for another build of its kernel. The buffers are not copied."""
    assert unit.interface
    sizes = launch.global_size, launch.local_size, launch.offset
    whole, group, offset = (each[: launch.dimensions] for each in sizes)
    same = make_launch(unit.interface, whole, group, launch.arguments, offset)
    return replace(same, buffer_flags=launch.buffer_flags)


def _run_strictly(
    document: Document,
    unit: Unit,
    inputs: Launch,
    checks: frozenset[str],
    limit: int,
    control: RunControl,
) -> Outcome:
    strict = build_for_checks(document, unit).unit(unit.name)
    launch = launch_for(strict, with_copied_buffers(inputs))
    return simulate(strict.executable, launch, checks=checks, step_limit=limit, control=control)


def _joined(
    outcome: Outcome, checked: Outcome, findings: Iterable[RunFinding], *notes: str
) -> Outcome:
    ending = Ending.STOPPED if checked.ending is Ending.STOPPED else outcome.ending
    return replace(outcome, findings=tuple(findings), ending=ending, notes=(*checked.notes, *notes))


def _merged(optimised: Iterable[RunFinding], strict: Iterable[RunFinding]) -> list[RunFinding]:
    """The build for checks has the words, and the optimised code lends its moment if it agrees."""
    unmatched = [*optimised]
    merged = []
    for finding in strict:
        place = finding.rule, finding.line
        alike = [each for each in unmatched if (each.rule, each.line) == place]
        twins = [each for each in alike if each.work_item == finding.work_item]
        twins.sort(key=lambda each: each.message != finding.message)
        if twins:
            unmatched.remove(twins[0])
            merged.append(
                replace(finding, instruction=twins[0].instruction, moment=twins[0].moment)
            )
        else:
            merged.append(replace(finding, instruction=None, is_unoptimised=True))
    # The rest are those faults as the optimiser has moved them, or reads that it made up.
    rules = COSTLY_CHECKS | {each.rule for each in merged}
    lines = {each.line for each in merged}
    return merged + [
        each for each in unmatched if each.rule not in rules and each.line not in lines
    ]
