"""Runs a kernel after each pass, and names the first pass that changes its result.

The first form of the GBE IR is the reference. A pass is blamed only if nothing that the kernel
leaves open explains the difference: the order of its threads, or a value that is not specified.
"""

import math
from functools import cached_property
from operator import attrgetter

from backend.abi.launch import KernelLaunch
from backend.base.errors import Error, InternalError
from backend.build import KernelBuild
from backend.diagnose.fusion import Fusions
from backend.diagnose.interpreter.lanes import Choices
from backend.diagnose.interpreter.threads import Order
from backend.diagnose.locate import locate
from backend.diagnose.outcome import (
    Failure,
    FreeBytes,
    StageResult,
    Stopped,
    difference,
    differing_bytes,
)
from backend.diagnose.stages import GenStage, IrStage, SearchInputs, Stage
from backend.diagnose.verdict import Evidence, State, Verdict, VerdictKind
from backend.encode.decoder import through_bytes
from backend.ir.function import Function
from backend.isa.instruction import instructions_of
from backend.isa.rules.families.hazards import hazard_findings
from backend.isa.scoreboard.analysis import Walk
from backend.ra.checker import LostValueError, check_allocation
from backend.sim.control import RunControl

DEFAULT_STEP_LIMIT = 1_000_000  # GBE IR instructions
ALLOCATE = "allocate_registers"
ADD_WAITS = "add_waits"
ENCODE = "encode"

# A run is taken as endless once it is far longer than the one before the pass.
_MARGIN = 10
_MAX_EXPANSION = 100  # of one instruction, by one pass
_SLACK = 500
_MAX_SUSPECTS = 16  # unspecified results that are tried one by one


class BisectProgress(RunControl):
    activity = "starting"


def require_passes(build: KernelBuild) -> None:
    if build.error:
        raise build.error
    if build.selection is None:
        raise Error(f"{build.name} is Gen code already, so there are no passes to bisect")


def bisect(
    build: KernelBuild,
    launch: KernelLaunch,
    step_limit: int | None = None,
    progress: BisectProgress | None = None,
) -> Verdict:
    """The launch's buffers are left as they are."""
    require_passes(build)
    progress = progress or BisectProgress()
    bisection = _Bisection(build, launch, step_limit or DEFAULT_STEP_LIMIT, progress)
    try:
        return bisection.run()
    except Stopped:
        return bisection.stopped()


