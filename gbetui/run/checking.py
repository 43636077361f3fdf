"""A whole run under checks. Source is also run as a *build for checks*, which hides no fault.

That build is not optimised, keeps its variables in memory, reaches everything by 64-bit
addresses, and tags each pointer with the variable or buffer that it came from.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from backend.abi.copies import with_copied_buffers
from backend.abi.interface import RESIDENCES, Segment
from backend.abi.launch import KernelLaunch, make_launch
from backend.base.errors import Error
from backend.sim.control import COSTLY_CHECKS, DEFAULT_STEP_LIMIT, RunControl
from backend.sim.counter import Sampling
from backend.sim.reports import RunFinding
from backend.sim.run import Ending, Outcome, simulate
from backend.timing.activity import TRACED_GROUPS, TRACED_REPEATS
from gbetui.document.model import Document, FileKind, Unit
from gbetui.document.settings import OWN_COMPILER
from gbetui.run.code import KernelCode
from gbetui.run.launch import Launch
from gbetui.run.options import RunOptions

# The build for checks may take so many more instructions than the optimised run did. An unset
# variable can make a loop endless in only one of the two.
_SLOWDOWN = 50
_SPARE_STEPS = 2_000_000


def run_with_checks(code: KernelCode, launch: Launch, options: RunOptions) -> Outcome:
    """Updates the launch's buffers. The build for checks adds findings, and changes no result."""
    document = code.document
    checks = options.checks
    control = options.control
    counting = Sampling(TRACED_GROUPS, TRACED_REPEATS) if options.profile else None
    limit = launch.step_limit or DEFAULT_STEP_LIMIT
    threads = 1 if options.check else None  # every run of a check is the same
    run = partial(
        simulate, code.executable, registers=launch.registers, step_limit=limit, threads=threads
    )
    has_source = document is not None and (document.kind is FileKind.OPENCL or document.inputs)
    if not (options.check and launch.kernel and document and has_source):
        if not counting or COSTLY_CHECKS.isdisjoint(checks):
            return run(launch.kernel, checks=checks, counting=counting, control=control)
        # A run has either the counter or the observer.
        counted = run(launch.copy().kernel, counting=counting, control=control.part(0, 0.1))
        checked = run(launch.kernel, checks=checks, control=control.part(0.1, 1))
        return replace(checked, recording=counted.recording)

    inputs = with_copied_buffers(launch.kernel)
    outcome = run(
        launch.kernel,
        checks=checks - COSTLY_CHECKS,
        counting=counting,
        control=control.part(0, 0.1),
    )
    if outcome.ending is Ending.STOPPED:
        return outcome
    if outcome.ending is Ending.FINISHED:
        limit = min(_SLOWDOWN * limit, _SLOWDOWN * outcome.instructions + _SPARE_STEPS)
    try:
        strict = _run_strictly(document, code, inputs, checks, limit, control.part(0.1, 0.9))
    except Error as error:
        found = run(inputs, checks=checks, control=control.part(0.1, 1))
        note = "only the optimised code was checked, as the unoptimised build failed"
        return _joined(outcome, found, found.findings, f"{note}: {error.message}")

    findings = outcome.findings
    if any(each.rule in COSTLY_CHECKS for each in strict.findings):  # for their moments in `code`
        findings = run(inputs, checks=checks, control=control.part(0.9, 1)).findings
    is_short = strict.ending is Ending.STEP_LIMIT and outcome.ending is Ending.FINISHED
    note = "the unoptimised build did not finish, so it was checked only in part"
    notes = [note] if is_short else []
    return _joined(outcome, strict, _merged(findings, strict.findings), *notes)


def build_for_checks(document: Document, unit: Unit) -> Document:
    """Compiles that kernel alone, at the same width. A session on it shows what only it finds."""
    from backend.pipeline import CompileOptions, compile_linked, compile_source

    path = document.path
    settings = document.settings
    options = CompileOptions(
        unit.target,
        settings.options,
        unit.build.simd,
        without=settings.without,
        to_check=unit.name,
        includes=settings.includes,
    )
    if document.inputs:
        program = compile_linked(document.inputs, options)
    else:
        program = compile_source(document.sources[path], path, options)
    build = program.kernels.get(unit.name)
    if build is None or build.error:
        raise (build and build.error) or program.error or Error(f"it has no kernel {unit.name}")
    units = {unit.name: Unit(build, path, unit.target)}
    return replace(document, units=units, settings=settings._replace(compiler=OWN_COMPILER))


def launch_for(unit: Unit, launch: KernelLaunch) -> KernelLaunch:
    """The same launch, for another build of its kernel. The buffers are not copied."""
    assert unit.interface
    whole = launch.global_size[: launch.dimensions]
    group = launch.local_size[: launch.dimensions]
    offset = launch.offset[: launch.dimensions]
    same = make_launch(unit.interface, whole, group, launch.arguments, offset, target=unit.target)
    return replace(
        same, buffer_flags=launch.buffer_flags, unset=launch.unset, program_data=launch.program_data
    )


def _run_strictly(
    document: Document,
    code: KernelCode,
    inputs: KernelLaunch,
    checks: frozenset[str],
    limit: int,
    control: RunControl,
) -> Outcome:
    unit = code.unit
    if code.for_checks is None:
        code.for_checks = build_for_checks(document, unit).unit(unit.name)
    strict = code.for_checks
    if inputs.program_data is not None and _data_layout(strict) != _data_layout(unit):
        raise Error("it lays out the program's variables in another way")
    launch = launch_for(strict, with_copied_buffers(inputs))
    return simulate(strict.executable, launch, checks=checks, step_limit=limit, control=control)


def _data_layout(unit: Unit) -> object:
    """What two builds must have in common for one to take the other's program-scope variables."""
    code = unit.executable
    assert code.interface
    shared = (each for each in code.interface.variables if each.residence in RESIDENCES.values())
    return code.segments.get(Segment.GLOBALS), [(each.name, each.offset) for each in shared]


def _joined(
    outcome: Outcome, checked: Outcome, findings: Iterable[RunFinding], *notes: str
) -> Outcome:
    ending = Ending.STOPPED if checked.ending is Ending.STOPPED else outcome.ending
    return replace(
        outcome,
        findings=tuple(findings),
        ending=ending,
        unset=checked.unset,
        notes=(*checked.notes, *notes),
    )


def _merged(optimised: Iterable[RunFinding], strict: Iterable[RunFinding]) -> list[RunFinding]:
    """The strict findings, each with the instruction and moment of an optimised one like it."""
    unmatched = [*optimised]
    merged = []
    for finding in strict:
        place = finding.rule, finding.line
        alike = [each for each in unmatched if (each.rule, each.line) == place]
        twins = [each for each in alike if each.work_item == finding.work_item]
        if twins:
            twin = min(twins, key=lambda each: each.message != finding.message)
            unmatched.remove(twin)
            merged.append(replace(finding, instruction=twin.instruction, moment=twin.moment))
        else:
            merged.append(replace(finding, instruction=None, is_unoptimised=True))
    # The rest are those faults as the optimiser has moved them, or reads that it made up.
    rules = COSTLY_CHECKS | {each.rule for each in merged}
    lines = {each.line for each in merged}
    return merged + [
        each for each in unmatched if each.rule not in rules and each.line not in lines
    ]
