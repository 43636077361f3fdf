"""Running both builds of a comparison on one launch: do they agree, and what do they cost?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from backend.base.errors import Error, Location
from backend.sim.control import RunControl
from gbetui.model.builds import Build
from gbetui.model.comparison import SIDES, BuildComparison, Group
from gbetui.run.buffers import Buffer
from gbetui.run.checking import launch_for
from gbetui.run.code import KernelCode
from gbetui.run.comparison import Comparison, compare, output_verdict
from gbetui.run.execute import execute
from gbetui.run.expectation import parameter_of
from gbetui.run.launch import Launch
from gbetui.run.options import RunOptions, Tolerance
from gbetui.run.profile.data import Costs
from gbetui.run.resolve import resolve
from gbetui.run.result import Result
from gbetui.run.spec import LaunchSpec

EXACT_COSTS = {  # by the field of Costs
    "instructions": "instructions",
    "idle_lanes": "idle lanes",
    "messages": "messages",
    "bytes": "bytes moved",
    "cache_lines": "cache lines",
    "bank_conflicts": "bank conflicts",
    "scratch_messages": "spills and fills",
    "barriers": "barriers",
}
_OUTPUTS = {
    "identical": "identical",
    "reordered": "the same lines, in another order",
    "different": "differs",
}
_ROUNDING = "OpenCL lets a compiler fuse a*b+c and round math functions in its own way"


@dataclass(frozen=True)
class PairedRuns:
    results: Sequence[Result | None]  # by side; None for one that has no code
    tolerance: Tolerance
    comparisons: Sequence[Comparison] = ()
    output: str | None = None  # how printf's compares; None if neither printed anything
    obstacle: str = ""  # why the results were not compared

    @property
    def agrees(self) -> bool | None:
        if self.obstacle:
            return None
        return self.output != "different" and not any(each.differing for each in self.comparisons)

    @property
    def ran(self) -> list[tuple[int, Result]]:
        return [(side, result) for side, result in enumerate(self.results) if result]

    @property
    def headline(self) -> str:
        if self.obstacle:
            return f"not compared: {self.obstacle}"
        if not (self.comparisons or self.output):
            return "the kernel has no buffer and prints nothing, so there is no result to differ"
        return f"A and B {'agree' if self.agrees else 'differ'}; {self.tolerance}"

    def lines(self) -> Iterator[str]:
        """What stands under the headline."""
        for comparison in self.comparisons:
            yield from comparison.lines((SIDES[0], SIDES[1]))
        if self.output:
            yield f"printf: {_OUTPUTS[self.output]}"
        if any(each.differing and each.largest for each in self.comparisons):
            yield f"note: {_ROUNDING}, so a small difference need not be a fault"

    def totals(self, side: int) -> Costs | None:
        result = self.results[side]
        return result.profile.totals if result and result.profile else None

    def has_estimate(self, side: int) -> bool:
        result = self.results[side]
        return bool(result and result.profile and result.profile.estimate)

    def cost_rows(self) -> Iterator[tuple[str, list[int | None]]]:
        """The exact counts, each with its name and both sides' values."""
        totals = [self.totals(side) for side in (0, 1)]
        for field, name in EXACT_COSTS.items():
            yield name, [getattr(each, field) if each else None for each in totals]

    def estimates(self) -> list[int | None]:
        """Of cycles, by side."""
        profiles = (result and result.profile for result in self.results)
        return [each.estimate.cycles if each and each.estimate else None for each in profiles]

    def estimate_notes(self) -> Iterator[str]:
        for side, result in self.ran:
            if (profile := result.profile) and (estimate := profile.estimate):
                time = f"{estimate.microseconds:,.1f} µs on {estimate.device}"
                yield f"{SIDES[side]}: about {time}, bound by {estimate.bound}"


def costs_by_group(runs: PairedRuns, comparison: BuildComparison) -> list[dict[Group, Costs]]:
    """By side. They add up to its totals."""
    costs: list[dict[Group, Costs]] = [{}, {}]
    for side, result in runs.ran:
        if profile := result.profile:
            position_of = comparison.listings[side].position_of
            for group in comparison.groups:
                each = (profile.instructions[position_of[row]] for row in group.rows[side])
                costs[side][group] = sum(each, Costs())
    return costs


def run_both(
    builds: Sequence[Build], spec: LaunchSpec, tolerance: Tolerance, control: RunControl
) -> PairedRuns:
    """What the spec leaves out is inferred once, from our own code if there is any."""
    sides = [side for side, build in enumerate(builds) if not build.error]
    first, *others = sorted(sides, key=lambda side: not builds[side].document.is_compiled)
    for side in sides:
        builds[side].unit.runnable  # noqa: B018 (code that cannot run is refused before any runs)

    def run(side: int, launch: Launch, start: float) -> Result:
        code = KernelCode(builds[side].unit, builds[side].document)
        part = control.part(start, start + 1 / len(sides))
        return execute(code, launch, RunOptions(profile=True, control=part))

    results: list[Result | None] = [None, None]
    results[first] = leading = run(first, resolve(builds[first].unit, spec), 0)
    for side in others:
        results[side] = run(side, _same_launch(leading.launch, builds[first], builds[side]), 0.5)
    return _compared(builds, PairedRuns(results, tolerance))


def _same_launch(launch: Launch, first: Build, second: Build) -> Launch:
    unit = second.unit
    kinds = [[each.kind for each in build.unit.build.parameters] for build in (first, second)]
    if kinds[0] != kinds[1] or (launch.kernel is None) != (unit.interface is None):
        signatures = f"One takes {first.unit.signature}, and the other {unit.signature}."
        message = "the two kernels have different parameters, so no launch fits both"
        raise Error(message, Location(unit.path), signatures)
    if launch.kernel is None and unit.target.grf_bytes != first.unit.target.grf_bytes:
        raise Error("the two targets' registers differ in size", Location(unit.path))
    kernel = launch.kernel and launch_for(unit, launch.kernel)
    return replace(launch, kernel=kernel, inference=None)


def _compared(builds: Sequence[Build], runs: PairedRuns) -> PairedRuns:
    for side, result in enumerate(runs.results):
        if result is None:
            return replace(runs, obstacle=f"{SIDES[side]} has no code")
        if result.ending != "finished":
            ending = "was stopped" if result.ending == "stopped" else "met the step limit"
            return replace(runs, obstacle=f"{SIDES[side]} {ending}")
    (_, a), (_, b) = runs.ran
    typed = max(builds, key=lambda build: build.document.is_compiled)  # Intel's lack typedefs
    comparisons = []
    for first, second in _paired_buffers(a, b):
        parameter = parameter_of(typed.unit, first if typed is builds[0] else second)
        comparisons.append(
            compare(parameter, first.after, second.after, runs.tolerance, first.image)
        )
    return replace(runs, comparisons=comparisons, output=output_verdict(a.output, b.output))


def _paired_buffers(a: Result, b: Result) -> Iterator[tuple[Buffer, Buffer]]:
    """A kernel's by position, as their names may differ. Bare code's registers go by name."""
    if a.registers is None or b.registers is None:
        yield from zip(a.buffers, b.buffers, strict=True)
        return
    used = {each.name: each for each in (*b.buffers, *a.buffers)}
    for name in sorted(used, key=lambda name: int(name[1:])):
        first, second = (file[int(name[1:])] for file in (a.registers, b.registers))
        dtype = used[name].after.dtype
        yield (
            replace(used[name], after=first.view(dtype)),
            replace(used[name], after=second.view(dtype)),
        )