class _Bisection:
    def __init__(
        self, build: KernelBuild, launch: KernelLaunch, step_limit: int, progress: BisectProgress
    ) -> None:
        assert build.selection
        self._build = build
        self._selection = build.selection
        self._progress = progress
        self._names = [*(each.name for each in build.passes), ENCODE]
        self._states = [State.NOT_RUN] * len(self._names)
        functions = [each.code for each in build.passes if isinstance(each.code, Function)]
        fusions = Fusions(functions, self._selection.before_legalizing.code)
        self._inputs = SearchInputs(launch, build.simd, fusions, progress)
        first = functions[0]
        self._first = IrStage(0, self._names[0], first, self._inputs, step_limit, not first.is_ssa)
        self._groups = self._inputs.groups
        self._effects = tuple[str, ...]()

    def run(self) -> Verdict:
        self._announce(0)
        self._reference = self._first.run(self._groups, watches_sharing=True)
        self._states[0] = State.REFERENCE
        if verdict := self._order_dependence() or self._failure_of_reference():
            return verdict
        good: Stage = self._first
        executed = self._reference.executed
        for index in range(1, len(self._names)):
            self._announce(index)
            try:
                stage = self._stage(index, good, executed)
            except Error as error:  # the code has no encoding
                return self._blame(index, (error.message,), None)
            if _is_same_code(good, stage):
                self._states[index] = State.UNCHANGED
                continue
            result = stage.run(self._groups)
            if verdict := self._judge(good, stage, result):
                return verdict
            self._states[index] = State.SAME
            good = stage
            executed = result.executed or executed
        return self._verdict(VerdictKind.SAME)

    def stopped(self) -> Verdict:
        """A pass that is already known to differ is still named."""
        if State.DIFFERS in self._states:
            details = *self._effects, "stopped before the place was found"
            return self._verdict(VerdictKind.DIFFERS, details)
        return self._verdict(VerdictKind.STOPPED)

    def _announce(self, index: int) -> None:
        self._progress.progress = index / len(self._names)
        self._progress.activity = f"running the code after {self._names[index]}"

    def _verdict(
        self, kind: VerdictKind, details: tuple[str, ...] = (), evidence: Evidence | None = None
    ) -> Verdict:
        return Verdict(kind, tuple(zip(self._names, self._states, strict=True)), details, evidence)

    def _stage(self, index: int, good: Stage, executed_before: int) -> Stage:
        name = self._names[index]
        build = self._build
        limit = _MARGIN * (executed_before + _SLACK)
        assert build.allocated
        code = through_bytes(build.allocated) if name == ENCODE else build.passes[index].code
        if isinstance(code, Function) and isinstance(good, IrStage):
            added = len([*code.instructions()]) - len([*good.function.instructions()])
            expansion = min(max(added, 0) + 1, _MAX_EXPANSION)
            return IrStage(index, name, code, self._inputs, limit * expansion, is_ordered=True)
        assert not isinstance(code, Function)
        threads = math.ceil(math.prod(self._inputs.launch.local_size) / build.simd)
        is_virtual = index < self._names.index(ALLOCATE)
        limit *= _MAX_EXPANSION * threads
        return GenStage(index, name, code, self._inputs, limit, is_virtual)

    # What the kernel itself leaves open

    def _order_dependence(self) -> Verdict | None:
        if (sharer := self._reference.sharer) is None:
            return None
        for order in (Order.FORWARD, Order.BACKWARD):
            self._progress.activity = f"running the threads {order.value}"
            usual = self._reference
            other = self._first.run(self._groups, order)
            if usual.failure and other.failure:
                continue
            orders = Order.TOGETHER, order
            if usual.failure:
                usual, other = other, usual
                orders = order, Order.TOGETHER
            if found := difference(usual, other):
                detail = f"with threads run {orders[1].value} and not {orders[0].value}, {found}"
                what = "the first access to bytes that another work-item touches too"
                evidence = Evidence(self._first.cite(sharer), what)
                return self._verdict(VerdictKind.ORDER_DEPENDENT, (detail,), evidence)
        return None

    def _failure_of_reference(self) -> Verdict | None:
        if (failure := self._reference.failure) is None:
            return None
        kind = VerdictKind.UNFINISHED if failure.is_endless else VerdictKind.UNDEFINED
        return self._verdict(kind, (failure.message,), _place_of(self._first, failure))

    @cached_property
    def _free_bytes(self) -> FreeBytes:
        """The bytes that hold the sign or payload of a NaN, or follow from those."""
        runs = (Choices(sets_free_bits=sets) for sets in (False, True))
        return differing_bytes(*(self._first.run(self._groups, choices=each) for each in runs))

    def _unspecified_result(self) -> Verdict | None:
        def effect(choices: Choices) -> str | None:
            result = self._first.run(self._groups, choices=choices)
            return difference(self._reference, result, self._free_bytes)

        everywhere = Choices(inverts_unspecified=True)
        if not effect(everywhere):
            return None
        for instruction, what in [*everywhere.found.items()][:_MAX_SUSPECTS]:
            if effect(Choices(inverts_unspecified=instruction)):
                detail = f"the result depends on {what}, whose value is not specified"
                evidence = Evidence(self._first.cite(instruction))
                return self._verdict(VerdictKind.UNDEFINED, (detail,), evidence)
        kinds = " and ".join(dict.fromkeys(everywhere.found.values()))
        return self._verdict(VerdictKind.UNDEFINED, (f"the result depends on {kinds}",))

    # Blame

    def _judge(self, good: Stage, stage: Stage, result: StageResult) -> Verdict | None:
        found = difference(self._reference, result)
        found = found and difference(self._reference, result, self._free_bytes)
        objection, place = _check_allocation(good, stage)
        if not (found or objection) and ADD_WAITS in self._names[: stage.index + 1]:
            objection, place = _check_waits(stage)
        if not found:
            remark = "this launch's result is still right"
            return self._blame(stage.index, (objection, remark), place) if objection else None
        if not objection and (explanation := self._unspecified_result()):
            return explanation
        self._effects = (found, objection) if objection else (found,)
        self._states[stage.index] = State.DIFFERS
        self._progress.activity = f"looking for the place where {stage.name} goes wrong"
        evidence = locate(good, stage, self._selection, self._free_bytes)
        evidence = evidence or _place_of(stage, result.failure) or place
        return self._blame(stage.index, self._effects, evidence)

    def _blame(self, index: int, details: tuple[str, ...], evidence: Evidence | None) -> Verdict:
        self._states[index] = State.DIFFERS
        return self._verdict(VerdictKind.DIFFERS, details, evidence)


def _place_of(stage: Stage, failure: Failure | None) -> Evidence | None:
    return Evidence(stage.cite(failure.instruction)) if failure and failure.instruction else None


def _check_allocation(good: Stage, stage: Stage) -> tuple[str, Evidence | None]:
    """The checker's objection, if this is the stage that allocates and there is one."""
    if not (isinstance(good, GenStage) and isinstance(stage, GenStage)):
        return "", None
    try:
        if good.is_virtual and not stage.is_virtual:
            check_allocation(good.code, stage.code)
    except InternalError as error:
        place = None
        if isinstance(error, LostValueError):
            place = Evidence(stage.cite(instructions_of(stage.code.code)[error.position]))
        return f"the allocation checker objects: {error.message}", place
    return "", None


def _check_waits(stage: Stage) -> tuple[str, Evidence | None]:
    """The first hazard. The simulator runs in order, so no result would show it."""
    assert isinstance(stage, GenStage)
    walk = Walk(stage.code.code, stage.code.target)
    for finding in hazard_findings(walk):
        place = Evidence(stage.cite(walk.instructions[finding.instruction or 0]))
        return f"the hazard checker objects: {finding.message}", place
    return "", None


def _is_same_code(good: Stage, stage: Stage) -> bool:
    if isinstance(good, IrStage) and isinstance(stage, IrStage):
        contents = attrgetter("blocks", "inputs", "uniforms", "buffers")
        return good.is_ordered and contents(good.function) == contents(stage.function)
    if isinstance(good, GenStage) and isinstance(stage, GenStage):
        return stage.name != ENCODE and good.code == stage.code
    return False
