"""A bisection of one kernel, on the launch that a run would use."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from backend.base.errors import Location
from backend.base.provenance import nearest_among
from backend.build import KernelBuild
from backend.diagnose.bisect import ALLOCATE, BisectProgress, bisect, require_passes
from backend.diagnose.verdict import Cited, Verdict
from backend.ir.function import Function
from backend.sim.dispatch import name_work_item
from gbetui.document.model import Document, Unit
from gbetui.document.opening import open_data
from gbetui.document.settings import Stage
from gbetui.model.explorer import Explorer
from gbetui.model.listings import source_line
from gbetui.model.passes import require_compiled
from gbetui.run.code import KernelCode
from gbetui.run.execute import execute
from gbetui.run.launch_files.reading import saved_launch
from gbetui.run.options import RunOptions
from gbetui.run.resolve import resolve
from gbetui.run.result import Result
from gbetui.run.spec import LaunchSpec

# A longer trial would infer nothing more, and the interpreter could not follow it.
_TRIAL_STEP_LIMIT = 20_000_000
_ENDLESS_STEP_LIMIT = 50_000  # if the trial did not end: enough to see whether a pass caused that


@dataclass(frozen=True)
class Bisection:
    document: Document
    unit: Unit
    trial: Result  # which settled the launch
    verdict: Verdict

    @property
    def location(self) -> Location | None:
        evidence = self.verdict.evidence
        return evidence.instruction.origin.location if evidence else None

    def pass_of(self, cited: Cited) -> str:
        return self.verdict.passes[cited.pass_index][0]

    def reminder(self, cited: Cited) -> str:
        """One line on an instruction that the verdict cites."""
        evidence = self.verdict.evidence
        if evidence and cited is evidence.writer:
            return "This last wrote the register that holds the wrong value."
        if evidence and evidence.lane is not None:
            return f"{self.pass_of(cited)}, lane {evidence.lane}: {evidence.what}"
        return self.verdict.details[0]

    def facts(self) -> Iterator[tuple[str, str]]:
        """The evidence for the verdict, as pairs of a label and a text."""
        yield from (("effect", detail) for detail in self.verdict.details)
        if rules := ", ".join(dict.fromkeys(finding.rule for finding in self.unit.findings)):
            yield "note", f"the code breaks {rules}, so hardware may give anything"
        if (evidence := self.verdict.evidence) is None:
            return
        if self.location and self.location.line:
            lines = self.document.sources.get(self.location.file, "").split("\n")
            text = "".join(lines[self.location.line - 1 : self.location.line])
            yield f"line {self.location.line}", text.strip() or f"of {self.location.file}"
        if evidence.before:
            yield f"after {self.pass_of(evidence.before)}", evidence.before.text
        yield f"after {self.pass_of(evidence.instruction)}", evidence.instruction.text
        if evidence.work_item is not None:
            yield "where", f"{name_work_item(evidence.work_item)}, in lane {evidence.lane}"
        if evidence.what:
            yield "what", evidence.what
        if evidence.writer:
            yield "last written by", evidence.writer.text


def prepare_bisection(
    document: Document, unit: Unit, spec: LaunchSpec, progress: BisectProgress
) -> Callable[[], Bisection]:
    """Bad arguments raise at once. The slow work is in the function that is returned."""
    if document.is_by_ocloc:
        require_compiled(document)
    require_passes(unit.build)
    faultless = unit
    if document.settings.fault:
        # Inference watches the code run, and faulty code would mislead it.
        settings = document.settings._replace(fault=None, simd=unit.build.simd)
        faultless = open_data(document.path, document.data, settings).unit(unit.name)
    limit = spec.step_limit or saved_launch(faultless, spec.file).spec.step_limit
    guessed = resolve(faultless, replace(spec, step_limit=_TRIAL_STEP_LIMIT))

    def search() -> Bisection:
        progress.activity = "settling the launch"
        trial = execute(KernelCode(faultless), guessed, RunOptions(control=progress))
        launch = trial.launch.copy().kernel
        assert launch
        unit.findings  # noqa: B018 (cached here, away from the screen's thread)
        steps = limit or (None if trial.ending == "finished" else _ENDLESS_STEP_LIMIT)
        return Bisection(document, unit, trial, bisect(unit.build, launch, steps, progress))

    return search


def row_of(explorer: Explorer, build: KernelBuild, cited: Cited) -> tuple[Stage, int] | None:
    """The instruction itself, or what later passes made of it, or else its source line."""
    stage = _stage_after(build, cited.pass_index)
    origin = cited.origin.parents[0] if stage is Stage.BINARY else cited.origin
    origins = explorer.listings[stage].origins if stage in explorer.listings else ()
    if origin in origins:
        return stage, origins.index(origin)
    for row, each in enumerate(origins):
        if each and any(nearest_among(each, (origin,))):
            return stage, row
    source = explorer.listings.get(Stage.SOURCE)
    line = source_line(origin.location)
    if source and line and line in source.lines:
        return Stage.SOURCE, source.lines.index(line)
    return None


def _stage_after(build: KernelBuild, index: int) -> Stage:
    """The stage that shows the kind of code which that pass leaves. Encoding follows them all."""
    if index == len(build.passes):
        return Stage.BINARY
    if isinstance(build.passes[index].code, Function):
        return Stage.GBE
    is_allocated = any(each.name == ALLOCATE for each in build.passes[: index + 1])
    return Stage.REGS if is_allocated else Stage.SELECT
