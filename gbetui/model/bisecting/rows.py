"""Finds the row that shows an instruction which a verdict cites."""

from backend.build import KernelBuild
from backend.diagnose.bisect import ALLOCATE
from backend.diagnose.verdict import Cited
from backend.ir.function import Function
from gbetui.document.ancestry import nearest_among
from gbetui.document.stages import Stage
from gbetui.model.explorer.explorer import Explorer
from gbetui.model.explorer.listings import source_line


def row_of(explorer: Explorer, build: KernelBuild, cited: Cited) -> tuple[Stage, int] | None:
    """The instruction itself, or what later passes made of it, or else its source line."""
    stage = _stage_after(build, cited.step)
    origin = cited.origin.parents[0] if stage is Stage.BINARY else cited.origin
    origins = explorer.listings[stage].origins if stage in explorer.listings else ()
    if origin in origins:
        return stage, origins.index(origin)
    for row, each in enumerate(origins):
        if each and any(nearest_among(each, (origin,))):
            return stage, row
    source = explorer.listings.get(Stage.SOURCE)
    line = source_line(origin.location)
    return (
        (Stage.SOURCE, source.lines.index(line))
        if source and line and line in source.lines
        else None
    )


def _stage_after(build: KernelBuild, step: int) -> Stage:
    """The stage that shows the kind of code which that pass leaves. Encoding follows them all."""
    if step == len(build.passes):
        return Stage.BINARY
    if isinstance(build.passes[step].code, Function):
        return Stage.GBE
    is_allocated = any(each.name == ALLOCATE for each in build.passes[: step + 1])
    return Stage.REGS if is_allocated else Stage.SELECT
